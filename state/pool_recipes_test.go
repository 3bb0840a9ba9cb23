package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/internal/watcher"
)

// hasEvent waits for an event for some time.
func hasEvent(w watcher.Notify, patience time.Duration) bool {
	select {
	case <-w.Changes():
		return true
	case <-time.After(patience):
		return false
	}
}

func TestOnlyAChangeToItsOwnPoolsRunPolicyWakesAnAgent(t *testing.T) {
	const briefly, patiently = 20 * time.Millisecond, time.Minute
	st, m := openState(t, newConfig(t))
	applyFleet(t, st, "pools: {web: {count: 1}, db: {count: 0}}")
	reconcilePool(t, m, inventory.PoolStep{Add: 1})
	agent := joinAgent(t, m, "0", startInstance(t, m, "0", "i-0"))
	settings := agent.WatchSettings()
	defer settings.Kill()
	require.True(t, hasEvent(settings, patiently))

	applyFleet(t, st, "pools: {web: {count: 3}, db: {count: 2, run: sleep 1}}")
	assert.False(t, hasEvent(settings, briefly))

	applyFleet(t, st, "pools: {web: {count: 3, busy-timeout: 7m}, db: {count: 2, run: sleep 1}}")
	require.True(t, hasEvent(settings, patiently))
	self, err := agent.Self(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 7*time.Minute, self.Instructions.BusyTimeout)
}
