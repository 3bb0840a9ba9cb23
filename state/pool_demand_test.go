package state_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

func TestEachMachineThatTurnsBusyTakesOneJobOff(t *testing.T) {
	st, m := openState(t, newConfig(t))
	applyFleet(t, st, "pools: {web: {scale: {max: 5}}}")
	reconcilePool(t, m, inventory.PoolStep{Add: 1, NewCount: new(1)})
	agent := joinAgent(t, m, "0", startInstance(t, m, "0", "i-0"))
	require.NoError(t, m.SetPoolDemand(t.Context(), "web", 2, time.Minute))

	for _, step := range []struct {
		isBusy      bool
		wantWaiting int
	}{
		{isBusy: true, wantWaiting: 1},
		{isBusy: true, wantWaiting: 1},
		{isBusy: false, wantWaiting: 1},
		{isBusy: true, wantWaiting: 0},
		{isBusy: false, wantWaiting: 0},
		{isBusy: true, wantWaiting: 0},
	} {
		report := inventory.Report{Status: machine.AgentStarted, Busy: step.isBusy, WasBusy: true}
		require.NoError(t, agent.Report(t.Context(), report))
		assert.Equal(t, step.wantWaiting, poolSnapshot(t, m).Pool.Demand.Jobs)
	}

	snapshot := poolSnapshot(t, m)
	assert.Equal(t, 1, snapshot.Pool.Count)
	assert.NotZero(t, snapshot.Members[0].BusyUntil)
}

func TestADemandIsRefusedUnlessAPoolCanFollowIt(t *testing.T) {
	st, m := openState(t, newConfig(t))
	applyFleet(t, st, "pools: {web: {scale: {max: 5}}, fixed: {count: 0}}")

	assert.ErrorIs(t, m.SetPoolDemand(t.Context(), "fixed", 1, time.Minute), state.ErrConflict)
	assert.ErrorIs(t, m.SetPoolDemand(t.Context(), "other", 1, time.Minute), errors.NotFound)
	assert.ErrorIs(t, m.SetPoolDemand(t.Context(), "web", -1, time.Minute), errors.NotValid)
	assert.ErrorIs(t, m.SetPoolDemand(t.Context(), "web", 1, 0), errors.NotValid)
	assert.ErrorIs(t, m.SetPoolDemand(t.Context(), "web", 1, 25*time.Hour), errors.NotValid)
	assert.ErrorIs(t, m.ScalePool(t.Context(), "web", 1, nil), state.ErrConflict)
}
