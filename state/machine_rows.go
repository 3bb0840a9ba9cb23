package state

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// A machineRow is a machine, with what only this package sees of it.
type machineRow struct {
	inventory.Machine

	// eventCount is how many lines of history have been written for the machine.
	eventCount int64

	// paramsDigest sums up the parameters that the current attempt was started with.
	paramsDigest string

	// agentHash is the hash of the agent's credential. It is empty until an agent has joined.
	agentHash string

	firstStart startTimes
	meter      meter

	// volumes are those that the machine's instance has.
	volumes []storedVolume

	// The fields below are not stored. They last for one transaction.

	// before is the row as the database has it.
	before storedFields

	// deleted is set once the row has been deleted.
	deleted bool

	// keepsVolumes is set if this transaction removes a machine whose claim has run out.
	keepsVolumes bool

	// removalReason is for the history, if this transaction removes the machine.
	removalReason string
}

// startTimes follow a machine until it is ready for the first time.
type startTimes struct {
	attempted time.Time
	joined    time.Time

	// recorded is set once the start has been added to the model's list of starts.
	recorded bool
}

// machineColumns are all the columns that are read. The columns "model" and "owner" follow from them.
var machineColumns = store.NewMapping(func(m *machineRow) []store.Binding {
	return append(bindChangingColumns(m),
		store.Bind("id", store.Text(&m.ID)),
		store.Bind("pool", &m.Pool),
		store.Bind("definition", store.Text(&m.Membership.Definition)),
		store.Bind("instance", store.Text(&m.Instance.ID)),
	)
})

// changingMachineColumns are written by every save. The column "instance" is not among them,
// since writing it costs an update of its index.
var changingMachineColumns = store.NewMapping(bindChangingColumns)

func bindChangingColumns(m *machineRow) []store.Binding {
	return []store.Binding{
		store.Bind("life", store.Text(&m.Life)),
		store.Bind("token", store.Text(&m.Attempt.Token)),
		store.Bind("instance_status", store.Text(&m.Instance.Status)),
		store.Bind("agent_status", store.Text(&m.Agent.Status)),
		store.Bind("detail", machineDetail.Of(m)),
	}
}

func (m *machineRow) isContainer() bool {
	return m.ID.Host() != ""
}

// setInstanceStatus also drops the progress message, which was about the previous status.
func (m *machineRow) setInstanceStatus(to instance.Status, message string) {
	m.Instance.Status = to
	m.Instance.Message = message
	m.Instance.Progress = ""
}

func (m *machineRow) setAgentStatus(to machine.AgentStatus, message string) {
	m.Agent.Status = to
	m.Agent.Message = message
}

// reviewRemovalNow ends the wait for the next review of the machine's removal, since there is news.
func (m *machineRow) reviewRemovalNow() {
	if m.Removal.Review == nil {
		return
	}
	// Copies of the machine share the review, so it is replaced and not changed.
	review := *m.Removal.Review
	review.Next = time.Time{}
	m.Removal.Review = &review
}
