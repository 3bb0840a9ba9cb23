package pool

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// followDemand makes the group of a pool that has a scale: how many machines it wants, and how many more
// may linger. It takes the machines that the pool still counts on after healing.
func (p *planner) followDemand(machines []*inventory.Machine) group {
	counted := slices.Clone(machines)
	for _, m := range p.membersByHost[noHost] {
		if m.Life == machine.Dying {
			counted = append(counted, m)
		}
	}
	members := slices.Clone(counted)
	for _, m := range counted {
		members = append(members, p.membersByHost[m.ID]...)
	}
	size := p.Pool.Scale.Size(p.Pool.Load(members, p.Now), p.Now)

	asIfBusy := size.Load
	asIfBusy.Busy += asIfBusy.Draining

	p.replanAt(p.Pool.NextChangeOfDemand(p.Now))
	return group{
		followsDemand: true,
		wanted:        size.Wanted,
		mayLinger:     size.Limits.Max - size.Wanted,
		draining:      size.Load.Draining,
		drainsOnTop:   p.Pool.Scale.Size(asIfBusy, p.Now).Wanted - size.Wanted,
	}
}

func (p *planner) activityOf(m *inventory.Machine) inventory.Activity {
	return p.Pool.ActivityOf(m, p.membersByHost[m.ID])
}

// countGradedBusy counts the machines that a sort puts first, because they have a job.
func (p *planner) countGradedBusy(machines []*inventory.Machine) int {
	count := 0
	for _, m := range machines {
		if p.grade(m) == gradeBusy {
			count++
		}
	}
	return count
}

// sortByUse puts first the machines that have a job, even if their agent is down, and last those that can
// take none. It keeps their order otherwise.
func (p *planner) sortByUse(machines []*inventory.Machine) {
	rank := func(m *inventory.Machine) int {
		switch p.activityOf(m) {
		case inventory.Busy, inventory.Stopped:
			return 0
		case inventory.Spent, inventory.Broken:
			return 2
		default:
			return 1
		}
	}
	slices.SortStableFunc(machines, func(a, b *inventory.Machine) int { return cmp.Compare(rank(a), rank(b)) })
}

// recordCount has the step store how many machines the pool keeps, which its status and its bound go by.
func (p *planner) recordCount(g group) {
	count := g.wanted + g.lingering
	if p.Paused {
		count = max(count, len(g.current)+len(g.outdated))
	}
	count += g.claimed

	if count != p.Pool.Count {
		p.step.NewCount = &count
	}
}

// checkLingers reports whether a machine that the pool does not want any more is to stay for now. If that
// is only a matter of time, it asks for a plan then.
func (p *planner) checkLingers(m *inventory.Machine) bool {
	if m.Down() || m.Failed() {
		// These are left to healing, which knows whether one may be working still, and counts its failure.
		return true
	}
	if p.Pool.Backlog.Trouble != "" {
		// Nobody knows how many jobs wait.
		return true
	}
	switch activity := p.activityOf(m); {
	case activity == inventory.Unstarted:
		return false
	case activity == inventory.Stopped:
		return true
	case activity == inventory.Busy, activity == inventory.Starting && m.Runner.Message == "":
		// A machine that is paid for may finish its start, since the next job may not be far off.
		return true
	default:
		// While the controller was away, it could not hear of jobs that came and went.
		goesAt := instant.Latest(m.IdleSince(), p.agents.awake).Add(p.Pool.Scale.IdleTimeout)
		p.replanAt(goesAt)
		return p.Now.Before(goesAt)
	}
}
