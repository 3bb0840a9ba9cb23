package inventory

import (
	"time"

	"github.com/croftworks/croft/core/machine"
)

// Start has the times at which a machine passed each stage on its way to being ready for the first
// time. Metrics and traces are made from it. Each time is no earlier than the time before it.
type Start struct {
	Machine machine.ID
	Pool    string

	Created   time.Time // The machine was recorded.
	Attempted time.Time // The cloud was asked for an instance.
	Running   time.Time // The cloud named the instance.
	Joined    time.Time // The agent joined.
	Started   time.Time // The agent finished the setup.
}

// Phase is the time between two stages of a Start.
type Phase struct {
	Name         string
	Began, Ended time.Time
}

// Phases returns the waits for a worker, for the cloud, for the agent to join, and for the setup.
func (s Start) Phases() []Phase {
	return []Phase{
		{Name: "queued", Began: s.Created, Ended: s.Attempted},
		{Name: "cloud", Began: s.Attempted, Ended: s.Running},
		{Name: "boot", Began: s.Running, Ended: s.Joined},
		{Name: "setup", Began: s.Joined, Ended: s.Started},
	}
}
