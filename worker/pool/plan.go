package pool

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/work"
)

// maxStep bounds the records that one transaction adds. Its own changes wake the
// keeper for the next.
const maxStep = 5000

// agents is what a plan knows besides the record.
type agents struct {
	awake     time.Time
	connected func(machine.ID) bool

	// These are of the pool's machines and of its containers, as the last plan left them.
	machineLull, containerLull lull
}

// A planner works out one step of one pool. It is pure.
type planner struct {
	inventory.PoolSnapshot
	agents
	step inventory.PoolStep

	// hosts and containers index, by host id, the live machines that the pool counts on.
	hosts      map[machine.ID]*inventory.Machine
	containers map[machine.ID][]*inventory.Machine

	// records has all members, whatever their life, by the id of their host. The pool's own
	// machines are under the empty id.
	records map[machine.ID][]*inventory.Machine
}

func plan(roster inventory.PoolSnapshot, a agents) (inventory.PoolStep, agents) {
	pl := planner{
		PoolSnapshot: roster,
		agents:       a,
		step:         inventory.PoolStep{FailureStreaks: roster.Pool.FailureStreaks, Again: roster.Now.Add(option.Never)},
		hosts:        map[machine.ID]*inventory.Machine{},
		containers:   map[machine.ID][]*inventory.Machine{},
		records:      map[machine.ID][]*inventory.Machine{},
	}
	var hosts []*inventory.Machine
	for i := range roster.Members {
		m := &roster.Members[i]
		host := m.ID.Host()
		pl.records[host] = append(pl.records[host], m)
		if m.Instance.Status == instance.Missing {
			pl.reached(m.Instance.Since.Add(pl.Config.ProvisionTimeout)) // it then leaves the pool's bound
		}
		switch {
		case m.Life != machine.Alive || m.Removal.WrittenOff:
		case host == "":
			hosts = append(hosts, m)
			pl.hosts[m.ID] = m
		default:
			pl.containers[host] = append(pl.containers[host], m)
		}
	}
	pl.reached(pl.Pool.Expires.From(pl.Pool.Created))
	pl.planContainers(pl.planMachines(hosts))
	return pl.step, pl.agents
}

// reached reports whether a time has come, and otherwise asks for another look then.
func (p *planner) reached(at time.Time) bool {
	if at.After(p.Now) && at.Before(p.step.Again) {
		p.step.Again = at
	}
	return !at.After(p.Now)
}

func (p *planner) dismiss(reason string, machines ...*inventory.Machine) {
	for _, m := range machines {
		p.step.Remove = append(p.step.Remove, inventory.PoolRemoval{Machine: m.ID, Reason: reason})
	}
}

// planMachines returns the machines that stay.
func (p *planner) planMachines(hosts []*inventory.Machine) []*inventory.Machine {
	wanted, setback := p.Pool.Wanted(p.Now), &p.step.FailureStreaks.Machines
	outdated := func(m *inventory.Machine) bool {
		p.reached(m.Created.Add(p.Pool.MaxAge))
		return p.Pool.Outdated(m, p.Now)
	}
	g := group{wanted: wanted}
	g.surge, g.unavailable = p.Pool.Budget(wanted)
	for _, m := range p.heal(hosts, wanted, setback, &p.machineLull, outdated) {
		if outdated(m) {
			g.old = append(g.old, m)
		} else {
			g.current = append(g.current, m)
		}
	}
	p.roll(&g)
	p.step.Add = min(g.room(), p.allowance(setback, g.current), p.affordable("", wanted), maxStep/(1+p.Pool.PerHost()))
	return slices.Concat(g.current, g.old)
}

// affordable returns how many containers the pool's bound lets it add on a host or, with the
// empty id, how many machines.
func (p *planner) affordable(host machine.ID, wanted int) int {
	spending := safeguard.Tally(p.Pool.ReplacementPolicy, wanted, slices.Values(p.records[host]), p.Config, p.Now)
	if host == "" {
		spending.AbandonedAttempts = p.Abandoned
	}
	return safeguard.JudgeStart(safeguard.NewMachine, safeguard.Spending{Pool: spending}).Count
}

// planContainers treats those of each host as a pool of their own, but for their failures.
func (p *planner) planContainers(hosts []*inventory.Machine) {
	// Those on a host that does not work are neither to blame, nor to be helped.
	hosts = slices.DeleteFunc(hosts, func(m *inventory.Machine) bool { return m.Failed() || m.Agent.Status == machine.AgentDown })
	var all, current []*inventory.Machine
	for _, host := range hosts {
		all = append(all, p.containers[host.ID]...)
	}
	wanted, setback := p.Pool.PerHost(), &p.step.FailureStreaks.Containers
	healthy := map[machine.ID][]*inventory.Machine{}
	for _, m := range p.heal(all, wanted*len(hosts), setback, &p.containerLull, p.Pool.Misfit) {
		healthy[m.ID.Host()] = append(healthy[m.ID.Host()], m)
	}
	for _, host := range hosts {
		have := p.byWorth(healthy[host.ID])
		lacking, unmatched := p.Pool.Match(have)
		g := group{wanted: wanted}
		for _, m := range have {
			switch {
			case !slices.Contains(unmatched, m):
				g.current = append(g.current, m)
			case p.Paused || p.Pool.Misfit(m):
				g.old = append(g.old, m)
			default:
				p.dismiss(surplus, m)
			}
		}
		if !p.Pool.Outdated(host, p.Now) { // or else they will go with it
			g.surge, g.unavailable = p.Pool.Budget(wanted)
		}
		p.roll(&g)
		current = append(current, g.current...)
		for _, kind := range lacking[:min(len(lacking), g.room(), p.affordable(host.ID, wanted))] {
			p.step.AddContainers = append(p.step.AddContainers, inventory.MissingContainer{Host: host.ID, Kind: kind})
		}
	}
	// Vacancies take turns to be tried, so that one bad host or kind keeps no other waiting for ever.
	vacancies := p.step.AddContainers
	if setback.Wary() && len(vacancies) > 0 {
		first := setback.Failures % len(vacancies)
		vacancies = slices.Concat(vacancies[first:], vacancies[:first])
	}
	p.step.AddContainers = vacancies[:min(len(vacancies), p.allowance(setback, current), maxStep)]
}

// proven reports whether a machine that is up has stayed so until a time.
func (p *planner) proven(m *inventory.Machine, until time.Time) bool {
	if !p.reached(until) {
		return false
	}
	// An agent that comes back changes no record, and so wakes nobody.
	return p.connected(m.ID) || p.reached(p.Now.Add(time.Second))
}

// trusted reports whether a machine, with its containers, can take the place of an old one.
func (p *planner) trusted(m *inventory.Machine) bool {
	from, up := p.Pool.TrustedFrom(m)
	if proven := up && p.proven(m, from); !proven || m.ID.Host() != "" {
		return proven
	}
	good := slices.DeleteFunc(slices.Clone(p.containers[m.ID]), func(c *inventory.Machine) bool {
		didItsJob := c.Spent() && !p.Pool.EndedEarly(c)
		return !didItsJob && !p.trusted(c)
	})
	lacking, _ := p.Pool.Match(good)
	// Containers that are used once are never all up for long, so one speaks for its kind.
	return !slices.ContainsFunc(lacking, func(c *inventory.Containers) bool {
		return c.OnExit != work.Replace || !slices.ContainsFunc(good, c.Fits)
	})
}
