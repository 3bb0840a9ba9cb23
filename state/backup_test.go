package state_test

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// dumpCopiedTables returns the rows that a copy of a database must have. It names the tables to leave
// out, so a new table fails the test until it is either copied or named here.
func dumpCopiedTables(t *testing.T, location state.Location) map[string][]string {
	t.Helper()
	tables := dumpDatabase(t, location)
	for _, table := range []string{"pulses", "presence", "changes", "sessions", "logins", "uploads", "goose_db_version"} {
		delete(tables, table)
	}
	return tables
}

func TestARestoredCopyRemovesNoModelAndNoStackUntilItIsResumed(t *testing.T) {
	ctx := t.Context()
	f := newStackFixture(t, template.Module{})
	require.NoError(t, f.st.PrepareRestored(ctx))
	assert.ErrorContains(t, f.stack.Remove(ctx, true), "croft model resume")

	st, empty := openState(t, newConfig(t))
	require.NoError(t, st.PrepareRestored(ctx))
	assert.ErrorContains(t, empty.Remove(ctx, true), "croft model resume")

	require.NoError(t, empty.SetPaused(ctx, false))
	assert.NoError(t, empty.Remove(ctx, true))
}

func TestEveryTableIsCopiedUnlessItIsTransient(t *testing.T) {
	cfg := newConfig(t)
	openState(t, cfg)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(dumpCopiedTables(t, cfg.Location))), state.CopiedTables)
}

func TestASnapshotHasThePoolsRunnersVolumesAndUsage(t *testing.T) {
	f := newRunnerFixture(t)
	require.NoError(t, f.SamplePool(t.Context(), "web"))
	f.destroyMachine(t)

	snapshot := state.Location{Path: filepath.Join(t.TempDir(), "snapshot.db")}
	require.NoError(t, f.st.Snapshot(t.Context(), snapshot.Path))

	copied := dumpCopiedTables(t, snapshot)
	assert.Equal(t, dumpCopiedTables(t, f.location), copied)
	for _, table := range []string{"forges", "runners", "volumes", "machine_time", "pool_samples"} {
		assert.NotEmpty(t, copied[table], table)
	}
}

func TestASnapshotHasEveryRowAndIsRestoredPaused(t *testing.T) {
	ctx := t.Context()
	original := newStackFixture(t, template.Module{Machines: []string{"web"}})
	setLabCredential(t, original.st, model.Secrets{"KEY": "value"})
	containers := state.NewMachines{Count: 2, Placement: machine.Placement{Type: "oci"}}
	_, err := original.model.AddMachines(ctx, "once", containers)
	require.NoError(t, err)
	beginAttempt(t, original.model, "0")
	pendingJob := original.queue(job.Apply)

	snapshot := state.Location{Path: filepath.Join(t.TempDir(), "snapshot.db")}
	require.NoError(t, original.st.Snapshot(ctx, snapshot.Path))
	assert.Equal(t, dumpCopiedTables(t, original.location), dumpCopiedTables(t, snapshot))

	restored, restoredModel := openController(t, snapshot, "a")
	require.NoError(t, restored.PrepareRestored(ctx))
	if postgres != nil {
		// A snapshot is always a SQLite file, so a restore to PostgreSQL also copies it.
		target := newLocation(t)
		require.NoError(t, restored.CopyTo(ctx, target.URL))
		assert.Equal(t, dumpCopiedTables(t, snapshot), dumpCopiedTables(t, target))
		assert.ErrorContains(t, restored.CopyTo(ctx, original.location.URL), "in use by a controller")
		restored, restoredModel = openController(t, target, "a")
	}

	assert.True(t, modelInfo(t, restoredModel).Paused)

	restoredJob, _, err := restored.Job(ctx, pendingJob)
	require.NoError(t, err)
	assert.Equal(t, job.Canceled, restoredJob.Status)

	secrets, err := restored.Secrets(ctx, "lab")
	require.NoError(t, err)
	assert.Equal(t, "value", secrets["KEY"])

	added := addMachines(t, restoredModel, 1)
	assert.Equal(t, []machine.ID{"1000003"}, added, "ids skip those that the original may have used since")
}
