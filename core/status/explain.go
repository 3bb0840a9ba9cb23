// Package status says in words what a model, a pool or a machine waits for.
//
// These messages are worked out when they are read, so a pause or a new retry
// delay rewrites no row. The package is not offered to other programs.
package status

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
)

// Summary is all that status shows of a model, but for its machines.
type Summary struct {
	Model inventory.Model
	Pools []inventory.Pool

	// Credential names that of the model's cloud.
	Credential string

	// Absent is the only controller that could run the model, if that does not run.
	Absent peer.Name

	Strays, Kept int

	// KeptStacks counts the stacks that no machine holds, in a model that is being removed.
	KeptStacks int

	// Alone is set if the controller has no other model.
	Alone bool

	// Full is set while max-instances leaves no room.
	Full bool

	// Abandoned has, for each pool, the attempts that were given up and may be costing money.
	Abandoned map[string]inventory.AbandonedAttempts

	// SweepError says why the latest listing of the cloud failed.
	SweepError string
}

// flag ends a command that a message suggests. Ids repeat between models, so
// without it the command could act on another.
func (s Summary) flag() string {
	if s.Alone {
		return ""
	}
	return " -m " + s.Model.Name
}

// Member is a machine, and whether its agent is connected.
type Member struct {
	inventory.Machine
	Connected bool
}

// Working reports whether the machine is fit for work right now.
func (m *Member) Working() bool {
	return m.Connected && m.Ready()
}

// Message says what holds the model up, if anything does.
func (s Summary) Message() string {
	m := s.Model
	switch {
	case s.Absent != "":
		return fmt.Sprintf("its cloud is on the host of controller %s, which is not running; start it, or give it up with: croft controller remove %[1]s", s.Absent)
	case m.Suspension != "" && s.Credential != "":
		return fmt.Sprintf("the cloud refuses the credential: %s; replace it with: croft credential set %s", m.Suspension, s.Credential)
	case m.Suspension != "":
		return fmt.Sprintf("the cloud refuses access: %s; give it a credential with: croft cloud set %s --credential NAME", m.Suspension, m.Cloud)
	case m.Life == machine.Dying && s.SweepError != "":
		return fmt.Sprintf("its removal needs a list of the cloud: %s; end it with: croft model remove --force %s", s.SweepError, m.Name)
	case m.Life == machine.Dying && s.KeptStacks > 0:
		return fmt.Sprintf("its removal would lose the state of %s; destroy each with: croft harvest destroy -m %s STACK; "+
			"or give it up with: croft stack remove --force -m %[2]s STACK", text.Count(s.KeptStacks, "kept stack"), m.Name)
	case m.Life == machine.Dying && !m.Restored:
		return "it is being removed"
	case m.Restored:
		return "it was restored from a backup, and changes nothing in its cloud; once the original has stopped: croft model resume" + s.flag()
	case m.Paused:
		return "nothing starts, and nothing is removed unless by hand; go on with: croft model resume" + s.flag()
	case s.SweepError != "":
		return "cannot list the cloud's instances: " + s.SweepError
	}
	return ""
}

// ExplainsLike reports whether both summaries explain any machine in the same words.
func (s Summary) ExplainsLike(other Summary) bool {
	a, b := s.Model, other.Model
	return a.Paused == b.Paused && a.Suspension == b.Suspension && maps.Equal(a.Values, b.Values) &&
		s.Full == other.Full && s.SweepError == other.SweepError
}

// Explain returns the messages of a machine's instance and of its agent. Host is
// the machine that a container is on, and nil for any other.
func (s Summary) Explain(m, host *Member, now time.Time) (instanceMessage, agentMessage string) {
	return s.explainInstance(m, host, now), s.explainAgent(m)
}

func (s Summary) explainInstance(m, host *Member, now time.Time) string {
	cause := m.Instance.Message
	brakes := safeguard.Brakes{Paused: s.Model.Paused, Restored: s.Model.Restored}
	why, held := brakes.Hold(!m.Removal.Unasked)
	switch {
	case held && m.Instance.ID != "" && (m.Life == machine.Dead || m.Removal.Replace):
		return fmt.Sprintf("the instance stays while %s; go on with: croft model resume%s", why, s.flag())
	case m.Stack != "" && m.Instance.Status == instance.Pending:
		return fmt.Sprintf("waiting for stack %s to be applied", m.Stack)
	case m.Stack != "" && m.Instance.Status == instance.Failed:
		return fmt.Sprintf("%s; mend the cause, and then: croft stack apply %s%s", cause, m.Stack, s.flag())
	case m.Instance.Status == instance.Destroying && cause != "":
		return fmt.Sprintf("cannot destroy the instance: %s; trying again, or end it with: croft machine remove --force %s%s", cause, m.ID, s.flag())
	case m.Life == machine.Dead && host != nil && !host.Connected:
		return fmt.Sprintf("waiting for the agent of host %s, for at most agent-stop-timeout", host.ID)
	case m.Removal.Replace && host != nil && !host.Connected:
		return fmt.Sprintf("waiting for the agent of host %s to destroy the instance; or give it up with: croft machine remove %s%s", host.ID, m.ID, s.flag())
	case m.Life == machine.Dead && m.Uncertain():
		return "checking whether its last try made an instance"
	case m.Instance.Status == instance.Destroying:
		return "destroying the instance"
	case m.Life != machine.Alive:
		return ""
	case m.Removal.WrittenOff && m.Removal.Review != nil:
		return fmt.Sprintf("%s, so its pool has replaced it; %s; or end it with: croft machine remove --force %s%s",
			cause, m.Removal.Review.Reason, m.ID, s.flag())
	}
	switch m.Instance.Status {
	case instance.Failed:
		return fmt.Sprintf("cannot start instance after %s: %s; try again with: croft machine retry %s%s",
			text.Count(max(1, m.Tries.Failed), "try"), cause, m.ID, s.flag())
	case instance.Missing:
		if m.Busy {
			cause += ", but it was last seen busy, and its job may be going on"
		}
		return fmt.Sprintf("%s; start another with: croft machine retry %s%s", cause, m.ID, s.flag())
	case instance.PoweredOff:
		if m.Failed() {
			return fmt.Sprintf("the instance is powered off, and its agent never joined; replace it with: croft machine retry %s%s", m.ID, s.flag())
		}
		if m.Instance.Wake && !s.Model.Paused {
			return "the instance is powered off, and is being booted"
		}
		return fmt.Sprintf("%s; power it on in its cloud or, for oci, lxd and process, with: croft machine retry %s%s", cmp.Or(cause, "the instance is powered off"), m.ID, s.flag())
	case instance.Pending, instance.Allocating:
		return s.explainStart(m, host, now)
	default:
		return cause
	}
}

