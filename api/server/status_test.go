package server_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

func machineIDs(status *croftv1.Status) []string {
	var ids []string
	for _, m := range status.GetMachines() {
		ids = append(ids, m.GetId())
	}
	return ids
}

func TestStatusHasEveryMachineInNaturalOrderWithItsPresence(t *testing.T) {
	f := newFixture(t)
	for range 9 {
		f.AddMachine(machine.Placement{})
	}
	f.connectedAgent("1")

	response, err := f.user(adminSecret).GetStatus(t.Context(), &croftv1.GetStatusRequest{Model: "default"})
	require.NoError(t, err)
	status := response.GetStatus()
	want := []string{"0", "0/sim/0", "1", "1/sim/0", "2", "3", "4", "5", "6", "7", "8", "9", "10"}
	assert.Equal(t, want, machineIDs(status))
	for _, m := range status.GetMachines() {
		assert.Equal(t, m.GetId() == "1", m.GetAgent().GetConnected(), m.GetId())
	}
}

func TestAWatchOfStatusBeginsWithAllAndThenHasOnlyChanges(t *testing.T) {
	f := newFixture(t)
	stream := f.watchStatus(adminSecret)
	require.True(t, stream.Receive(), stream.Err())
	require.Equal(t, []string{"0", "0/sim/0", "1", "1/sim/0"}, machineIDs(stream.Msg().GetStatus()))

	// awaitMachine returns the next update in which a machine meets a condition.
	awaitMachine := func(condition func(*croftv1.Machine) bool) *croftv1.Status {
		for {
			require.True(t, stream.Receive(), stream.Err())
			if status := stream.Msg().GetStatus(); slices.ContainsFunc(status.GetMachines(), condition) {
				return status
			}
		}
	}

	f.connectedAgent("1")
	update := awaitMachine(func(m *croftv1.Machine) bool { return m.GetAgent().GetConnected() })
	assert.Contains(t, machineIDs(update), "1/sim/0", "a container that waits for its host comes with it")

	added := f.AddMachine(machine.Placement{})
	update = awaitMachine(func(m *croftv1.Machine) bool { return m.GetId() == string(added) })
	assert.NotContains(t, machineIDs(update), "0")
}
