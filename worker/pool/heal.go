package pool

import (
	"math"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// forgiveAfter is how long a new machine must stay up to end a setback.
const forgiveAfter = 5 * time.Minute

// heal dismisses the machines that are spent or have been broken for too long, and
// returns the others. What befalls an outdated one says nothing about its replacement.
func (p *planner) heal(machines []*machine.Machine, wanted int, setback *model.Setback, outdated func(*machine.Machine) bool) []*machine.Machine {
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
	return slices.DeleteFunc(machines, func(m *machine.Machine) bool {
		at, broken := p.Pool.HealsAt(m, p.awake)
		switch {
		case succeeded(m):
			p.dismiss("its run has ended", m)
			if !outdated(m) {
				*setback = model.Setback{}
			}
		case m.Run.Final, broken && (!paused || m.Instance.Status == instance.Missing) && p.reached(at):
			p.dismiss(m.Trouble(), m)
			if !outdated(m) && before.Since(m) {
				*setback = model.Setback{Failures: before.Failures + 1, Last: p.Now, Cause: "machine " + string(m.ID) + ": " + m.Trouble()}
			}
		default:
			return false
		}
		return true
	})
}

// allowance returns how many machines a setback lets a pool add now.
func (p *planner) allowance(setback *model.Setback, current []*machine.Machine) int {
	if setback.Failures == 0 {
		return math.MaxInt
	}
	probes := slices.DeleteFunc(slices.Clone(current), func(m *machine.Machine) bool { return !setback.Since(m) })
	if slices.ContainsFunc(probes, func(m *machine.Machine) bool { return p.proven(m, forgiveAfter) }) {
		*setback = model.Setback{}
	}
	switch {
	case !p.reached(setback.Until()):
		return 0
	case !setback.Wary() || slices.ContainsFunc(probes, p.trusted):
		return math.MaxInt
	}
	return max(0, 1-len(probes))
}
