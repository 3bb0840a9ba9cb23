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
		{Name: "queued", Began: s.Created, Ended: s.Attempted}, {Name: "cloud", Began: s.Attempted, Ended: s.Running}, {Name: "boot", Began: s.Running, Ended: s.Joined}, {Name: "setup", Began: s.Joined, Ended: s.Started},
	}
}
