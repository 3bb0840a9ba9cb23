package pool

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

const surplus = "the pool has more than it needs"

// A group is the live machines of a pool, or its live containers on one host.
type group struct {
	wanted, surge, unavailable int

	// The old are those that a roll is to replace.
	current, old []*inventory.Machine
}

// room returns how many may be added.
func (g *group) room() int {
	return max(0, min(g.wanted, g.wanted+g.surge-len(g.old))-len(g.current))
}

// roll dismisses those that a group can do without.
func (p *planner) roll(g *group) {
	if p.Paused {
		g.surge = 0
		return
	}
	if p.Pool.Expired(p.Now) {
		p.dismiss("the pool has expired", slices.Concat(g.current, g.old)...)
		g.current, g.old = nil, nil
	}
	if len(g.old) == 0 {
		g.current = p.keep(g.current, g.wanted)
		return
	}
	needed := g.wanted - g.unavailable
	for _, m := range g.current {
		if p.trusted(m) {
			needed--
		}
	}
	// One that has never served is missed by nobody. One that is down may be working still.
	useful := 0
	for _, m := range g.old {
		if worth(m) >= cutOff {
			useful++
		}
	}
	if stay := min(useful, max(0, needed)); stay < len(g.old) {
		// Those that have only aged go last, and then the oldest first, or some could be spared for ever.
		grades, youth := p.grades(g.old), func(m *inventory.Machine) int64 {
			if m.Place.Definition != p.Pool.Definition || m.Place.Generation != p.Pool.Generation {
				return 0
			}
			return m.Created.UnixMilli()
		}
		slices.SortStableFunc(p.byWorth(g.old), func(a, b *inventory.Machine) int {
			return cmp.Or(cmp.Compare(grades[b], grades[a]), cmp.Compare(youth(b), youth(a)))
		})
		p.dismiss("it is outdated", g.old[stay:]...)
		g.old = g.old[:stay]
	}
	g.current = p.keep(g.current, min(g.wanted, g.wanted+g.surge-len(g.old)))
}

// keep dismisses all but the count of machines that are worth most.
func (p *planner) keep(machines []*inventory.Machine, count int) []*inventory.Machine {
	if len(machines) <= count {
		return machines
	}
	machines = p.byWorth(machines)
	p.dismiss(surplus, machines[count:]...)
	return machines[:count]
}

// A grade is how much a machine's pool would miss it.
type grade int

const (
	broken grade = iota
	unstarted
	booting
	cutOff
	failing
	serving
	trusted
	busy
)

func worth(m *inventory.Machine) grade {
	switch {
	case m.Failed():
		return broken
	case m.Down():
		return cutOff
	case m.Serving():
		return serving
	case m.Ready():
		return failing
	case m.Instance.ID == "":
		return unstarted
	}
	return booting
}

// grades also tells apart those that work.
func (p *planner) grades(machines []*inventory.Machine) map[*inventory.Machine]grade {
	grades := make(map[*inventory.Machine]grade, len(machines))
	for _, m := range machines {
		switch grades[m] = worth(m); {
		case grades[m] >= failing && (m.Busy || slices.ContainsFunc(p.containers[m.ID], func(c *inventory.Machine) bool { return c.Busy })):
			grades[m] = busy
		case grades[m] == serving && p.trusted(m):
			grades[m] = trusted
		}
	}
	return grades
}

// byWorth puts first the machines to keep longest: by their grades, then those that leave
// the zones even, then the oldest.
func (p *planner) byWorth(machines []*inventory.Machine) []*inventory.Machine {
	rank := make(map[*inventory.Machine]int, len(machines))
	byRank := func(a, b *inventory.Machine) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), machine.Compare(a.ID, b.ID))
	}
	for m, g := range p.grades(machines) {
		rank[m] = -int(g)
	}
	slices.SortFunc(machines, byRank)
	population := map[string]int{}
	for _, m := range machines {
		rank[m] = rank[m]*len(machines) + population[m.Instance.Zone]
		population[m.Instance.Zone]++
	}
	slices.SortFunc(machines, byRank)
	return machines
}
