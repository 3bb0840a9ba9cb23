package agentmonitor

import (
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
	// reconnectGrace is how long an agent that hung up has to come back, as it does when it
	// restarts.
	reconnectGrace = 5 * time.Second

	// startupGrace is how long agents have to find a controller that has started or woken. It is
	// well above the longest wait between their tries.
	startupGrace = 30 * time.Second

	// waitStoreInterval is how often it is stored how long a removal has waited for a connected
	// agent. So it is the most of a busy-timeout that a restart of the controller can forget.
	waitStoreInterval = time.Minute
)

// A deadline is what happens to a machine, and when, if nothing changes. The zero value is no
// deadline.
type deadline struct {
	kind provision.DeadlineKind
	at   time.Time
}

// facts are all that a machine's deadlines depend on.
type facts struct {
	machine *inventory.Machine
	config  config.Config

	// agent is the connection of the machine's own agent. For a container, host is the connection
	// of its host's agent.
	agent, host presence.Status
}

// nextDeadline returns the earliest of a machine's deadlines. It is pure. No deadline counts time
// from before the controller last started or woke, since no agent could be heard then.
func (f facts) nextDeadline() deadline {
	if f.machine.Life == machine.Dead {
		return f.hostDeadline()
	}

	var next deadline
	for _, d := range []deadline{f.removalDeadline(), f.downDeadline(), f.instanceDeadline(), f.joinDeadline(), f.drainDeadline()} {
		if d.kind == provision.NoDeadline {
			continue
		}
		if next.kind == provision.NoDeadline || d.at.Before(next.at) {
			next = d
		}
	}
	return next
}

// hostDeadline is for a dead container. Only its host's agent can destroy it, so it is given up
// if that agent stays away.
func (f facts) hostDeadline() deadline {
	m := f.machine
	if m.ID.Host() == "" || f.host.Connected {
		return deadline{}
	}
	if m.Removal.Force {
		return deadline{kind: provision.HostGone, at: m.Removal.Since}
	}
	waitingSince := instant.Latest(m.Removal.Since, f.host.Left, f.host.Awake)
	return deadline{kind: provision.HostGone, at: waitingSince.Add(f.config.AgentStopTimeout)}
}

// removalDeadline is for a machine that is being removed, or that its pool has written off.
func (f facts) removalDeadline() deadline {
	m := f.machine
	dying := m.Life == machine.Dying

	switch {
	case !f.connected() && (dying || m.Removal.WrittenOff):
		return deadline{kind: provision.StopLate, at: f.nextReview()}
	case dying:
		lastStored := m.Removal.Since
		if m.Removal.Review != nil {
			lastStored = m.Removal.Review.At
		}
		return deadline{kind: provision.StillBusy, at: instant.Latest(lastStored, f.agent.Awake).Add(waitStoreInterval)}
	}
	return deadline{}
}

// nextReview returns when the removal of a machine is judged without word from its agent.
func (f facts) nextReview() time.Time {
	m := f.machine
	silentSince := instant.Latest(m.Removal.Since, f.agent.Left, f.agent.Awake)
	at := silentSince.Add(f.config.AgentStopTimeout)

	if m.Off() || m.Instance.Status == instance.Missing {
		// No agent is to be expected from such an instance, beyond the time to reconnect.
		at = f.awayFrom()
	}
	if m.Removal.Review != nil {
		return instant.Latest(at, m.Removal.Review.Next)
	}
	return at
}

// drainDeadline is for a machine that is to be halted once its agent has ended its work.
func (f facts) drainDeadline() deadline {
	power := f.machine.Power
	switch {
	case !power.IsDraining():
		return deadline{}
	case f.connected():
		return deadline{kind: provision.DrainLate, at: instant.Latest(power.DrainUntil, f.agent.Awake.Add(startupGrace))}
	default:
		return deadline{kind: provision.DrainLate, at: f.awayFrom()}
	}
}

// downDeadline is for an agent that is active by its record, and is not connected.
func (f facts) downDeadline() deadline {
	if f.connected() || !f.machine.Agent.Active() {
		return deadline{}
	}
	// An agent's report to another controller may arrive here before word of its connection does.
	afterLastReport := f.machine.Agent.Since.Add(reconnectGrace)
	return deadline{kind: provision.AgentGone, at: instant.Latest(f.awayFrom(), afterLastReport)}
}

// instanceDeadline is for an instance that neither the cloud nor an agent shows to exist.
func (f facts) instanceDeadline() deadline {
	if f.connected() {
		return deadline{}
	}
	m := f.machine

	// An active agent is marked down first, and that begins the count of absences anew.
	absent := f.hasInstance() && !m.Agent.Active() && m.Instance.Absences >= inventory.AbsencesForMissing
	neverNamed := m.Life == machine.Alive && m.Instance.Status == instance.Allocating && m.Agent.Joined

	switch {
	case absent && m.Instance.Listed:
		return deadline{kind: provision.InstanceGone, at: f.awayFrom()}
	case absent:
		// No list has shown the instance yet, and that may only be lag.
		return deadline{kind: provision.InstanceGone, at: instant.Latest(f.joinBy(), f.awayFrom())}
	case neverNamed:
		silentSince := instant.Latest(m.Agent.Since, f.agent.Left, f.agent.Awake)
		patience := max(f.config.AgentStartTimeout, reconnectGrace)
		return deadline{kind: provision.InstanceUnlisted, at: silentSince.Add(patience)}
	}
	return deadline{}
}

// joinDeadline is for an instance whose agent has not yet reported.
func (f facts) joinDeadline() deadline {
	m := f.machine
	unheard := m.Agent.Status == machine.AgentPending && !m.Agent.SettingUp()
	if m.Life == machine.Alive && f.hasInstance() && unheard && !m.IsStopped() {
		return deadline{kind: provision.AgentLate, at: f.joinBy()}
	}
	return deadline{}
}

// connected reports whether the agent of the machine's current instance is connected.
func (f facts) connected() bool {
	return f.agent.Connected && f.machine.Agent.Joined
}

// hasInstance reports whether the machine's instance exists, by its record.
func (f facts) hasInstance() bool {
	status := f.machine.Instance.Status
	return status == instance.Running || status == instance.PoweredOff
}

// joinBy returns when the agent-start-timeout of the machine's instance ends.
func (f facts) joinBy() time.Time {
	return instant.Latest(f.machine.Instance.Since, f.agent.Awake).Add(f.config.AgentStartTimeout)
}

// awayFrom returns from when an agent that is not connected counts as away.
func (f facts) awayFrom() time.Time {
	graceEnds := f.agent.Left.Add(reconnectGrace)
	if f.agent.Left.IsZero() {
		// The agent has not been connected since the controller started or woke.
		graceEnds = f.agent.Awake.Add(startupGrace)
	}

	// While many agents are returning at once, this agent may only be waiting for its turn.
	return instant.Latest(graceEnds, f.agent.Rush.Add(startupGrace))
}
