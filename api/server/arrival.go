package server

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// reconnectInterval is how often a connection looks for an agent that is up by its record, and is not connected.
// The record shows such an agent down soon, if it does not come back.
const reconnectInterval = 50 * time.Millisecond

// awaitArrival waits for a machine that is being started, or that is new to its claim. It returns once the machine
// can be reached, or will not come up by itself.
func (s *Server) awaitArrival(ctx context.Context, m *state.Model, id machine.ID) (inventory.Machine, error) {
	changes := m.WatchMachine(id)
	defer changes.Kill()

	// A watcher's first event comes at once. The agent's report can come a moment before its standing stream.
	var recheck <-chan time.Time
	for {
		select {
		case <-changes.Changes():
		case <-recheck:
		case <-ctx.Done():
			return inventory.Machine{}, ctx.Err()
		}

		record, err := m.Machine(ctx, id)
		if err != nil {
			return inventory.Machine{}, err
		}
		isNewToClaim := record.IsClaimed() && record.Agent.Status == machine.AgentPending && !record.Failed()
		isReconnecting := record.IsClaimed() && record.Ready() && !s.isConnected(m)(id)
		if isReconnecting {
			recheck = time.After(reconnectInterval)
		} else if !record.Power.Starting && !isNewToClaim {
			return record, nil
		}
	}
}

// isConnected returns a function that says whether the agent of one of a model's machines is connected.
func (s *Server) isConnected(m *state.Model) func(machine.ID) bool {
	agents := s.config.Agents.Model(m.UUID())
	return func(id machine.ID) bool { return agents.Status(id).Connected }
}
