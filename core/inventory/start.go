package inventory

import (
	"time"

	"github.com/croftworks/croft/core/machine"
)

// Start is how a machine came to be ready for the first time.
type Start struct {
	Machine machine.ID
	Pool    string

	// Each is no earlier than the one before.
	Created, Attempted, Running, Joined, Started time.Time
}

// Phase is a part of a start.
type Phase struct {
	Name         string
	Began, Ended time.Time
}

// Phases returns the waits for a worker, for the cloud, for the agent to join, and for setup.
func (s Start) Phases() []Phase {
	return []Phase{
		{"queued", s.Created, s.Attempted}, {"cloud", s.Attempted, s.Running}, {"boot", s.Running, s.Joined}, {"setup", s.Joined, s.Started},
	}
}
