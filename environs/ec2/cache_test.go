package ec2

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
)

func TestALookUpIsSharedForAnHourAndAFailureIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache lookupCache[string, int]
		_, err := cache.get(t.Context(), "a", func(context.Context) (int, error) { return 0, errors.New("down") })
		require.EqualError(t, err, "down")

		fetches := 0
		get := func(key string) int {
			value, err := cache.get(t.Context(), key, func(context.Context) (int, error) {
				fetches++
				return fetches, nil
			})
			require.NoError(t, err)
			return value
		}
		assert.Equal(t, 1, get("a"))
		assert.Equal(t, 2, get("b"))
		time.Sleep(time.Hour - time.Nanosecond)
		assert.Equal(t, 1, get("a"))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, 3, get("a"))
	})
}

func TestWaitingForAnothersLookUpEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache lookupCache[string, int]
		hang := func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}
		go func() { _, _ = cache.get(t.Context(), "a", hang) }()
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := cache.get(ctx, "a", nil)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAStartIsRecentForFiveMinutesOrUntilItsInstanceIsTerminated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recent recentStarts
		recent.add("i-1")
		recent.add("i-2")
		recent.forget([]instance.ID{"i-2"})
		assert.False(t, recent.contains("i-2"))

		time.Sleep(5*time.Minute - time.Nanosecond)
		assert.True(t, recent.contains("i-1"))
		time.Sleep(time.Nanosecond)
		assert.False(t, recent.contains("i-1"))

		time.Sleep(time.Nanosecond)
		recent.add("i-3")
		assert.Len(t, recent.startedAt, 1, "old entries are dropped")
	})
}
