package inventory

import (
	"maps"
	"strconv"
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Membership is what a pool noted about a machine when it made the machine. It never changes.
type Membership struct {
	// Definition is the definition that the machine was made from.
	Definition Definition

	// Generation is the pool's Generation at the time.
	Generation int64

	// Index is the lowest number that was free among the pool's machines, or among its containers.
	// Scripts get it as CROFT_INDEX.
	Index int

	// PoolSize is how many machines the pool wanted. For a container, it is how many containers
	// the pool wanted on each host.
	PoolSize int
}

// Run is what is recorded of the machine's run script.
type Run struct {
	// Status is empty for a machine without a run script.
	Status   machine.RunStatus
	Restarts int

	// Message says how the script last failed. It is cleared once the script has stayed up, or has
	// ended well.
	Message string

	// Final is set once the script has ended and will not start again.
	Final bool
}

// CutShortPrefix begins the message of a report from a drain that has ended a job.
const CutShortPrefix = "it was still busy at busy-timeout; "

// Report is all that an agent says about its machine.
type Report struct {
	Version string
	Level   AgentLevel

	// Status is pending while the setup script runs, and error if that has failed.
	Status  machine.AgentStatus
	Message string

	Run     Run
	Busy    bool
	WasBusy bool
	InUse   bool
}

// Report returns the agent's report as the record has it.
func (m *Machine) Report() Report {
	return Report{
		Version: m.Agent.Version,
		Level:   m.Agent.Level,
		Status:  m.Agent.Status,
		Message: m.Agent.Message,
		Run:     m.Run,
		Busy:    m.Busy,
		WasBusy: m.WasBusy,
		InUse:   m.InUse,
	}
}

// hasRun reports whether the machine has a run script.
func (m *Machine) hasRun() bool {
	return m.Run.Status != ""
}

// Serving reports whether the machine is ready, and its run, if it has one, has begun and is not
// failing.
func (m *Machine) Serving() bool {
	return m.Ready() && m.Run.Status != machine.RunPending && m.Run.Message == ""
}

// Up reports whether the machine is serving, and its run, if it has one, is running right now.
// It also returns since when.
func (m *Machine) Up() (since time.Time, up bool) {
	if !m.hasRun() {
		return m.Agent.Since, m.Serving()
	}
	return m.RunSince, m.Serving() && m.Run.Status == machine.RunRunning
}

// HasFinishedRun reports whether the machine's run has exited with 0, and will not start again.
func (m *Machine) HasFinishedRun() bool {
	return m.Run.Final && m.Run.Status == machine.RunExited
}

// Environment returns the variables for the machine's scripts. The agent adds the credentials, and
// the paths that only it knows.
func (m *Machine) Environment(modelName string, recipe work.Recipe) map[string]string {
	env := map[string]string{
		"CROFT_MODEL":   modelName,
		"CROFT_MACHINE": string(m.ID),
		"CROFT_NAME":    m.Name,
	}
	if m.Pool != "" {
		env["CROFT_POOL"] = m.Pool
		env["CROFT_INDEX"] = strconv.Itoa(m.Membership.Index)
	}
	maps.Copy(env, recipe.Env)
	return env
}
