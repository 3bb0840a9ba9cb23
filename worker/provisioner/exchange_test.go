package provisioner

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

func idsFrom(first, count int64) []machine.ID {
	var ids []machine.ID
	for n := range count {
		ids = append(ids, machine.NewID(first+n))
	}
	return ids
}

func mustBegin(t *testing.T, x *exchange) roundTrip {
	t.Helper()
	trip, ok := x.begin()
	require.True(t, ok)
	return trip
}

func TestOneRoundTripIsInFlightAtATimeAndNoneIsEmpty(t *testing.T) {
	var x exchange
	_, ok := x.begin()
	assert.False(t, ok)

	x.markChanged(idsFrom(0, 1))
	mustBegin(t, &x)

	x.markChanged(idsFrom(0, 2))
	x.markChanged(idsFrom(0, 2))
	_, ok = x.begin()
	assert.False(t, ok)

	x.end()
	assert.Equal(t, idsFrom(0, 2), mustBegin(t, &x).toRead, "each machine is read once more")
}

func TestObservationsGetOnlyTheRoomThatChangesLeave(t *testing.T) {
	x := exchange{
		observations: slices.Repeat([]proposal{{change: provision.Observe{}}}, 3),
		changes:      slices.Repeat([]proposal{{change: provision.Begin{}}}, 499),
	}

	trip := mustBegin(t, &x)
	require.Equal(t, 500, len(trip.proposals))
	assert.IsType(t, provision.Begin{}, trip.proposals[498].change)
	assert.IsType(t, provision.Observe{}, trip.proposals[499].change)

	x.end()
	assert.Len(t, mustBegin(t, &x).proposals, 2)
}

func TestTheBacklogIsReadHoweverManyMachinesChange(t *testing.T) {
	var x exchange
	x.setBacklog(idsFrom(1000, 501))
	x.markChanged(idsFrom(0, 501))
	assert.Equal(t, slices.Concat(idsFrom(0, 500), idsFrom(1000, 500)), mustBegin(t, &x).toRead)

	x.end()
	x.markChanged([]machine.ID{"500", "0"})
	assert.Equal(t, []machine.ID{"500", "0", "1500"}, mustBegin(t, &x).toRead)
}

func TestTheIndexIsLoadedOnceTheWholeFirstEventHasBeenRead(t *testing.T) {
	var x exchange
	x.end()
	assert.False(t, x.loaded, "no event has come")

	x.setBacklog(idsFrom(0, 501))
	for range 2 {
		mustBegin(t, &x)
		assert.False(t, x.loaded)
		x.end()
	}
	assert.True(t, x.loaded)

	x.setBacklog(idsFrom(0, 1))
	assert.True(t, x.loaded, "a later full event does not stop the task")
}

func TestAnOwnerWithoutMachinesIsLoadedAtOnce(t *testing.T) {
	var x exchange
	x.setBacklog(nil)
	assert.True(t, x.loaded)
}

func TestTheIndexIsLoadedOnlyByTheLastPage(t *testing.T) {
	var x exchange
	x.beginPaging()
	assert.True(t, mustBegin(t, &x).readsPage)
	x.end()
	x.notePage(provision.Page{Through: "5"})
	x.setBacklog(nil)
	assert.False(t, x.loaded)

	assert.Equal(t, machine.ID("5"), mustBegin(t, &x).pageAfter)
	x.end()
	x.notePage(provision.Page{After: "5"})
	assert.True(t, x.loaded)
}
