package pool

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
)

// noHost is the host id of a machine that is not a container.
const noHost machine.ID = ""

// agentPresence is what a plan knows about agents that is not on record.
type agentPresence struct {
	// awake is when the controller last started or woke. No agent could be heard before then.
	awake     time.Time
	connected func(machine.ID) bool
}

// plan works out the next step for a pool. It is pure. Pauses are what the pool's last plan
// returned, or the zero value.
func plan(
	snapshot inventory.PoolSnapshot,
	agents agentPresence,
	pauses healingPauses,
) (inventory.PoolStep, healingPauses) {
	p := newPlanner(snapshot, agents, pauses)
	p.replanAt(p.Pool.ExpiresAt())
	if claimsHaveChanged := p.planClaims(); claimsHaveChanged {
		return p.step, p.pauses
	}

	staying := p.planMachines()
	p.planContainers(staying)
	return p.step, p.pauses
}

// A planner holds one plan while it is being worked out.
type planner struct {
	inventory.PoolSnapshot
	agents agentPresence
	pauses healingPauses

	// step is the answer so far.
	step inventory.PoolStep

	// membersByHost has all the pool's members, whatever their life. aliveByHost has the members
	// that the pool counts on: they are alive, and not written off. In both, a container is under
	// its host's id, and a machine is under noHost.
	membersByHost map[machine.ID][]*inventory.Machine
	aliveByHost   map[machine.ID][]*inventory.Machine

	// hosts has the machines of aliveByHost[noHost] by their own ids.
	hosts map[machine.ID]*inventory.Machine
}

func newPlanner(snapshot inventory.PoolSnapshot, agents agentPresence, pauses healingPauses) *planner {
	p := &planner{
		PoolSnapshot: snapshot,
		agents:       agents,
		pauses:       pauses,
		step: inventory.PoolStep{
			FailureStreaks: snapshot.Pool.FailureStreaks,
			Again:          snapshot.Now.Add(option.Never),
		},
		membersByHost: map[machine.ID][]*inventory.Machine{},
		aliveByHost:   map[machine.ID][]*inventory.Machine{},
		hosts:         map[machine.ID]*inventory.Machine{},
	}

	for i := range snapshot.Members {
		m := &snapshot.Members[i]
		host := m.ID.Host()
		p.membersByHost[host] = append(p.membersByHost[host], m)

		if m.Instance.Status == instance.Missing {
			// The member stops counting against the pool's bound then, which may make room.
			p.replanAt(m.Instance.Since.Add(p.Config.ProvisionTimeout))
		}

		if m.Life != machine.Alive || m.Removal.WrittenOff {
			continue
		}
		p.aliveByHost[host] = append(p.aliveByHost[host], m)
		if host == noHost {
			p.hosts[m.ID] = m
		}
	}
	return p
}

// planMachines heals, rolls and scales the pool's machines, and returns those that stay.
func (p *planner) planMachines() []*inventory.Machine {
	var machines, claimed []*inventory.Machine
	for _, m := range p.aliveByHost[noHost] {
		if m.IsClaimed() {
			claimed = append(claimed, m)
			p.planClaimedMachine(m)
		} else {
			machines = append(machines, m)
		}
	}

	wanted := p.Pool.Wanted(p.Now)
	for _, m := range machines {
		p.replanAt(m.Created.Add(p.Pool.MaxAge))
	}

	level := level{
		wanted:   wanted,
		streak:   &p.step.FailureStreaks.Machines,
		pause:    &p.pauses.machines,
		outdated: func(m *inventory.Machine) bool { return p.Pool.Outdated(m, p.Now) },
	}
	machines = p.heal(machines, level)

	g := group{wanted: wanted}
	if p.Pool.FollowsDemand(p.Now) {
		g = p.followDemand(slices.Concat(machines, claimed))
	}
	g.claimed = len(claimed)
	g.wanted = max(0, g.wanted-g.claimed)
	g.surge, g.unavailable = p.Pool.Budget(g.wanted)
	g.leaving = p.countLeaving(noHost)
	for _, m := range machines {
		if level.outdated(m) {
			g.outdated = append(g.outdated, m)
		} else {
			g.current = append(g.current, m)
		}
	}
	p.roll(&g)
	if g.followsDemand {
		p.recordCount(g)
	}

	p.addMachines(&g)
	return slices.Concat(g.current, g.outdated)
}

// planContainers heals, rolls and scales the containers on the given machines. The containers of
// each host roll and scale like a pool of their own. But their failures are counted together.
func (p *planner) planContainers(machines []*inventory.Machine) {
	// The containers on a host that does not work are not to blame, and cannot be helped.
	var hosts, containers []*inventory.Machine
	for _, m := range machines {
		if !m.Failed() && !m.Down() && !m.IsStopped() && !m.Power.Starting {
			hosts = append(hosts, m)
			containers = append(containers, p.aliveByHost[m.ID]...)
		}
	}

	containers = p.heal(containers, level{
		wanted:   p.Pool.PerHost() * len(hosts),
		streak:   &p.step.FailureStreaks.Containers,
		pause:    &p.pauses.containers,
		outdated: p.Pool.IsUnwantedKind,
	})
	containersByHost := map[machine.ID][]*inventory.Machine{}
	for _, container := range containers {
		host := container.ID.Host()
		containersByHost[host] = append(containersByHost[host], container)
	}

	var current []*inventory.Machine
	var missing []inventory.MissingContainer
	for _, host := range hosts {
		g, lacking := p.groupContainers(host, containersByHost[host.ID])
		p.roll(&g)
		current = append(current, g.current...)
		missing = append(missing, p.containersThatFit(host.ID, &g, lacking)...)
	}
	p.addContainers(missing, current)
}

// groupContainers sorts the containers of one host into current and outdated ones, and removes
// those of which the host has too many. It also returns the kind of each container that is lacking.
func (p *planner) groupContainers(
	host *inventory.Machine,
	containers []*inventory.Machine,
) (group, []*inventory.Containers) {
	g := group{wanted: p.Pool.PerHost(), leaving: p.countLeaving(host.ID)}

	// The containers of an outdated host get no budget for a roll, because they will go with it.
	if !p.Pool.Outdated(host, p.Now) {
		g.surge, g.unavailable = p.Pool.Budget(g.wanted)
	}

	// Match takes the first of containers that are alike, so the best must come first.
	p.sortBestFirst(containers)
	lacking, unmatched := p.Pool.Match(containers)
	for _, container := range containers {
		switch {
		case !slices.Contains(unmatched, container):
			g.current = append(g.current, container)
		case p.Paused || p.Pool.IsUnwantedKind(container):
			// A pause removes nothing, so even a surplus container stays, and takes up room.
			g.outdated = append(g.outdated, container)
		default:
			p.remove(reasonSurplus, container)
		}
	}
	return g, lacking
}

// remove adds the removal of members to the step. The reason goes into their history.
func (p *planner) remove(reason string, members ...*inventory.Machine) {
	for _, m := range members {
		p.step.Remove = append(p.step.Remove, inventory.PoolRemoval{Machine: m.ID, Reason: reason})
	}
}

// replanAt asks for another plan at the given time, or earlier. A time that has passed is ignored.
func (p *planner) replanAt(at time.Time) {
	if at.After(p.Now) && at.Before(p.step.Again) {
		p.step.Again = at
	}
}

// replanShortly asks for another plan in a second. It is for a plan that waits for an event which
// changes no record, so that no watcher would tell of it.
func (p *planner) replanShortly() {
	p.replanAt(p.Now.Add(time.Second))
}
