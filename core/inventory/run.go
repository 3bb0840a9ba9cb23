package inventory

import (
	"maps"
	"strconv"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Definition is the digest of all that a pool makes one kind of machine from.
type Definition string

// Membership is what a machine is in its pool.
type Membership struct {
	Definition Definition

	// Generation counts the rolls that were asked for by hand before it was made.
	Generation int64

	// Index was the lowest number that was free, among the pool's machines or its containers.
	Index int

	// PoolSize is how many of its level the pool wanted when it was made.
	PoolSize int
}

// Run is what is recorded of a machine's script run.
type Run struct {
	Status   machine.RunStatus
	Restarts int

	// Message says how it last failed, until it has stayed up or ended well.
	Message string

	// Final is set once it has ended and will not start again, so that the machine is spent.
	Final bool
}

// Report is all that an agent says of its machine.
type Report struct {
	Version string

	// Status is pending while setup runs, and error if that has failed.
	Status  machine.AgentStatus
	Message string

	Run           Run
	Busy, WasBusy bool
}

// Report returns what is on record of all that the agent says.
func (m *Machine) Report() Report {
	return Report{Version: m.Agent.Version, Status: m.Agent.Status, Message: m.Agent.Message, Run: m.Run, Busy: m.Busy, WasBusy: m.WasBusy}
}

// SettingUp reports whether the agent has joined, and is not done with its setup.
func (a Agent) SettingUp() bool {
	return a.Status == machine.AgentPending && a.Joined && a.Message != ""
}

// Down reports whether the agent is away from an instance that may well still run.
func (m *Machine) Down() bool {
	return m.Agent.Status == machine.AgentDown && m.Instance.Status != instance.Missing
}

// Serving reports whether the machine is ready, and its run, if it has one, is not failing.
func (m *Machine) Serving() bool {
	return m.Ready() && m.Run.Status != machine.RunPending && m.Run.Message == ""
}

// Spent reports whether the machine's run has ended well, and will not start again.
func (m *Machine) Spent() bool {
	return m.Run.Final && m.Run.Status == machine.RunExited
}

// Up returns since when the machine has been serving with its run up, if it is.
func (m *Machine) Up() (since time.Time, up bool) {
	if m.Run.Status == "" {
		return m.Agent.Since, m.Serving()
	}
	return m.RunSince, m.Serving() && m.Run.Status == machine.RunRunning
}

// Trouble returns what is wrong with a machine that has failed or is down, or with its run.
func (m *Machine) Trouble() string {
	switch {
	case m.Instance.Status == instance.Failed || m.Instance.Status == instance.Missing:
		return m.Instance.Message
	case m.Agent.Status == machine.AgentFailed:
		return m.Agent.Message
	case m.Agent.Status == machine.AgentDown:
		return "its agent is down"
	}
	return m.Run.Message
}

// Environment returns the variables of a machine's scripts, but for the credentials and
// those that only its host knows.
func (m *Machine) Environment(model string, r work.Recipe) map[string]string {
	env := map[string]string{"CROFT_MODEL": model, "CROFT_MACHINE": string(m.ID), "CROFT_NAME": m.Name}
	if m.Pool != "" {
		env["CROFT_POOL"], env["CROFT_INDEX"] = m.Pool, strconv.Itoa(m.Place.Index)
	}
	maps.Copy(env, r.Env)
	return env
}
