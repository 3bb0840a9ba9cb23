package agentmonitor

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/presence"
)

const (
	// leftGrace is how long an agent that hung up has to come back, as it does
	// when it restarts.
	leftGrace = 5 * time.Second

	// awakeGrace is how long agents have to find a controller that has started.
	// It is well above the longest wait between their tries.
	awakeGrace = 30 * time.Second

	// tallyInterval is the most of a connected machine's busy-timeout that a restart can forget.
	tallyInterval = time.Minute
)

// A deadline is what happens to a machine, and when, if nothing changes.
type deadline struct {
	kind provision.DeadlineKind
	at   time.Time
}

// nextDeadline returns the earliest of a machine's deadlines. None counts time
// from before the controller last started or woke.
func nextDeadline(m *inventory.Machine, agent, host presence.Status, c config.Config) deadline {
	var all []deadline
	add := func(kind provision.DeadlineKind, at time.Time) { all = append(all, deadline{kind: kind, at: at}) }
	connected := agent.Connected && m.Agent.Joined
	booted := instant.Latest(m.Instance.Since, agent.Awake).Add(c.AgentStartTimeout)

	switch {
	case m.Life == machine.Dead && m.ID.Host() != "" && !host.Connected && m.Removal.Force:
		add(provision.HostGone, m.Removal.Since)
	case m.Life == machine.Dead && m.ID.Host() != "" && !host.Connected:
		add(provision.HostGone, instant.Latest(m.Removal.Since, host.Left, host.Awake).Add(c.AgentStopTimeout))
	case (m.Life == machine.Dying || (m.Life == machine.Alive && m.Removal.WrittenOff)) && !connected:
		add(provision.StopLate, nextReview(m, agent, c))
	case m.Life == machine.Dying:
		noted := m.Removal.Since
		if review := m.Removal.Review; review != nil {
			noted = review.At
		}
		add(provision.StillBusy, instant.Latest(noted, agent.Awake).Add(tallyInterval))
	}
	if m.Life != machine.Dead && (m.Agent.Status == machine.AgentStarted || m.Agent.SettingUp()) && !connected {
		// Word of its connection to another controller may come after its own.
		add(provision.AgentGone, instant.Latest(absentFrom(agent), m.Agent.Since.Add(leftGrace)))
	}

	hasInstance := m.Instance.Status == instance.Running || m.Instance.Status == instance.PoweredOff
	// The agent is marked down first, which begins the count of absences anew.
	wasHeard := m.Agent.Status == machine.AgentStarted || m.Agent.SettingUp()
	absent := hasInstance && !connected && !wasHeard && m.Instance.Absences >= inventory.AbsencesForMissing
	switch {
	case m.Life == machine.Dead:
	case absent && m.Instance.Listed:
		add(provision.InstanceGone, absentFrom(agent))
	case absent:
		// No list has shown it yet, and that may only be lag.
		add(provision.InstanceGone, instant.Latest(booted, absentFrom(agent)))
	case m.Life == machine.Alive && m.Instance.Status == instance.Allocating && m.Agent.Joined && !connected:
		add(provision.InstanceUnlisted, instant.Latest(m.Agent.Since, agent.Left, agent.Awake).Add(max(c.AgentStartTimeout, leftGrace)))
	}
	if m.Life == machine.Alive && hasInstance && m.Agent.Status == machine.AgentPending && !m.Agent.SettingUp() {
		add(provision.AgentLate, booted)
	}

	if len(all) == 0 {
		return deadline{}
	}
	return slices.MinFunc(all, func(a, b deadline) int { return a.at.Compare(b.at) })
}

// nextReview returns when the removal of a machine is judged without word from its agent.
func nextReview(m *inventory.Machine, agent presence.Status, c config.Config) time.Time {
	at := instant.Latest(m.Removal.Since, agent.Left, agent.Awake).Add(c.AgentStopTimeout)
	if m.Off() || m.Instance.Status == instance.Missing {
		// No agent is to be expected from there, beyond the time that it takes to reconnect.
		at = absentFrom(agent)
	}
	if review := m.Removal.Review; review != nil {
		return instant.Latest(at, review.Next)
	}
	return at
}

// absentFrom returns from when an agent that is not connected counts as away. While
// many are returning, it may only be waiting for its turn.
func absentFrom(agent presence.Status) time.Time {
	turn := agent.Rush.Add(awakeGrace)
	if agent.Left.IsZero() {
		return instant.Latest(agent.Awake.Add(awakeGrace), turn)
	}
	return instant.Latest(agent.Left.Add(leftGrace), turn)
}
