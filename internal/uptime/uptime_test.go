package uptime_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/internal/uptime"
)

func TestAFreezeIsNoticedBeforeTheNextBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock uptime.Clock
		runFor := func(d time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			clock.Run(ctx)
		}

		runFor(time.Hour)
		time.Sleep(time.Second)
		if thawed := clock.Thawed(); !thawed.IsZero() {
			t.Fatalf("a process that ran all the time was thawed at %v", thawed)
		}

		time.Sleep(5 * time.Minute)
		woke := time.Now()
		if thawed := clock.Thawed(); !thawed.Equal(woke) {
			t.Fatalf("on waking at %v, it was thawed at %v", woke, thawed)
		}

		runFor(time.Hour)
		if thawed := clock.Thawed(); !thawed.Equal(woke) {
			t.Fatalf("an hour after waking at %v, it was thawed at %v", woke, thawed)
		}
	})
}
