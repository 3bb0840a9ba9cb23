package state_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/baseline"
)

// lasting returns what a copy must have. A table that is in neither list of the package's shows up here.
func lasting(t *testing.T, at state.Location) map[string][]string {
	all := dump(t, at)
	for _, table := range []string{"pulses", "presence", "changes", "sessions", "goose_db_version"} {
		delete(all, table)
	}
	return all
}

func TestASnapshotHasEveryRowAndRevivesPaused(t *testing.T) {
	d, ctx := newDesk(t, template.Module{Machines: []string{"web"}}), t.Context()
	require.NoError(t, d.st.SetCredential(ctx, "lab", state.CredentialChange{Secrets: model.Secrets{"KEY": "value"}, Grants: []string{"default"}}))
	add(t, d.model, "once", 2, machine.Placement{Type: "oci"})
	begin(t, d.model, "0", "")
	pending, err := d.stack.Queue(ctx, "", state.NewJob{Kind: job.Apply})
	require.NoError(t, err)

	c := newConfig(t)
	empty := c.Location
	c.Location = state.Location{Path: filepath.Join(t.TempDir(), "snapshot.db")}
	require.NoError(t, d.st.Snapshot(ctx, c.Path))
	equal(t, lasting(t, c.Location), lasting(t, d.at))

	st, m := open(t, c)
	require.NoError(t, st.PrepareRestored(ctx))
	if empty.URL != "" {
		require.NoError(t, st.CopyTo(ctx, empty.URL))
		equal(t, lasting(t, empty), lasting(t, c.Location))
		if st.CopyTo(ctx, d.at.URL) == nil {
			t.Error("it restored into a database that is in use")
		}
		c.Location = empty
		st, m = open(t, c)
	}
	info, err := m.Info(ctx)
	require.NoError(t, err)
	canceled, _, err := st.Job(ctx, pending)
	require.NoError(t, err)
	secrets, err := st.Secrets(ctx, "lab")
	require.NoError(t, err)
	equal(t, []any{info.Paused, canceled.Status, secrets["KEY"], add(t, m, "", 1, machine.Placement{})[0]}, []any{true, job.Canceled, "value", machine.ID("1000003")})
}

func TestColumnsKeepTheirJSON(t *testing.T) {
	baseline.Check(t, "columns", state.StoredJSONFacts())
}
