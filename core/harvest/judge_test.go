package harvest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/safeguard"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestAnInstanceIsClassifiedByItsTokenAndTheMode(t *testing.T) {
	for _, test := range []struct {
		origin harvest.Origin
		mode   config.HarvestMode
		want   harvest.Kind
	}{
		{origin: harvest.Foreign, mode: config.HarvestAll, want: harvest.Stray},
		{origin: harvest.Foreign, mode: config.HarvestNone, want: harvest.Stray},
		{origin: harvest.Spared, mode: config.HarvestAll, want: harvest.Kept},
		{origin: harvest.Retired, mode: config.HarvestNone, want: harvest.Kept},
		{origin: harvest.Retired, mode: config.HarvestDestroyed, want: harvest.Leftover},
		{origin: harvest.Retired, mode: config.HarvestUnknown, want: harvest.Leftover},
	} {
		assert.Equal(t, test.want, harvest.Policy{Mode: test.mode}.Classify(test.origin), "%+v", test)
	}
}

func TestAStrayGoesOnlyWhenEveryConditionHolds(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*harvest.Policy, *harvest.Entry)
		destroy bool
		fate    string
	}{
		"each condition only just holds": {
			change:  func(*harvest.Policy, *harvest.Entry) {},
			destroy: true,
			fate:    "will be destroyed by the next sweep",
		},
		"only one sweep has seen it": {
			change: func(_ *harvest.Policy, e *harvest.Entry) { e.Confirmed = false },
			fate:   "will be destroyed by the next sweep",
		},
		"its grace has a second left": {
			change: func(p *harvest.Policy, _ *harvest.Entry) { p.Grace += time.Second },
			fate:   "will be destroyed by the first sweep after 2030-01-01T12:00:01Z",
		},
		"the controller has just started": {
			change: func(p *harvest.Policy, _ *harvest.Entry) { p.Awake = now },
			fate:   "will be destroyed by the first sweep after 2030-01-01T12:05:00Z",
		},
		"there are too many": {
			change: func(p *harvest.Policy, _ *harvest.Entry) { p.Limit = 9 },
			fate:   "stays, because 10 strays are more than harvest-limit (9)",
		},
		"the mode only reports": {
			change: func(p *harvest.Policy, _ *harvest.Entry) { p.Mode = config.HarvestDestroyed },
			fate:   "stays, because the harvest mode is destroyed",
		},
		"the model is paused": {
			change: func(p *harvest.Policy, _ *harvest.Entry) { p.Paused = true },
			fate:   "stays while the model is paused; after that it will be destroyed by the next sweep",
		},
	} {
		policy := harvest.Policy{Mode: config.HarvestAll, Grace: 5 * time.Minute, Limit: 10}
		stray := harvest.Entry{Kind: harvest.Stray, Confirmed: true, Since: now.Add(-5 * time.Minute)}
		test.change(&policy, &stray)

		destroy, fate := policy.Judge(stray, 10, now)
		assert.Equal(t, test.destroy, destroy, name)
		assert.Equal(t, test.fate, fate, name)
	}
}

func TestLeftoversAndOrdersNeedNoModeGraceOrLimit(t *testing.T) {
	policy := harvest.Policy{Mode: config.HarvestDestroyed, Grace: time.Hour}

	for _, kind := range []harvest.Kind{harvest.Stray, harvest.Kept, harvest.Leftover} {
		destroy, fate := policy.Judge(harvest.Entry{Kind: kind, Requested: true, Since: now}, 99, now)
		assert.True(t, destroy, kind)
		assert.Equal(t, "is being destroyed, as asked", fate)
	}

	destroy, fate := policy.Judge(harvest.Entry{Kind: harvest.Leftover, Since: now}, 99, now)
	assert.True(t, destroy)
	assert.Equal(t, "is being destroyed: Croft started it, and no machine wants it", fate)
}

func TestTheBrakesHoldASweepsDestroys(t *testing.T) {
	paused := safeguard.Brakes{Paused: true}
	restored := safeguard.Brakes{Paused: true, Restored: true}
	stray := harvest.Entry{Kind: harvest.Stray, Confirmed: true}
	leftover := harvest.Entry{Kind: harvest.Leftover}
	ordered := harvest.Entry{Kind: harvest.Kept, Requested: true}

	for name, test := range map[string]struct {
		entry   harvest.Entry
		brakes  safeguard.Brakes
		closing bool
		destroy bool
	}{
		"a stray":                              {entry: stray, destroy: true},
		"a leftover":                           {entry: leftover, destroy: true},
		"a kept instance":                      {entry: harvest.Entry{Kind: harvest.Kept, Confirmed: true}},
		"a stray, in a pause":                  {entry: stray, brakes: paused, closing: true},
		"a leftover, in a pause":               {entry: leftover, brakes: paused},
		"a leftover of a model that goes":      {entry: leftover, brakes: paused, closing: true, destroy: true},
		"an order, in a pause":                 {entry: ordered, brakes: paused, destroy: true},
		"an order, after a restore":            {entry: ordered, brakes: restored},
		"a model that goes, after its restore": {entry: leftover, brakes: restored, closing: true},
	} {
		policy := harvest.Policy{Mode: config.HarvestAll, Limit: 10, Brakes: test.brakes, Closing: test.closing}
		destroy, fate := policy.Judge(test.entry, 1, now)
		assert.Equal(t, test.destroy, destroy, "%s %s", name, fate)
	}
}
