package state_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

func TestHistoryIsBoundedAndOutlivesItsMachine(t *testing.T) {
	const (
		maxHistory = 100
		maxRemoved = 1000
	)
	_, m := openState(t, newConfig(t))
	ids := addMachines(t, m, maxRemoved+1)
	var failures []provision.Change
	for n := range maxHistory + 50 {
		cause := "request " + strings.Repeat("x", n)
		failures = append(failures, provision.Fail{Machine: "0", Cause: cause, FailureCount: n})
	}
	_, err := m.Provisioner(machine.CloudOwner).Commit(t.Context(), failures)
	require.NoError(t, err)

	removeMachines(t, m, ids...)

	history, err := m.History(t.Context(), "0")
	require.NoError(t, err)
	require.Len(t, history, maxHistory)
	assert.Equal(t, "removed", history[maxHistory-1].Status)

	_, err = m.History(t.Context(), "1000")
	assert.ErrorIs(t, err, errors.NotFound, "this machine was the first to be removed")
}
