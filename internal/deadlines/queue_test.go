package deadlines_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/internal/deadlines"
	"github.com/croftworks/croft/testing/property"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func TestAnEmptyQueueHasNothingDue(t *testing.T) {
	var queue deadlines.Queue[string]
	queue.Cancel("absent")

	assert.Zero(t, queue.Len())
	assert.Zero(t, queue.Next())
	assert.Empty(t, queue.Due(second(1)))
	assert.Empty(t, queue.Drain())
}

func TestAKeyIsDueFromItsLatestDeadlineOn(t *testing.T) {
	var queue deadlines.Queue[string]
	queue.Set("moved", second(1))
	queue.Set("last", second(4))
	queue.Set("first", second(2))
	queue.Set("moved", second(3))

	assert.Equal(t, second(2), queue.Next())
	assert.Empty(t, queue.Due(second(2).Add(-time.Nanosecond)))
	assert.Equal(t, []string{"first", "moved"}, queue.Due(second(3)))
	assert.Equal(t, []string{"last"}, queue.Drain())
	assert.Zero(t, queue.Len())
}

func TestAQueueAgreesWithAPlainMap(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		var queue deadlines.Queue[int]
		model := map[int]time.Time{}

		for range 100 {
			key := random.IntN(12)
			at := second(random.IntN(50))
			switch random.IntN(6) {
			case 0:
				queue.Cancel(key)
				delete(model, key)
			case 1:
				assertDueAgrees(t, queue.Due(at), model, at)
			default:
				queue.Set(key, at)
				model[key] = at
			}
			assert.Equal(t, len(model), queue.Len())
		}
		assert.ElementsMatch(t, slices.Collect(maps.Keys(model)), queue.Drain())
	})
}

// assertDueAgrees checks the keys that a queue gave as due, and removes them from the model.
func assertDueAgrees(t *testing.T, due []int, model map[int]time.Time, now time.Time) {
	t.Helper()
	assert.True(t, slices.IsSortedFunc(due, func(a, b int) int { return model[a].Compare(model[b]) }))

	var want []int
	for key, deadline := range model {
		if !deadline.After(now) {
			want = append(want, key)
			delete(model, key)
		}
	}
	assert.ElementsMatch(t, want, due)
}
