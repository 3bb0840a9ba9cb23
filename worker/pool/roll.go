package pool

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/machine"
)

const surplus = "the pool has more than it needs"

// A group is the live machines of a pool, or its live containers on one host.
type group struct {
	wanted, surge, unavailable int

	// The old are those that a roll is to replace.
	current, old []*machine.Machine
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
		g.current = p.keep(g.current, g.wanted, surplus)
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
	g.old = p.keep(g.old, min(useful, max(0, needed)), "it is outdated")
	g.current = p.keep(g.current, min(g.wanted, g.wanted+g.surge-len(g.old)), surplus)
}

// keep dismisses all but the count of machines that are worth most.
func (p *planner) keep(machines []*machine.Machine, count int, reason string) []*machine.Machine {
	if len(machines) <= count {
		return machines
	}
	machines = p.byWorth(machines)
	p.dismiss(reason, machines[count:]...)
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

func worth(m *machine.Machine) grade {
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

// byWorth puts first the machines to keep longest: the busy, then those that work, then
// those that leave the zones even, then the oldest.
func (p *planner) byWorth(machines []*machine.Machine) []*machine.Machine {
	rank := make(map[*machine.Machine]int, len(machines))
	byRank := func(a, b *machine.Machine) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), machine.Compare(a.ID, b.ID))
	}
	for _, m := range machines {
		g := worth(m)
		switch {
		case g >= failing && (m.Busy || slices.ContainsFunc(p.containers[m.ID], func(c *machine.Machine) bool { return c.Busy })):
			g = busy
		case g == serving && p.trusted(m):
			g = trusted
		}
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