func (s Summary) explainStart(m, host *Member, now time.Time) string {
	cause, c := m.Instance.Message, s.Model.Config
	try := fmt.Sprintf("try %d of %d", m.Tries.Failed+1, max(m.Tries.Failed, c.RetryCount)+1)
	next := m.Tries.Last.Add(c.RetryDelay)
	idle := m.Attempt.Token == "" || cause != ""
	switch {
	case m.Instance.Progress != "" && (host == nil || host.Connected):
		return m.Instance.Progress + "; " + try
	case m.Agent.Joined:
		return "its agent has joined; waiting for the cloud to name the instance"
	case idle && s.Model.Paused:
		return "the model is paused; go on with: croft model resume" + s.flag()
	case idle && host == nil && s.Model.Suspension != "":
		return "the model is suspended until the cloud takes its credential"
	case host != nil && !host.Connected:
		return fmt.Sprintf("waiting for the agent of host %s", host.ID)
	case m.Tries.Failed > 0 && now.Before(next):
		return fmt.Sprintf("%s; %s is at %s", cause, try, formatTime(next))
	case m.Attempt.Token == "" && host == nil && s.Full:
		return fmt.Sprintf("the model is at max-instances (%d), which also counts kept instances and starts whose outcome is unknown; "+
			"raise it with: croft model config max-instances=N%s", c.MaxInstances, s.flag())
	case m.Uncertain() && host == nil && s.SweepError != "" && cause != "":
		return fmt.Sprintf("%s; %s needs a list of the cloud: %s", cause, try, s.SweepError)
	case cause != "":
		return fmt.Sprintf("%s; %s is under way", cause, try)
	case m.Attempt.Token == "":
		return "waiting for a free worker"
	}
	return "starting the instance, " + try
}

func (s Summary) explainAgent(m *Member) string {
	const force = "or end it with: croft machine remove --force "
	switch {
	case m.Life == machine.Dying && s.Model.Restored:
		return "it stays until the model is resumed"
	case m.Life == machine.Dying && m.Connected && m.Busy:
		return "it is busy, and may stay so for busy-timeout; " + force + string(m.ID) + s.flag()
	case m.Life == machine.Dying && m.Connected:
		return cmp.Or(m.Agent.Message, "waiting for the agent to remove any containers and stop")
	case m.Life == machine.Dying && m.Removal.Review != nil && m.Removal.Review.Reason != "":
		return "the agent is not connected; " + m.Removal.Review.Reason + "; " + force + string(m.ID) + s.flag()
	case m.Life == machine.Dying && m.Busy:
		return "the agent is not connected; it was last seen busy, and may stay for busy-timeout; " + force + string(m.ID) + s.flag()
	case m.Life == machine.Dying:
		return "waiting for the agent, which is not connected, for at most agent-stop-timeout; " + force + string(m.ID) + s.flag()
	case m.Life == machine.Dead:
		return ""
	case m.Stack != "" && (m.Agent.Status == machine.AgentFailed || m.Agent.Status == machine.AgentDown):
		return fmt.Sprintf("%s; replace it with: croft stack apply %s --replace ADDRESS%s",
			cmp.Or(m.Agent.Message, "the agent is not connected"), m.Stack, s.flag())
	case m.Enlisted && m.Agent.Status == machine.AgentFailed:
		return fmt.Sprintf("%s; its log is on the host, or give it up with: croft machine remove %s%s", m.Agent.Message, m.ID, s.flag())
	case m.Agent.Status == machine.AgentFailed:
		return fmt.Sprintf("%s; try again with: croft machine retry %s%s", m.Agent.Message, m.ID, s.flag())
	case m.Agent.Status == machine.AgentDown:
		return fmt.Sprintf("the agent is not connected; if it is gone for good: croft machine remove %s%s", m.ID, s.flag())
	case m.Agent.Status == machine.AgentStarted && !m.Connected:
		return "waiting for the agent to reconnect"
	case m.Agent.Status == machine.AgentPending && m.Instance.Status == instance.Running:
		return cmp.Or(m.Agent.Message, "waiting for the agent to join, for at most agent-start-timeout")
	case m.Agent.Upgrade == machine.UpgradePending:
		return "its agent is being upgraded"
	case m.Agent.Upgrade == machine.UpgradeFailed:
		return strings.TrimPrefix(fmt.Sprintf("%s; its agent was not upgraded: %s; try again with: croft machine upgrade %s%s",
			m.Run.Message, m.Agent.UpgradeError, m.ID, s.flag()), "; ")
	}
	return cmp.Or(m.Agent.Message, m.Run.Message)
}
