package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

// missDeadline reports that one of a machine's deadlines has passed, and returns the machine afterwards.
func missDeadline(t *testing.T, m *state.Model, id machine.ID, kind provision.DeadlineKind) inventory.Machine {
	t.Helper()
	before, err := m.Machine(t.Context(), id)
	require.NoError(t, err)
	missed := provision.MissedDeadline{Machine: id, Revision: before.Revision, Kind: kind}
	require.NoError(t, m.Enforce(t.Context(), []provision.MissedDeadline{missed}))
	after, err := m.Machine(t.Context(), id)
	require.NoError(t, err)
	return after
}

// The tests in testing/guarantees run on SQLite alone. This takes the rule for destroying through
// both databases.
func TestSilenceEndsOneIdleMachineAtATimeAndNoBusyOne(t *testing.T) {
	const (
		busy       machine.ID = "0"
		firstIdle  machine.ID = "1"
		secondIdle machine.ID = "2"
	)
	ctx := t.Context()
	m := newModelWithPool(t, 3)
	var removals []inventory.PoolRemoval
	for _, id := range []machine.ID{busy, firstIdle, secondIdle} {
		params := startInstance(t, m, id, "i-"+instance.ID(id))
		agent := joinAgent(t, m, id, params)
		require.NoError(t, agent.Report(ctx, inventory.Report{Status: machine.AgentStarted, Busy: id == busy}))
		missDeadline(t, m, id, provision.AgentGone)
		removals = append(removals, inventory.PoolRemoval{Machine: id})
	}
	reconcilePool(t, m, inventory.PoolStep{Remove: removals})

	assert.Equal(t, machine.Dying, missDeadline(t, m, busy, provision.StopLate).Life)
	assert.Equal(t, machine.Dead, missDeadline(t, m, firstIdle, provision.StopLate).Life)
	assert.Equal(t, machine.Dying, missDeadline(t, m, secondIdle, provision.StopLate).Life)

	// A pause holds the destroy, and hides from the provisioner that the machine is dead.
	require.NoError(t, m.SetPaused(ctx, true))
	held := commitChange(t, m, provision.Release{Machine: firstIdle})
	assert.Nil(t, held.Destroy)
	assert.Equal(t, machine.Dying, held.Machine.Life)

	require.NoError(t, m.SetPaused(ctx, false))
	released := commitChange(t, m, provision.Release{Machine: firstIdle})
	assert.Equal(t, []instance.ID{"i-1"}, released.Destroy)
}
