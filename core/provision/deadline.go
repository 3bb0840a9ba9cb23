package provision

import (
	"time"

	"github.com/croftworks/croft/core/machine"
)

// MissedDeadline reports that one of a machine's deadlines has passed. The agent monitor finds
// these, and the backend acts on them.
type MissedDeadline struct {
	Machine machine.ID

	// Revision is the revision of the machine's record from which the deadline was worked out.
	// If the record has changed since, the backend ignores the report.
	Revision int64

	Kind DeadlineKind

	// Heard is the last time at which the agent may have been connected.
	Heard time.Time
}

// DeadlineKind says which deadline has passed, and so what the backend does.
type DeadlineKind int

const (
	// NoDeadline is the zero value. The machine has no deadline.
	NoDeadline DeadlineKind = iota

	// AgentGone marks an agent down that had started, and has stayed away.
	AgentGone

	// AgentLate fails a machine whose agent never started.
	AgentLate

	// InstanceGone marks an instance missing that the cloud no longer lists.
	InstanceGone

	// InstanceUnlisted fails a machine whose agent joined and left, and whose instance the cloud
	// never named.
	InstanceUnlisted

	// StopLate has a removal judged without word from the machine's agent.
	StopLate

	// StillBusy stores how long a removal has waited for an agent that is connected.
	StillBusy

	// HostGone removes a dead container whose host's agent is not there to destroy it.
	HostGone

	// DrainLate has a machine halted whose work has not ended in time.
	DrainLate
)
