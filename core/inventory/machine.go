package inventory

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
)

// Machine is the record of one machine or container.
type Machine struct {
	ID machine.ID

	// Name is unique, and a valid host name.
	Name string

	// Pool is the pool that made the machine. For a container that is its
	// host's pool, unless it was added by hand.
	Pool  string
	Place Membership

	// Stack is the stack that declares the machine, if one does. No provisioner
	// touches such a machine.
	Stack string

	// Enlisted marks a host that a user brought. No provisioner touches it either.
	Enlisted bool

	machine.Spec

	// Zone is the only zone in which the machine may start, if not empty.
	Zone string

	Life    machine.Life
	Created time.Time

	// Revision rises with every change of the record.
	Revision int64

	Attempt  Attempt
	Tries    Tries
	Instance Instance
	Agent    Agent
	Removal  Removal

	// Run has stood as it does since RunSince.
	Run      Run
	RunSince time.Time

	// RunLasted is how long run had been up when it last ended.
	RunLasted time.Duration

	// Busy is set while work on the machine asks not to be disturbed, and WasBusy once it has.
	Busy, WasBusy bool
}

// Attempt is the machine's current token and what reproduces the call that
// carries it. While there is a token and no instance, an instance with that
// token may exist.
type Attempt struct {
	Token        instance.Token
	Zone         string
	InstanceType string
}

// Tries counts the failures that cost a retry.
type Tries struct {
	Failed int
	Last   time.Time
}

// Instance is what is recorded of the machine's instance.
type Instance struct {
	ID        instance.ID
	Status    instance.Status
	Message   string
	Since     time.Time
	Zone      string
	Addresses []string

	// Progress is the cloud's latest word on a start that is under way.
	Progress string

	// Listed is set once a sweep has seen the instance.
	Listed bool

	// Absences counts the latest sweeps in a row that lacked it, up to
	// AbsencesForMissing.
	Absences int

	// Wake asks for an instance that is off to be booted again. WakeAsked is set if a user did.
	Wake, WakeAsked bool

	// Booted is when its pool had it booted again, until its agent is back.
	Booted time.Time
}

// AbsencesForMissing is how many sweeps in a row must lack an instance before
// it can be called missing. One empty list proves nothing.
const AbsencesForMissing = 2

// Agent is what is recorded of the machine's agent.
type Agent struct {
	Status  machine.AgentStatus
	Message string
	Since   time.Time
	Version string

	// Joined is set while an agent holds a credential for the current token.
	Joined bool

	// UpgradeError says why the Upgrade has failed.
	Upgrade      machine.UpgradeStatus
	UpgradeError string
}

// Removal is how the machine, or only its instance, is to go.
type Removal struct {
	Since time.Time

	// Force waits for no agent, and keeps an instance that cannot be destroyed.
	Force bool

	// Keep leaves the instance running.
	Keep bool

	// Replace destroys the instance of a live machine, which then starts anew.
	Replace bool

	// Unasked is set if a pool began the removal, and no user has asked for it since.
	Unasked bool

	// WrittenOff is set on a live machine whose instance is missing, once its pool has added
	// another in its place. If the instance turns up, the machine is whole again.
	WrittenOff bool

	// Ends are the kept containers that a user has given up with the instance.
	Ends []instance.ID

	// Review is nil until the removal has been judged without word from the agent.
	Review *Review
}

// Review is the latest judgement of a removal that had to wait. It is replaced, never changed.
type Review struct {
	// Waited is how long the controller had run since the removal began, as of At.
	Waited time.Duration
	At     time.Time

	// Next is when the removal is judged again, and Reason why it waits until then.
	Next   time.Time
	Reason string
}

// Waited returns how long the controller has run since the removal began. Awake is when it
// last started or woke.
func (r Removal) Waited(awake, now time.Time) time.Duration {
	if r.Review == nil {
		return max(0, now.Sub(instant.Latest(r.Since, awake)))
	}
	return r.Review.Waited + max(0, now.Sub(instant.Latest(r.Review.At, awake)))
}

// Off reports whether the cloud shows the instance off, and no agent says otherwise.
func (m *Machine) Off() bool {
	return m.Instance.Status == instance.PoweredOff && m.Agent.Status != machine.AgentStarted && !m.Agent.SettingUp()
}

// Owner returns who starts and destroys the machine's instance.
func (m *Machine) Owner() machine.Owner {
	switch {
	case m.Stack != "":
		return machine.StackOwner(m.Stack)
	case m.Enlisted:
		return machine.EnlistedOwner
	}
	return m.ID.Owner()
}

// Uncertain reports whether an instance may exist that is not recorded.
func (m *Machine) Uncertain() bool {
	return m.Attempt.Token != "" && m.Instance.ID == ""
}

// Failed reports whether the machine stays broken until someone retries it.
func (m *Machine) Failed() bool {
	return m.Life == machine.Alive &&
		(m.Instance.Status == instance.Failed || m.Instance.Status == instance.Missing || m.Agent.Status == machine.AgentFailed)
}

// Ready reports whether the machine is, by its record, fit for work.
func (m *Machine) Ready() bool {
	return m.Life == machine.Alive && m.Instance.Status == instance.Running && m.Agent.Status == machine.AgentStarted
}

// Event is one line of a machine's history.
type Event struct {
	Time time.Time

	// Subject is "machine", "instance", "agent", "run" or "upgrade", and Status is that subject's
	// new life or status.
	Subject string
	Status  string
	Message string
}
