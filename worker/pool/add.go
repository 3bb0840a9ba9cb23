package pool

import (
	"math"
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
)

const (
	// maxRecordsPerStep bounds the records that one transaction adds. The step's own changes wake
	// the reconciler for the next step.
	maxRecordsPerStep = 5000

	// streakEndsAfter is how long a new member must stay up to end a failure streak.
	streakEndsAfter = 5 * time.Minute
)

// addMachines adds as many machines as the group has room for, and as every limit allows.
func (p *planner) addMachines(g *group) {
	streak := &p.step.FailureStreaks.Machines
	p.endStreakIfRecovered(streak, g.current)

	if p.Pool.MissingOutput != "" {
		return
	}

	recordsPerMachine := 1 + p.Pool.PerHost()
	p.step.Add = min(
		g.room(),
		p.allowedByBackOff(*streak, g.current),
		p.allowedByBound(noHost, g.wanted+g.lingering+g.claimed),
		maxRecordsPerStep/recordsPerMachine,
	)
}

// containersThatFit returns the lacking containers of one host for which its group and the pool's
// bound have room.
func (p *planner) containersThatFit(
	host machine.ID,
	g *group,
	lacking []*inventory.Containers,
) []inventory.MissingContainer {
	count := min(len(lacking), g.room(), p.allowedByBound(host, g.wanted))

	var missing []inventory.MissingContainer
	for _, kind := range lacking[:count] {
		missing = append(missing, inventory.MissingContainer{Host: host, Kind: kind})
	}
	return missing
}

// addContainers adds as many of the missing containers as the back-off allows. Current has the
// containers on all hosts that stay, and are not outdated.
func (p *planner) addContainers(missing []inventory.MissingContainer, current []*inventory.Machine) {
	streak := &p.step.FailureStreaks.Containers

	// While containers are tried one at a time, each failure moves on to the next. Otherwise one
	// bad host or kind could keep all the others waiting for ever.
	if streak.MustProveOneMachine() && len(missing) > 0 {
		first := streak.Failures % len(missing)
		missing = slices.Concat(missing[first:], missing[:first])
	}

	p.endStreakIfRecovered(streak, current)
	count := min(len(missing), p.allowedByBackOff(*streak, current), maxRecordsPerStep)
	p.step.AddContainers = missing[:count]
}

// endStreakIfRecovered ends a failure streak once a member that was made since the last failure
// has stayed up for long enough.
func (p *planner) endStreakIfRecovered(streak *inventory.FailureStreak, current []*inventory.Machine) {
	if streak.Failures == 0 {
		return
	}
	for _, m := range madeSince(*streak, current) {
		upSince, up := m.Up()
		if !up {
			continue
		}
		if p.checkStayedUp(m, upSince.Add(streakEndsAfter)) {
			*streak = inventory.FailureStreak{}
			return
		}
	}
}

// allowedByBackOff returns how many members a failure streak lets the pool add now. During the
// back-off it asks for a plan at its end.
func (p *planner) allowedByBackOff(streak inventory.FailureStreak, current []*inventory.Machine) int {
	if streak.Failures == 0 {
		return math.MaxInt
	}
	if p.Now.Before(streak.Until()) {
		p.replanAt(streak.Until())
		return 0
	}
	if !streak.MustProveOneMachine() {
		return math.MaxInt
	}

	// After a long streak one member is added as a trial. The others follow once it is trusted.
	trials := madeSince(streak, current)
	if len(trials) == 0 {
		return 1
	}
	if slices.ContainsFunc(trials, p.checkTrusted) {
		return math.MaxInt
	}
	return 0
}

// madeSince returns the members that were made since the streak's last failure.
func madeSince(streak inventory.FailureStreak, members []*inventory.Machine) []*inventory.Machine {
	return slices.DeleteFunc(slices.Clone(members), func(m *inventory.Machine) bool { return !streak.Since(m) })
}

// allowedByBound returns how many containers the rule for spending lets the pool add on a host.
// For noHost, it returns how many machines.
func (p *planner) allowedByBound(host machine.ID, wanted int) int {
	members := slices.Values(p.membersByHost[host])
	spending := safeguard.Tally(p.Pool.ReplacementPolicy, wanted, members, p.Config, p.Now)
	if host == noHost {
		spending.AbandonedAttempts = p.Abandoned
	}
	return safeguard.JudgeStart(safeguard.NewMachine, safeguard.Spending{Pool: spending}).Count
}
