package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

func idsInBatch(batch []inventory.Machine) []machine.ID {
	var ids []machine.ID
	for i := range batch {
		ids = append(ids, batch[i].ID)
	}
	return ids
}

func TestBatchesAreInNaturalOrderAndKeepAHostWithItsContainers(t *testing.T) {
	_, m := openState(t, newConfig(t))
	addPlacedMachines(t, m, 5, machine.Placement{})
	addPlacedMachines(t, m, 1, machine.Placement{Type: "oci"})
	addPlacedMachines(t, m, 5, machine.Placement{})

	first, batches, err := m.OpenMachineBatches(t.Context(), 6, func(*inventory.Machine) { t.Error("no machine is in a pool") })
	require.NoError(t, err)
	second, err := batches.Next(t.Context())
	require.NoError(t, err)

	assert.Equal(t, []machine.ID{"0", "1", "2", "3", "4", "5", "5/oci/0"}, idsInBatch(first.Machines))
	assert.Equal(t, []machine.ID{"6", "7", "8", "9", "10"}, idsInBatch(second))
	assert.False(t, batches.HasNext())
}

func TestALaterBatchLacksMachinesThatHaveComeOrGoneMeanwhile(t *testing.T) {
	_, m := openState(t, newConfig(t))
	addPlacedMachines(t, m, 4, machine.Placement{})
	_, batches, err := m.OpenMachineBatches(t.Context(), 2, func(*inventory.Machine) {})
	require.NoError(t, err)

	addPlacedMachines(t, m, 1, machine.Placement{})
	removeMachines(t, m, "2")
	commitChange(t, m, provision.Release{Machine: "2"})

	second, err := batches.Next(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []machine.ID{"3"}, idsInBatch(second))
	assert.False(t, batches.HasNext())
}
