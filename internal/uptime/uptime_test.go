package uptime_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/internal/uptime"
)

// runFor runs a clock for a time. From then on the process seems to be frozen.
func runFor(t *testing.T, clock *uptime.Clock, duration time.Duration) {
	ctx, cancel := context.WithTimeout(t.Context(), duration)
	defer cancel()
	clock.Run(ctx)
}

func TestAGapOfOverThreeSecondsIsNoticedBeforeTheNextTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock uptime.Clock
		runFor(t, &clock, time.Minute+500*time.Millisecond)

		time.Sleep(2500 * time.Millisecond)
		assert.Zero(t, clock.LastResumed())

		time.Sleep(time.Nanosecond)
		assert.WithinDuration(t, time.Now(), clock.LastResumed(), 0)
	})
}

func TestAFreezeIsRememberedThoughNobodyAskedAtTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock uptime.Clock
		runFor(t, &clock, time.Minute)
		time.Sleep(5 * time.Minute)

		resumed := time.Now()
		runFor(t, &clock, time.Minute)

		assert.WithinDuration(t, resumed, clock.LastResumed(), 0)
	})
}

func TestAClockThatHasNeverRunNoticesNothing(t *testing.T) {
	var clock uptime.Clock
	assert.Zero(t, clock.LastResumed())
}
