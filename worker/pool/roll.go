package pool

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// These reasons for a removal go into a machine's history.
const (
	reasonSurplus  = "the pool has more than it needs"
	reasonOutdated = "it is outdated"
	reasonExpired  = "the pool has expired"
)

// A group is what rolls and scales together: a pool's machines, or its containers on one host.
// It has only the members that the pool still counts on after healing.
type group struct {
	wanted int

	// claimed is how many machines the pool has besides the group, because users hold them.
	claimed int

	// surge is how far a roll may take the group above wanted. unavailable is how far below wanted
	// a roll may take the number of working members.
	surge, unavailable int

	// followsDemand is set for the machines of a pool that has a scale. The next four fields are 0 otherwise.
	followsDemand bool

	// mayLinger is how many members beyond wanted may stay until they have been idle for long enough, and
	// lingering is how many do.
	mayLinger, lingering int

	// draining is how many members have left the group, and are finishing a job. drainsOnTop is how many of
	// those the pool would want besides, and so will not replace.
	draining, drainsOnTop int

	// leaving is how many outdated members have been removed and are not gone, if their replacements wait for that.
	leaving int

	// outdated has the members that a roll is to replace, and current has the others.
	current, outdated []*inventory.Machine
}

// maxCurrent returns how many current members the group may have beside its outdated ones.
func (g *group) maxCurrent() int {
	return min(g.wanted, g.wanted+g.surge-len(g.outdated))
}

// room returns how many members may be added to the group.
func (g *group) room() int {
	awaited := max(0, g.leaving-g.drainsOnTop)
	return max(0, g.maxCurrent()-len(g.current)-awaited)
}

// roll removes the members that a group can do without, and leaves the others in the group.
func (p *planner) roll(g *group) {
	lacksReplacements := p.Pool.MissingOutput != "" && len(g.outdated) > 0 && g.wanted > 0
	if p.Paused || lacksReplacements {
		// No outdated member can go, so there is no use in adding its replacement.
		g.surge = 0
		return
	}
	if p.Pool.Expired(p.Now) {
		p.remove(reasonExpired, g.current...)
		p.remove(reasonExpired, g.outdated...)
		g.current = nil
		g.outdated = nil
		return
	}

	if len(g.outdated) > 0 {
		p.removeOutdated(g)
	}
	p.removeSurplus(g)
}

// removeOutdated removes the outdated members that are not needed to keep enough members working.
func (p *planner) removeOutdated(g *group) {
	needed := g.wanted - g.unavailable
	for _, m := range g.current {
		if m.IsStopped() || p.checkTrusted(m) {
			needed--
		}
	}

	// A member that has failed, or has never started, is missed by nobody. A member that is down
	// may be working still.
	useful := 0
	for _, m := range g.outdated {
		if gradeByRecord(m) >= gradeDown {
			useful++
		}
	}

	staying := min(useful, max(0, needed))
	if g.draining > 0 {
		// Each busy member that leaves lowers wanted by one. If that let the next one go, all would drain at once.
		staying = max(staying, min(p.countGradedBusy(g.outdated), needed+g.draining))
	}
	if staying == len(g.outdated) {
		return
	}
	p.sortOutdatedBestFirst(g.outdated)
	recreates := p.Pool.Strategy == inventory.Recreate
	for _, m := range g.outdated[staying:] {
		p.step.Remove = append(p.step.Remove, inventory.PoolRemoval{Machine: m.ID, Reason: reasonOutdated, PassesIndexOn: recreates})
		if recreates {
			g.leaving++
		}
	}
	g.outdated = g.outdated[:staying]
}

// countLeaving counts the outdated members on a host, or for noHost the machines, whose replacements must wait
// until they are gone.
func (p *planner) countLeaving(host machine.ID) int {
	if p.Pool.Strategy != inventory.Recreate {
		return 0
	}
	count := 0
	for _, m := range p.membersByHost[host] {
		isOutdated := p.Pool.Superseded(m) || !p.Now.Before(m.Created.Add(p.Pool.MaxAge))
		if host != noHost {
			isOutdated = p.Pool.IsUnwantedKind(m)
		}
		if m.Life != machine.Alive && isOutdated {
			count++
		}
	}
	return count
}

// sortOutdatedBestFirst is like sortBestFirst, but within a grade it also looks at why a member is
// outdated. Members of an earlier definition or generation go first. Members that have only
// reached max-age go next, the oldest first, because some could otherwise be spared for ever.
func (p *planner) sortOutdatedBestFirst(members []*inventory.Machine) {
	p.sortBestFirst(members)

	grades := p.grades(members)
	freshness := func(m *inventory.Machine) int64 {
		if p.Pool.Superseded(m) {
			return 0
		}
		return m.Created.UnixMilli()
	}
	slices.SortStableFunc(members, func(a, b *inventory.Machine) int {
		return cmp.Or(
			cmp.Compare(grades[b], grades[a]),
			cmp.Compare(freshness(b), freshness(a)),
		)
	})
}

// removeSurplus removes the current members for which the group has no room.
func (p *planner) removeSurplus(g *group) {
	staying := g.maxCurrent()
	if len(g.current) <= staying {
		return
	}
	p.sortBestFirst(g.current)
	if g.followsDemand {
		p.sortByUse(g.current)
	}
	surplus := slices.Clone(g.current[staying:])
	g.current = g.current[:staying]
	for _, m := range surplus {
		if g.lingering < g.mayLinger && p.checkLingers(m) {
			g.lingering++
			g.current = append(g.current, m)
		} else {
			p.remove(reasonSurplus, m)
		}
	}
}
