package pool

import (
	"slices"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
)

// followDemand makes the group of a pool that has a scale: how many machines it wants, and how many more
// may linger. It takes the machines that the pool still counts on after healing.
func (p *planner) followDemand(machines []*inventory.Machine) group {
	members := slices.Clone(machines)
	for _, m := range machines {
		members = append(members, p.aliveByHost[m.ID]...)
	}
	size := p.Pool.Scale.Size(p.Pool.Load(slices.Values(members), p.Now), p.Now)

	p.replanAt(p.Pool.Demand.Until)
	p.replanAt(p.Pool.Scale.NextChange(p.Now))
	return group{wanted: size.Wanted, mayLinger: size.Limits.Max - size.Wanted}
}

// recordCount has the step store how many machines the pool keeps, which its status and its bound go by.
func (p *planner) recordCount(g group) {
	// A pause keeps more than those that linger.
	count := max(g.wanted+g.lingering, len(g.current))
	if count != p.Pool.Count {
		p.step.NewCount = &count
	}
}

// checkLingers reports whether a machine that the pool does not want any more is to stay for now. If that
// is only a matter of time, it asks for a plan then.
func (p *planner) checkLingers(m *inventory.Machine) bool {
	containers := p.aliveByHost[m.ID]
	switch p.Pool.ActivityOf(m, containers) {
	case inventory.Busy, inventory.Starting:
		// A machine that is paid for may finish its start, since the next job may not be far off.
		return true
	case inventory.Idle:
		// While the controller was away, it could not hear of jobs that came and went.
		goesAt := instant.Latest(inventory.IdleSince(m, containers), p.agents.awake).Add(p.Pool.Scale.IdleTimeout)
		p.replanAt(goesAt)
		return p.Now.Before(goesAt)
	default:
		return false
	}
}
