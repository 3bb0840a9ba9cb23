package fleet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/scale"
)

func TestAScaleNeedsOnlyItsMax(t *testing.T) {
	want := &scale.Policy{Limits: scale.Limits{Max: 50}, IdleTimeout: 5 * time.Minute}
	assert.Equal(t, want, mustParsePool(t, "scale: {max: 50}").Scale)
}

func TestTheDaysOfAScheduleMayBeAList(t *testing.T) {
	asText := mustParsePool(t, `scale: {max: 5, schedule: [{days: "sat, sun", max: 0}]}`)
	asList := mustParsePool(t, "scale: {max: 5, schedule: [{days: [sat, sun], max: 0}]}")
	assert.Equal(t, asText.Scale, asList.Scale)
}

func TestAScaleThatMakesNoSenseIsRefused(t *testing.T) {
	withEntry := func(keys string) string { return withPool("scale: {max: 5, schedule: [{" + keys + "}]}") }

	assertRefused(t, map[string]string{
		withPool("scale: {min: 1}"):                 "scale needs max",
		withPool("scale: {min: 2, max: 1}"):         "min 2, which is more than its max 1",
		withPool("scale: {max: -1}"):                "not a whole number from 0 to 100000",
		withPool("scale: {max: 1, spar: 1}"):        `did you mean "spare"`,
		withPool("count: 1, scale: {max: 1}"):       "both count and scale",
		withPool("scale: {max: 1, schedule: mon}"):  "a schedule must be a list",
		withPool("scale: {max: 1, spare: 2}"):       "spare 2, which is more than its max 1",
		withPool("idle-timeout: 1m"):                "it belongs under scale",
		withEntry("days: sat,sun, min: 1"):          "put several days in brackets",
		withEntry("days: mon"):                      "sets none of min, max and spare",
		withEntry("min: 6"):                         "min 6, which is more than the max 5",
		withEntry("days: weekdays, spare: 1"):       `"weekdays" is not a day`,
		withEntry("hours: 8-18, spare: 1"):          `"8-18" is not a range of hours`,
		withEntry("time-zone: Berlin, spare: 1"):    `"Berlin" is not the name of a time zone`,
		withEntry("time-zone: Local, spare: 1"):     `"Local" is not the name of a time zone`,
		withEntry("hours: '08:00-08:00', spare: 1"): "is not a range of hours",
	})
}

func TestAChangeOfScaleAsksOnlyIfItRemovesMachines(t *testing.T) {
	live := livePool(t, "scale: {min: 3, max: 9}")
	live.Count = 5

	for keys, destroys := range map[string]bool{
		"scale: {min: 3, max: 20}":                                 false,
		"scale: {min: 3, max: 5}":                                  false,
		"scale: {min: 3, max: 9, idle-timeout: 1h}":                false,
		"scale: {min: 3, max: 4}":                                  true,
		"scale: {min: 1, max: 9}":                                  true,
		"scale: {min: 3, max: 9, idle-timeout: 1m}":                true,
		"scale: {min: 3, max: 9, schedule: [{days: sun, max: 3}]}": true,
		"count: 2": true,
	} {
		_, change := update(t, live, keys)
		assert.Equal(t, destroys, change.Destroys, keys)
		assert.False(t, change.Replaces, keys)
	}
}

func TestAPoolThatLosesItsScaleSaysWhichCountItKeeps(t *testing.T) {
	live := livePool(t, "scale: {max: 9}")
	live.Count = 2

	_, change := update(t, live, "")

	assert.Contains(t, change.Details, "count: (none) -> 2")
}

func TestAnApplyKeepsWhatWaits(t *testing.T) {
	live := livePool(t, "scale: {max: 9}")
	live.Demand = scale.Demand{Jobs: 4, Until: now.Add(time.Minute)}

	stored, _ := update(t, live, "scale: {max: 10}")

	assert.Equal(t, live.Demand, stored.Demand)
}

func TestThePoolsKeysLeaveOutItsScripts(t *testing.T) {
	pool := mustParsePool(t, "scale: {max: 2}, setup: echo private, run: echo private, teardown: echo private, "+
		"env: {A: private}, containers: [{run: echo private}]")

	keys := fleet.Keys(pool.Pool)

	assert.Equal(t, fleet.Key{Name: "scale", Value: "{max: 2, min: 0, spare: 0, idle-timeout: 5m}"}, keys[0])
	for _, key := range keys {
		assert.NotContains(t, key.Value, "private")
	}
}
