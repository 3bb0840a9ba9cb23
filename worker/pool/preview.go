package pool

import (
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/presence"
)

// NextRemovals returns the members that a pool's next step would remove. It changes nothing, so a
// caller can give the snapshot another count, and show a user what that would cost.
func NextRemovals(snapshot inventory.PoolSnapshot, agents *presence.Model) []machine.ID {
	isConnected := func(id machine.ID) bool { return agents.Status(id).Connected }
	return nextRemovals(snapshot, agentPresence{awake: agents.Awake(), connected: isConnected})
}

func nextRemovals(snapshot inventory.PoolSnapshot, agents agentPresence) []machine.ID {
	// A pause only puts the removals off, and so does a step that deals with claims.
	snapshot.Paused = false
	p := newPlanner(snapshot, agents, healingPauses{})
	p.planMachines()

	removed := make([]machine.ID, len(p.step.Remove))
	for i, removal := range p.step.Remove {
		removed[i] = removal.Machine
	}
	return removed
}
