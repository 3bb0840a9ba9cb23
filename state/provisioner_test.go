package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

func TestAProvisionersWatcherSendsItsOwnMachinesAndThenTheirChanges(t *testing.T) {
	_, m := openState(t, newConfig(t))
	addPlacedMachines(t, m, 2, machine.Placement{Type: "oci"})
	containers, err := m.Provisioner("0/oci").WatchMachines(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, worker.Stop(containers)) }()
	initial := <-containers.Changes()
	assert.Equal(t, []machine.ID{"0/oci/0"}, initial.Keys)

	// Neither another host's container nor a transaction that fails sends an event.
	addPlacedMachines(t, m, 1, machine.Placement{Type: "oci", Host: "1"})
	_, err = m.RemoveMachines(t.Context(), []machine.ID{"0", "9"}, state.RemoveOptions{})
	require.ErrorIs(t, err, errors.NotFound)
	assert.Empty(t, containers.Changes())

	addPlacedMachines(t, m, 1, machine.Placement{Type: "oci", Host: "0"})
	removeMachines(t, m, "0")
	changed := <-containers.Changes()
	assert.ElementsMatch(t, []machine.ID{"0/oci/0", "0/oci/1"}, changed.Keys)
}

func TestAFailingStoreOfAgentsHoldsStartsAndNoDestroy(t *testing.T) {
	agents := &agentStore{}
	cfg := newConfig(t)
	cfg.Discovery = agents.discovery
	_, m := openState(t, cfg)
	addMachines(t, m, 2)
	startInstance(t, m, "0", "i-0")
	forceRemoveMachines(t, m, "0")

	agents.failing = true
	begin := provision.Begin{Machine: "1", Attempt: inventory.Attempt{Token: instance.NewToken()}}
	release := provision.Release{Machine: "0"}
	results, err := m.Provisioner(machine.CloudOwner).Commit(t.Context(), []provision.Change{begin, release})
	require.NoError(t, err)

	held := results[0]
	assert.True(t, held.Held)
	assert.Nil(t, held.Params)
	assert.Contains(t, held.Machine.Instance.Progress, errAgentStore.Error())
	released := results[1]
	assert.Equal(t, []instance.ID{"i-0"}, released.Destroy)
	assert.NoError(t, m.Enforce(t.Context(), nil))

	agents.failing = false
	begun := commitChange(t, m, begin)
	assert.NotNil(t, begun.Params)
	assert.Empty(t, begun.Machine.Instance.Progress)
}
