package pool

import (
	"math"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
)

// forgiveAfter is how long a new machine must stay up to end a setback.
const forgiveAfter = 5 * time.Minute

// A lull is a time in which too many were down for any to be healed.
type lull struct {
	on    bool
	ended time.Time
}

// returnGrace is well above the longest wait between an agent's tries to connect.
const returnGrace = 30 * time.Second

// heal deals with the machines that are spent or broken, and returns those that the pool
// still counts on. What befalls an outdated one says nothing about its replacement.
func (p *planner) heal(machines []*inventory.Machine, wanted int, setback *inventory.FailureStreak, l *lull, outdated func(*inventory.Machine) bool) []*inventory.Machine {
	if p.Paused {
		// After a restore, agents can only be expected once the model is resumed.
		l.on = true
		return machines
	}
	down := 0
	for _, m := range machines {
		if m.Down() {
			down++
		}
	}
	tooManyDown := p.Pool.TooManyDown(down, wanted)
	if l.on && !tooManyDown {
		l.ended = p.Now
	}
	l.on = tooManyDown

	before := *setback
	return slices.DeleteFunc(machines, func(m *inventory.Machine) bool {
		outcome, cause := p.treat(m, l)
		switch {
		case outcome == stays || outdated(m):
		case outcome == didItsJob:
			*setback = inventory.FailureStreak{}
		case before.Since(m):
			*setback = inventory.FailureStreak{
				Failures: before.Failures + 1,
				Last:     p.Now,
				Cause:    "machine " + string(m.ID) + ": " + cause,
				Mild:     outcome == endedEarly,
			}
		}
		return outcome != stays
	})
}

// An outcome is what healing makes of one machine.
type outcome int

const (
	stays outcome = iota
	didItsJob
	endedEarly
	failed
)

// treat dismisses, writes off or boots a machine, if it needs that now.
func (p *planner) treat(m *inventory.Machine, l *lull) (_ outcome, cause string) {
	switch {
	case p.Pool.EndedEarly(m):
		cause = "its run exited with 0 within min-ready, and never made its busy file"
		p.dismiss(cause, m)
		return endedEarly, cause
	case m.Spent():
		p.dismiss("its run has ended", m)
		return didItsJob, ""
	case m.Run.Final:
		p.dismiss(m.Trouble(), m)
		return failed, m.Trouble()
	case p.Pool.HealAfter == option.Never:
		return stays, ""
	case m.Instance.Status == instance.Missing:
		p.step.WriteOff = append(p.step.WriteOff, inventory.PoolRemoval{Machine: m.ID, Reason: m.Trouble()})
		return failed, m.Trouble()
	case m.Off() && m.Down() && p.Pool.UsedOnce(m):
		cause = "its instance is powered off, and its run cannot start again"
		p.dismiss(cause, m)
		return failed, cause
	case m.Off() && !m.Failed() && m.Instance.Booted.IsZero():
		p.step.Boot = append(p.step.Boot, m.ID)
		return stays, ""
	}

	at, broken := p.healsAt(m, l)
	if !broken || l.on || !p.reached(at) {
		return stays, ""
	}
	if m.Down() && (m.Instance.Wake || slices.Contains(p.Sweeping, m.Owner())) {
		// The cloud is about to boot it, or to say whether it is only off. A sweep's end wakes nobody.
		p.reached(p.Now.Add(time.Second))
		return stays, ""
	}
	p.dismiss(m.Trouble(), m)
	return failed, m.Trouble()
}

// healsAt returns when a machine that is broken is to be replaced.
func (p *planner) healsAt(m *inventory.Machine, l *lull) (at time.Time, broken bool) {
	at, broken = p.Pool.HealsAt(m, p.awake)
	if !m.Down() {
		return at, broken
	}
	if booted := m.Instance.Booted; !booted.IsZero() && m.Instance.Status == instance.Running {
		// It has as long to come back from a boot as it had to join.
		at = instant.Latest(at, instant.Latest(booted, p.awake).Add(p.Config.AgentStartTimeout))
	}
	// When a network comes back, agents do one by one. The last must not pay for the whole outage.
	back := l.ended
	if host := p.hosts[m.ID.Host()]; host != nil {
		back = instant.Latest(back, host.Agent.Since)
	}
	return instant.Latest(at, back.Add(min(returnGrace, p.Pool.HealAfter))), broken
}

// allowance returns how many machines a setback lets a pool add now.
func (p *planner) allowance(setback *inventory.FailureStreak, current []*inventory.Machine) int {
	if setback.Failures == 0 {
		return math.MaxInt
	}
	probes := slices.DeleteFunc(slices.Clone(current), func(m *inventory.Machine) bool { return !setback.Since(m) })
	forgiven := func(m *inventory.Machine) bool {
		since, up := m.Up()
		return up && p.proven(m, since.Add(forgiveAfter))
	}
	if slices.ContainsFunc(probes, forgiven) {
		*setback = inventory.FailureStreak{}
	}
	switch {
	case !p.reached(setback.Until()):
		return 0
	case !setback.Wary() || slices.ContainsFunc(probes, p.trusted):
		return math.MaxInt
	}
	return max(0, 1-len(probes))
}
