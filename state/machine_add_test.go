package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

func TestIDsAreNeverReusedAndARepeatedRequestAddsNothing(t *testing.T) {
	cfg := newConfig(t)
	_, m := openState(t, cfg)
	twoMachines := state.NewMachines{Count: 2}
	added, err := m.AddMachines(t.Context(), "first", twoMachines)
	require.NoError(t, err)
	assert.Equal(t, []machine.ID{"0", "1"}, added)
	removeMachines(t, m, "1")

	_, reopened := openState(t, cfg)
	repeated, err := reopened.AddMachines(t.Context(), "first", twoMachines)
	require.NoError(t, err)
	assert.Equal(t, []machine.ID{"0", "1"}, repeated)

	oneContainer := state.NewMachines{Count: 1, Placement: machine.Placement{Type: "oci"}}
	added, err = reopened.AddMachines(t.Context(), "second", oneContainer)
	require.NoError(t, err)
	assert.Equal(t, []machine.ID{"2", "2/oci/0"}, added)
}
