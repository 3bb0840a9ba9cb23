package scale_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/testing/property"
)

// scheduled returns a policy that has one spare machine during some hours, and none otherwise.
func scheduled(t *testing.T, days, hours, zone string) scale.Policy {
	t.Helper()
	entry, err := scale.EntryOptions.Parse(map[string]string{"days": days, "hours": hours, "time-zone": zone, "spare": "1"})
	require.NoError(t, err)
	return scale.Policy{Limits: scale.Limits{Max: 5}, Schedule: []scale.Entry{entry}}
}

func holds(policy scale.Policy, now time.Time) bool {
	return policy.Size(scale.Load{}, now).Wanted == 1
}

func assertHolds(t *testing.T, policy scale.Policy, byMomentInUTC map[string]bool) {
	t.Helper()
	for moment, want := range byMomentInUTC {
		now, err := time.Parse("2006-01-02 15:04", moment)
		require.NoError(t, err)
		assert.Equal(t, want, holds(policy, now), moment)
	}
}

func TestAScheduleGoesByTheClockOnTheWall(t *testing.T) {
	// Berlin's clocks go forward on Sunday, 31 March 2030.
	assertHolds(t, scheduled(t, "mon-fri", "08:00-18:00", "Europe/Berlin"), map[string]bool{
		"2030-03-29 06:59": false,
		"2030-03-29 07:00": true,
		"2030-03-29 16:59": true,
		"2030-03-29 17:00": false,
		"2030-03-30 12:00": false,
		"2030-04-01 05:59": false,
		"2030-04-01 06:00": true,
		"2030-04-01 16:00": false,
	})
}

func TestHoursThatBeginInASkippedHourBeginAtItsEnd(t *testing.T) {
	assertHolds(t, scheduled(t, "sun", "02:30-04:00", "Europe/Berlin"), map[string]bool{
		"2030-03-31 00:59": false,
		"2030-03-31 01:00": true,
		"2030-03-31 02:00": false,
	})
}

func TestHoursPastMidnightBelongToTheDayOnWhichTheyBegin(t *testing.T) {
	assertHolds(t, scheduled(t, "fri", "22:00-06:00", "UTC"), map[string]bool{
		"2030-03-29 05:00": false,
		"2030-03-29 22:00": true,
		"2030-03-30 05:59": true,
		"2030-03-30 06:00": false,
		"2030-03-30 22:00": false,
	})
}

func TestTheFirstEntryThatFitsCounts(t *testing.T) {
	policy := scheduled(t, "mon-sun", "00:00-24:00", "UTC")
	second := policy.Schedule[0]
	second.Spare = 4
	policy.Schedule = append(policy.Schedule, second)

	assert.Equal(t, "1 machine: 0 busy + 0 waiting + 1 spare, by entry 1 of its schedule", policy.Size(scale.Load{}, time.Time{}).Reason())
}

func TestLimitsNeverChangeBeforeTheNextChange(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		// Lord Howe moves its clocks by half an hour, and Santiago moves them at midnight.
		zone := property.Pick(random, "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/New_York")
		hours := fmt.Sprintf("%02d:15-%02d:45", random.IntN(4), random.IntN(24))
		hours = property.Pick(random, hours, hours, "00:00-24:00", "23:30-02:30")
		policy := scheduled(t, property.Pick(random, "sat", "sun", "mon-fri", "sun-sat"), hours, zone)

		location, err := time.LoadLocation(zone)
		require.NoError(t, err)
		_, clocksChange := time.Date(2030, time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, location).ZoneBounds()
		now := clocksChange.Add(time.Duration(random.IntN(48*3600)-36*3600) * time.Second)

		next := policy.NextChange(now)
		require.True(t, next.After(now))
		for moment := next.Add(-time.Second); moment.After(now); moment = moment.Add(-5 * time.Minute) {
			require.Equal(t, holds(policy, now), holds(policy, moment), "%s, from %s to %s", policy.Schedule[0], now, moment)
		}
	})
}

func TestAPolicyIsTheSameAfterItHasBeenStored(t *testing.T) {
	policy := scheduled(t, "Fri-Mon, wednesday", "8:00 – 18:30", "Asia/Kolkata")
	assert.Equal(t, "{days: mon,wed,fri-sun, hours: 08:00-18:30, time-zone: Asia/Kolkata, spare: 1}", policy.Schedule[0].String())

	decoded, rest, err := scale.CutKeys(scale.AddKeys(map[string]string{"max-age": "1h"}, &policy))

	require.NoError(t, err)
	assert.Equal(t, &policy, decoded)
	assert.Equal(t, map[string]string{"max-age": "1h"}, rest)
}
