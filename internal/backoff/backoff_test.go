package backoff_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/internal/backoff"
)

// assertPauses waits once for each pause, and checks that this takes at least half of it, and less
// than all.
func assertPauses(t *testing.T, b *backoff.Backoff, milliseconds ...int) {
	t.Helper()
	for _, count := range milliseconds {
		pause := time.Duration(count) * time.Millisecond
		began := time.Now()

		assert.True(t, b.Wait(t.Context()))

		assert.GreaterOrEqual(t, time.Since(began), pause/2)
		assert.Less(t, time.Since(began), pause)
	}
}

func TestThePauseDoublesUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The waits are random, so the test is repeated.
		for range 50 {
			retry := backoff.Retry()
			assertPauses(t, &retry, 50, 100, 200, 400, 800, 1000, 1000)

			redial := backoff.Redial()
			assertPauses(t, &redial, 50, 100, 200, 400, 800, 1600, 3200, 6400, 10_000, 10_000)
		}
	})
}

func TestOnlyAStreamThatOutlastsTheNextPauseResetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := backoff.Redial()
		assertPauses(t, &b, 50, 100)

		b.NoteStreamEnded(200 * time.Millisecond)
		assertPauses(t, &b, 200)

		b.NoteStreamEnded(400*time.Millisecond + time.Nanosecond)
		assertPauses(t, &b, 50)
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		b := backoff.Retry()
		began := time.Now()

		assert.False(t, b.Wait(ctx))
		assert.Equal(t, time.Millisecond, time.Since(began))
	})
}
