package state_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// awaitMachines waits until the pair's watcher has named all the machines. It reports whether any of
// the events was a full one, which says that everything may have changed.
func (p controllerPair) awaitMachines(t *testing.T, ids ...machine.ID) bool {
	t.Helper()
	awaited := slices.Clone(ids)
	sawFullEvent := false
	for len(awaited) > 0 {
		select {
		case event := <-p.watcher.Changes():
			awaited = slices.DeleteFunc(awaited, func(id machine.ID) bool {
				return slices.Contains(event.Keys, id)
			})
			if event.Full {
				sawFullEvent = true
			}
		case <-time.After(time.Minute):
			require.FailNow(t, "the watcher has missed machines", "it never named %v", awaited)
		}
	}
	return sawFullEvent
}

func TestAWatcherMissesNothingOfWritersThatOvertakeEachOther(t *testing.T) {
	pair := newControllerPair(t)
	_, modelOnC := openController(t, pair.location, "c")

	// Each writer adds machines in batches of these sizes, so a long transaction begins while short
	// ones come and go.
	writers := []struct {
		model      *state.Model
		batchSizes []int
	}{
		{model: pair.modelOnA, batchSizes: []int{1, 1, 1, 1, 41}},
		{model: pair.modelOnB, batchSizes: []int{1, 1, 1, 41, 81}},
		{model: modelOnC, batchSizes: []int{1, 1, 1, 1, 41}},
	}
	addedByWriter := make([][]machine.ID, len(writers))
	var running sync.WaitGroup
	for i, writer := range writers {
		running.Go(func() {
			for _, size := range slices.Repeat(writer.batchSizes, 6) {
				ids, err := writer.model.AddMachines(t.Context(), "", state.NewMachines{Count: size})
				assert.NoError(t, err)
				addedByWriter[i] = append(addedByWriter[i], ids...)
			}
		})
	}
	running.Wait()

	added := slices.Concat(addedByWriter...)
	slices.Sort(added)
	distinct := slices.Compact(slices.Clone(added))
	assert.Len(t, distinct, len(added), "no id is given twice")
	sawFullEvent := pair.awaitMachines(t, added...)
	assert.False(t, sawFullEvent)
}

func TestAWatcherMissesNothingWhileItsConnectionIsDown(t *testing.T) {
	pair := newControllerPair(t)
	db := openRawDatabase(t, pair.location)
	for range 5 {
		_, err := db.Exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
			WHERE application_name = 'croft b' AND datname = current_database()`)
		require.NoError(t, err)

		added := addMachines(t, pair.modelOnA, 2)

		sawFullEvent := pair.awaitMachines(t, added...)
		assert.False(t, sawFullEvent)
	}
}

func TestAWatcherThatLostItsPlaceGetsAFullEvent(t *testing.T) {
	pair := newControllerPair(t)
	earlier := addMachines(t, pair.modelOnA, 2)
	pair.awaitMachines(t, earlier...)

	// To its reader, the change log now looks as if its next entries had been pruned.
	_, err := openRawDatabase(t, pair.location).Exec(`UPDATE changes SET number = number + 1000`)
	require.NoError(t, err)
	sawFullEvent := pair.awaitMachines(t, earlier...)
	assert.True(t, sawFullEvent)

	later := addMachines(t, pair.modelOnA, 1)
	pair.awaitMachines(t, later...)
}

func TestAWriteWaitsForADatabaseThatRestarts(t *testing.T) {
	pair := newControllerPair(t)
	postgres.Stop()
	started := make(chan error, 1)
	go func() { started <- postgres.Start() }()
	defer func() { require.NoError(t, <-started) }()

	added := addMachines(t, pair.modelOnA, 1)

	pair.awaitMachines(t, added...)
}
