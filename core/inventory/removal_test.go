package inventory_test

import (
	"testing"
	"time"

	"github.com/croftworks/croft/core/inventory"
)

func TestARemovalWaitsOnlyWhileTheControllerRuns(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2030, 1, 1, 0, minute, 0, 0, time.UTC) }
	reviewed := &inventory.Review{Waited: 7 * time.Minute, At: at(20)}
	for name, c := range map[string]struct {
		review *inventory.Review
		awake  time.Time
		want   time.Duration
	}{
		"it ran all the time":             {awake: at(0), want: 50 * time.Minute},
		"it started later":                {awake: at(55), want: 5 * time.Minute},
		"it ran since the last review":    {review: reviewed, awake: at(0), want: 47 * time.Minute},
		"it started since the last one":   {review: reviewed, awake: at(55), want: 12 * time.Minute},
		"it woke after the time was read": {review: reviewed, awake: at(61), want: 7 * time.Minute},
	} {
		removal := inventory.Removal{Since: at(10), Review: c.review}
		if got := removal.Waited(c.awake, at(60)); got != c.want {
			t.Errorf("%s: it has waited %v, and not %v", name, got, c.want)
		}
	}
}

func TestARunThatEndsEarlyIsBackedOffByAtMostAMinute(t *testing.T) {
	last := time.Unix(1000, 0)
	for _, c := range []struct {
		setback inventory.FailureStreak
		want    time.Duration
	}{
		{setback: inventory.FailureStreak{Failures: 1, Mild: true}, want: 0},
		{setback: inventory.FailureStreak{Failures: 3, Mild: true}, want: 10 * time.Second},
		{setback: inventory.FailureStreak{Failures: 99, Mild: true}, want: time.Minute},
		{setback: inventory.FailureStreak{Failures: 99}, want: 30 * time.Minute},
	} {
		c.setback.Last = last
		if got := c.setback.Until().Sub(last); got != c.want {
			t.Errorf("%+v waits %v, and not %v", c.setback, got, c.want)
		}
	}
}
