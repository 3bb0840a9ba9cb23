package inventory

import (
	"time"

	"github.com/croftworks/croft/core/machine"
)

// Agent is what is recorded of the machine's agent.
type Agent struct {
	Status machine.AgentStatus

	// Message says what the agent is doing, or why it has failed.
	Message string

	// Since is when the agent got its status.
	Since   time.Time
	Version string
	Level   AgentLevel

	// Joined is set while an agent holds a credential for the machine's current token.
	Joined bool

	// Upgrade is empty unless an upgrade of the agent is pending or has failed.
	Upgrade machine.UpgradeStatus

	// UpgradeError says why the upgrade has failed.
	UpgradeError string
}

// SettingUp reports whether the agent has joined, and is not done with the machine's setup.
// An agent that is setting up says so in its message.
func (a Agent) SettingUp() bool {
	return a.Status == machine.AgentPending && a.Joined && a.Message != ""
}

// Active reports whether the record has the agent at work: setting up, or started. Whether the
// agent is connected at this moment is not on record.
func (a Agent) Active() bool {
	return a.Status == machine.AgentStarted || a.SettingUp()
}

// AgentLevel says what an agent understands. An agent ignores what it does not know, so the controller asks
// nothing of one whose level is too low.
type AgentLevel int

const (
	// LevelSessions is an agent that runs commands as other users, serves SSH, and stops containers.
	LevelSessions AgentLevel = 1

	// CurrentAgentLevel is the level of this program.
	CurrentAgentLevel = LevelSessions
)
