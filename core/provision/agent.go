package provision

import (
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Self is what an agent knows of its own machine.
type Self struct {
	Machine      inventory.Machine
	Instructions work.Instructions

	// Containers counts the records of its containers.
	Containers int

	// Uninstall is set if the agent must take itself off its host when the machine
	// goes, because nobody else will.
	Uninstall bool

	// ContainerTypes are all that it has ever been asked to run.
	ContainerTypes []machine.ContainerType
}

// Upgrade is the program that an agent is to become, and how long that has to join.
type Upgrade struct {
	SHA256   string
	Patience time.Duration
}

// MissedDeadline is a deadline that the controller enforces for want of an agent.
type MissedDeadline struct {
	Machine machine.ID

	// Revision is that of the record which was judged. If the record has changed
	// since, the lapse is ignored.
	Revision int64

	Kind DeadlineKind

	// Heard is the last time at which the agent may have been connected.
	Heard time.Time
}

// DeadlineKind says which deadline passed.
type DeadlineKind int

const (
	// NoDeadline is the zero value.
	NoDeadline DeadlineKind = iota

	// AgentGone marks a started agent down.
	AgentGone

	// AgentLate fails a machine whose agent never started.
	AgentLate

	// InstanceGone marks an instance missing.
	InstanceGone

	// InstanceUnlisted fails a machine whose agent joined and left, and whose
	// instance the cloud never named.
	InstanceUnlisted

	// StopLate has a removal judged without word from the machine's agent.
	StopLate

	// StillBusy notes how long a removal has waited for an agent that is connected.
	StillBusy

	// HostGone removes a dead container that its host cannot destroy.
	HostGone
)
