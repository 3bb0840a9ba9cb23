package keeper

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/presence"
	"github.com/croftworks/croft/core/provision"
)

const (
	// leftGrace is how long an agent that hung up has to come back, as it does
	// when it restarts.
	leftGrace = 5 * time.Second

	// awakeGrace is how long agents have to find a controller that has started.
	// It is well above the longest wait between their tries.
	awakeGrace = 30 * time.Second
)

// A deadline is what happens to a machine, and when, if nothing changes.
type deadline struct {
	kind provision.LapseKind
	at   time.Time
}

// nextDeadline returns the earliest of a machine's deadlines. None counts time
// from before the controller started.
func nextDeadline(m *inventory.Machine, agent, host presence.Status, c config.Config) deadline {
	var all []deadline
	add := func(kind provision.LapseKind, at time.Time) { all = append(all, deadline{kind, at}) }
	connected := agent.Connected && m.Agent.Joined
	booted := latest(m.Instance.Since, agent.Awake).Add(c.AgentStartTimeout)

	switch {
	case m.Life == machine.Dead && m.ID.Host() != "" && !host.Connected && m.Removal.Force:
		add(provision.HostGone, m.Removal.Since)
	case m.Life == machine.Dead && m.ID.Host() != "" && !host.Connected:
		add(provision.HostGone, latest(m.Removal.Since, host.Left, host.Awake).Add(c.AgentStopTimeout))
	case m.Life == machine.Dying && !connected:
		add(provision.StopLate, latest(m.Removal.Since, agent.Left, agent.Awake).Add(c.AgentStopTimeout))
	}
	if m.Life != machine.Dead && (m.Agent.Status == machine.AgentStarted || m.Agent.SettingUp()) && !connected {
		// Word of its connection to another controller may come after its own.
		add(provision.AgentGone, latest(absentFrom(agent), m.Agent.Since.Add(leftGrace)))
	}

	hasInstance := m.Instance.Status == instance.Running || m.Instance.Status == instance.PoweredOff
	switch {
	case m.Life != machine.Alive:
	case hasInstance && !connected && m.Instance.Absences >= inventory.AbsencesForMissing && m.Instance.Listed:
		add(provision.InstanceGone, absentFrom(agent))
	case hasInstance && !connected && m.Instance.Absences >= inventory.AbsencesForMissing:
		// No list has shown it yet, and that may only be lag.
		add(provision.InstanceGone, latest(booted, absentFrom(agent)))
	case m.Instance.Status == instance.Allocating && m.Agent.Joined && !connected:
		add(provision.InstanceUnlisted, latest(m.Agent.Since, agent.Left, agent.Awake).Add(max(c.AgentStartTimeout, leftGrace)))
	}
	if m.Life == machine.Alive && hasInstance && m.Agent.Status == machine.AgentPending && !m.Agent.SettingUp() {
		add(provision.AgentLate, booted)
	}

	if len(all) == 0 {
		return deadline{}
	}
	return slices.MinFunc(all, func(a, b deadline) int { return a.at.Compare(b.at) })
}

// absentFrom returns from when an agent that is not connected counts as away. While
// many are returning, it may only be waiting for its turn.
func absentFrom(agent presence.Status) time.Time {
	turn := agent.Rush.Add(awakeGrace)
	if agent.Left.IsZero() {
		return latest(agent.Awake.Add(awakeGrace), turn)
	}
	return latest(agent.Left.Add(leftGrace), turn)
}

func latest(times ...time.Time) time.Time {
	return slices.MaxFunc(times, time.Time.Compare)
}
