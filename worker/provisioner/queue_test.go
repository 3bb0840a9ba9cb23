package provisioner

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/property"
)

func named(id machine.ID) change { return func(e *entry) { e.ID = id } }

// drain calls next until it returns nil, and returns the ids of the machines.
func drain(next func() *entry) []machine.ID {
	var ids []machine.ID
	for e := next(); e != nil; e = next() {
		ids = append(ids, e.ID)
	}
	return ids
}

func TestFirstTriesGoBeforeRetriesAndPoolsTakeTurns(t *testing.T) {
	var q fairQueue
	q.push(newEntry(named("retry"), inPool("a"), failedTries(1, 0)))
	q.push(newEntry(named("a1"), inPool("a")))
	q.push(newEntry(named("a2"), inPool("a")))
	q.push(newEntry(named("a3"), inPool("a")))
	q.push(newEntry(named("b1"), inPool("b")))
	q.push(newEntry(named("b2"), inPool("b")))
	q.push(newEntry(named("lone")))

	assert.Equal(t, 7, q.len())
	assert.Equal(t, []machine.ID{"a1", "b1", "lone", "a2", "b2", "a3", "retry"}, drain(q.pop))
}

func TestAQueueLosesNoMachineAndKeepsTheOrderOfEachPool(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		var q fairQueue
		var inOrder []*entry
		forget := func(e *entry) {
			inOrder = slices.DeleteFunc(inOrder, func(other *entry) bool { return other == e })
		}

		for range 100 {
			switch action := random.IntN(4); {
			case action < 2 || len(inOrder) == 0:
				e := newEntry(inPool(property.Pick(random, "a", "b", "c")), failedTries(random.IntN(2), 0))
				q.push(e)
				inOrder = append(inOrder, e)
			case action == 2:
				e := property.Pick(random, inOrder...)
				q.remove(e)
				q.remove(e) // The second time does nothing.
				forget(e)
			default:
				e := q.pop()
				first := slices.IndexFunc(inOrder, func(other *entry) bool {
					return other.Pool == e.Pool && other.Tries.Failed == e.Tries.Failed
				})
				require.Same(t, inOrder[first], e)
				forget(e)
			}
			require.Equal(t, len(inOrder), q.len())
		}

		require.Len(t, drain(q.pop), len(inOrder))
		require.Empty(t, q.firstTries.lines)
		require.Empty(t, q.retries.lines)
	})
}

func TestWhatIsTakenFromAQueueCannotOverwriteWhatIsLeft(t *testing.T) {
	queue := []int{1, 2, 3}
	taken := append(takeFront(&queue, 2), 9)
	assert.Equal(t, []int{1, 2, 9}, taken)
	assert.Equal(t, []int{3}, queue)

	assert.Equal(t, []int{3}, takeFront(&queue, 5))
	assert.Nil(t, queue)
}

// newStarts returns queues with one machine of each sort.
func newStarts() *starts {
	s := &starts{}
	s.enqueue(newEntry(named("certain retry"), failedTries(1, 0)))
	s.enqueue(newEntry(named("uncertain retry"), attempted, failedTries(1, 0)))
	s.enqueue(newEntry(named("certain first")))
	s.enqueue(newEntry(named("uncertain first"), attempted))
	return s
}

func TestUncertainMachinesStartFirstAmongTheirEquals(t *testing.T) {
	s := newStarts()
	assert.Equal(t, 4, s.waiting())
	assert.Equal(t, []machine.ID{"uncertain first", "certain first", "uncertain retry", "certain retry"}, drain(s.next))
}

func TestOnlyUncertainMachinesGoOnWhileTheModelIsFull(t *testing.T) {
	s := newStarts()
	s.noteHeld(s.roomEpoch)
	assert.Equal(t, 2, s.waiting())
	assert.Equal(t, []machine.ID{"uncertain first", "uncertain retry"}, drain(s.next))

	s.noteRoomMade()
	assert.Equal(t, []machine.ID{"certain first", "certain retry"}, drain(s.next))
}

func TestAnAttemptThatWasHeldBeforeRoomWasMadeStopsNoOthers(t *testing.T) {
	s := newStarts()
	epoch := s.roomEpoch
	s.noteRoomMade()
	s.noteHeld(epoch)
	assert.Equal(t, 4, s.waiting())
}

func TestADequeuedMachineDoesNotStart(t *testing.T) {
	var s starts
	for _, e := range []*entry{newEntry(), newEntry(attempted)} {
		s.enqueue(e)
		assert.Equal(t, queued, e.phase)
		s.dequeue(e)
	}
	assert.Nil(t, s.next())
}
