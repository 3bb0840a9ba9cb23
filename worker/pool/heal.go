package pool

import (
	"math"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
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

// heal dismisses the machines that are spent or have been broken for too long, and
// returns the others. What befalls an outdated one says nothing about its replacement.
func (p *planner) heal(machines []*inventory.Machine, wanted int, setback *inventory.Setback, l *lull, outdated func(*inventory.Machine) bool) []*inventory.Machine {
	if p.Paused {
		return machines
	}
	down := 0
	for _, m := range machines {
		if m.Down() {
			down++
		}
	}
	paused, before := p.Pool.TooManyDown(down, wanted), *setback
	if l.on && !paused {
		l.ended = p.Now
	}
	l.on = paused
	return slices.DeleteFunc(machines, func(m *inventory.Machine) bool {
		at, broken := p.healsAt(m, l)
		switch {
		case succeeded(m):
			p.dismiss("its run has ended", m)
			if !outdated(m) {
				*setback = inventory.Setback{}
			}
		case m.Run.Final, broken && (!paused || m.Instance.Status == instance.Missing) && p.reached(at):
			p.dismiss(m.Trouble(), m)
			if !outdated(m) && before.Since(m) {
				*setback = inventory.Setback{Failures: before.Failures + 1, Last: p.Now, Cause: "machine " + string(m.ID) + ": " + m.Trouble()}
			}
		default:
			return false
		}
		return true
	})
}

// healsAt returns when a machine that is broken is to be replaced.
func (p *planner) healsAt(m *inventory.Machine, l *lull) (at time.Time, broken bool) {
	at, broken = p.Pool.HealsAt(m, p.awake)
	if !m.Down() {
		return at, broken
	}
	// When a network comes back, agents do one by one. The last must not pay for the whole outage.
	back := l.ended
	if host := p.hosts[m.ID.Host()]; host != nil && host.Agent.Since.After(back) {
		back = host.Agent.Since
	}
	if grace := back.Add(min(returnGrace, p.Pool.HealAfter)); grace.After(at) {
		at = grace
	}
	return at, broken
}

// allowance returns how many machines a setback lets a pool add now.
func (p *planner) allowance(setback *inventory.Setback, current []*inventory.Machine) int {
	if setback.Failures == 0 {
		return math.MaxInt
	}
	probes := slices.DeleteFunc(slices.Clone(current), func(m *inventory.Machine) bool { return !setback.Since(m) })
	forgiven := func(m *inventory.Machine) bool {
		since, up := m.Up()
		return up && p.proven(m, since.Add(forgiveAfter))
	}
	if slices.ContainsFunc(probes, forgiven) {
		*setback = inventory.Setback{}
	}
	switch {
	case !p.reached(setback.Until()):
		return 0
	case !setback.Wary() || slices.ContainsFunc(probes, p.trusted):
		return math.MaxInt
	}
	return max(0, 1-len(probes))
}
