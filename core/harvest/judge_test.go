package harvest_test

import (
	"testing"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/safeguard"
)

func TestTheBrakesHoldASweepsDestroys(t *testing.T) {
	paused := safeguard.Brakes{Paused: true}
	restored := safeguard.Brakes{Paused: true, Restored: true}
	stray := harvest.Entry{Kind: harvest.Stray, Confirmed: true}
	leftover := harvest.Entry{Kind: harvest.Leftover}
	ordered := harvest.Entry{Kind: harvest.Kept, Requested: true}

	for name, c := range map[string]struct {
		entry   harvest.Entry
		brakes  safeguard.Brakes
		closing bool
		destroy bool
	}{
		"a stray":                              {entry: stray, destroy: true},
		"a leftover":                           {entry: leftover, destroy: true},
		"a kept instance":                      {entry: harvest.Entry{Kind: harvest.Kept}},
		"a stray, in a pause":                  {entry: stray, brakes: paused, closing: true},
		"a leftover, in a pause":               {entry: leftover, brakes: paused},
		"a leftover of a model that goes":      {entry: leftover, brakes: paused, closing: true, destroy: true},
		"an order, in a pause":                 {entry: ordered, brakes: paused, destroy: true},
		"an order, after a restore":            {entry: ordered, brakes: restored},
		"a model that goes, after its restore": {entry: leftover, brakes: restored, closing: true},
	} {
		policy := harvest.Policy{Mode: config.HarvestAll, Limit: 10, Brakes: c.brakes, Closing: c.closing}
		if destroy, fate := policy.Judge(c.entry, 1, time.Unix(1000, 0)); destroy != c.destroy {
			t.Errorf("%s %s", name, fate)
		}
	}
}
