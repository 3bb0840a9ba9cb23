package inventory

import (
	"cmp"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// Machine is the record of one machine or container.
type Machine struct {
	ID machine.ID

	// Name is unique, and a valid host name.
	Name string

	// Pool names the pool that made the machine, if one did. For a container that is its host's
	// pool, unless the container was added by hand.
	Pool string

	// Membership is the zero value unless a pool made the machine.
	Membership Membership

	// Stack names the stack that declares the machine, if one does. No provisioner touches such a
	// machine.
	Stack string

	// Enlisted marks an existing host that a user brought. No provisioner touches it either.
	Enlisted bool

	machine.Spec

	// Zone is the only zone in which the machine may start. It is empty if there is a choice.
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

	// Run is how the machine's run script stands, and RunSince is since when it has stood so.
	Run      Run
	RunSince time.Time

	// RunLasted is how long the run script had been up when it last ended.
	RunLasted time.Duration

	// Busy is set while work on the machine asks not to be disturbed.
	Busy bool

	// BusyUntil is when the machine, or one of its containers, was last heard to have ended a job.
	BusyUntil time.Time

	// WasBusy is set once the machine has been busy.
	WasBusy bool

	// InUse is set while a user has a connection to a pool's machine. UsedUntil is when one last began or ended.
	InUse     bool
	UsedUntil time.Time

	Runner Runner
	Holder Holder

	// Awaits names the machine that its claim had before. This one does not start until that is gone, so that
	// no two machines write to one volume.
	Awaits machine.ID

	Power Power
}

// Attempt is the latest call to start a machine's instance, with all that is needed to repeat the
// call. It is stored before the call is made. So while a machine has a token and no instance, an
// instance with that token may exist.
type Attempt struct {
	// Token is unique to the attempt. The instance has it as a tag.
	Token        instance.Token
	Zone         string
	InstanceType string
}

// Tries counts the failed starts that have cost the machine a retry.
type Tries struct {
	Failed int

	// Last is when the latest of them failed.
	Last time.Time
}

// Instance is what is recorded of the machine's instance.
type Instance struct {
	// ID is empty until the cloud has named the instance.
	ID     instance.ID
	Status instance.Status

	// Message gives the cause of the status, if there is one.
	Message string

	// Since is when the instance got its status.
	Since     time.Time
	Zone      string
	Addresses []string

	// Image is the digest of the image that the instance was made from, if its cloud says.
	Image string

	// Progress is the cloud's latest word on a start that is under way.
	Progress string

	// Listed is set once a sweep has seen the instance.
	Listed bool

	// Absences counts the latest sweeps in a row that lacked the instance, up to
	// AbsencesForMissing.
	Absences int

	// BootWanted asks the provisioner to boot an instance that is off.
	BootWanted bool

	// BootAsked is set if a user asked for that boot, and not a pool.
	BootAsked bool

	// Booted is when the machine's pool had the instance booted. It is cleared once the agent
	// is back.
	Booted time.Time
}

// AbsencesForMissing is how many sweeps in a row must lack an instance before it can be called
// missing. One empty list proves nothing.
const AbsencesForMissing = 2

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

// Uncertain reports whether the machine's attempt may have made an instance that is not recorded.
func (m *Machine) Uncertain() bool {
	return m.Attempt.Token != "" && m.Instance.ID == ""
}

// AwaitsBoot reports whether the start of the machine's instance may not be over. An agent can join before that.
// If the start is then cut off, its repeat boots the instance again, which would end any script that had begun.
func (m *Machine) AwaitsBoot() bool {
	return m.Instance.ID == "" || m.Instance.BootWanted
}

// Ready reports whether the machine is, by its record, fit for work.
func (m *Machine) Ready() bool {
	isUp := m.Instance.Status == instance.Running && m.Agent.Status == machine.AgentStarted
	return m.Life == machine.Alive && isUp && !m.IsStopped()
}

// Off reports whether the cloud shows the instance off, and no agent says otherwise. A list can
// lag, so an active agent outweighs it.
func (m *Machine) Off() bool {
	return m.Instance.Status == instance.PoweredOff && !m.Agent.Active()
}

// Down reports whether the agent is away from an instance that still exists, and that nobody has stopped.
func (m *Machine) Down() bool {
	return m.Agent.Status == machine.AgentDown && m.Instance.Status != instance.Missing && !m.IsStopped()
}

// Failed reports whether the machine stays broken until it is retried or replaced.
func (m *Machine) Failed() bool {
	instanceFailed := m.Instance.Status == instance.Failed || m.Instance.Status == instance.Missing
	agentFailed := m.Agent.Status == machine.AgentFailed
	return m.Life == machine.Alive && (instanceFailed || agentFailed)
}

// Trouble says what is wrong with the machine's instance, or else with its agent, its run or its
// runner. It is empty if nothing is wrong.
func (m *Machine) Trouble() string {
	switch {
	case m.Instance.Status == instance.Failed || m.Instance.Status == instance.Missing:
		return m.Instance.Message
	case m.Agent.Status == machine.AgentFailed:
		return m.Agent.Message
	case m.Agent.Status == machine.AgentDown:
		return "its agent is down"
	}
	return cmp.Or(m.Run.Message, m.Runner.Message)
}

// Event is one line of a machine's history.
type Event struct {
	Time time.Time

	// Subject is "machine", "instance", "agent", "run", "runner", "claim", "power" or "upgrade".
	Subject string

	// Status is the subject's new life or status.
	Status  string
	Message string
}
