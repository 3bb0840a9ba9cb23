package status

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/scale"
)

// pickUpTime is well above what a runner takes to connect to its forge, and to be given a job that waits.
const pickUpTime = 30 * time.Second

// An assessment has the counts from which a pool's status is worked out.
type assessment struct {
	summary Summary
	pool    inventory.Pool

	// awake is when the controller last started or woke.
	awake time.Time
	now   time.Time

	size       scale.Size
	machines   levelCount
	containers levelCount

	// leaving counts the members that are being removed, except those whose only run has ended.
	// leavingBusy counts those of them that stay because they are busy.
	leaving     int
	leavingBusy int

	// claimed has the machines that users hold. No other count includes them, or their containers.
	claimed claimedCount

	// silent counts the members that the pool no longer counts on, but keeps because work may be
	// going on there.
	silent int

	// jobJustDone is set if a single-use machine that is not outdated has just done its job.
	jobJustDone bool

	// idleDespiteBacklog is the machine with the lowest id that has been idle for a while, though jobs have waited.
	idleDespiteBacklog *Member

	// undestroyed is the member with the lowest id whose instance the cloud will not destroy.
	undestroyed *Member

	// boundReason says why the pool's bound lets it add no machine. It is empty if there is room.
	boundReason string
}

// A claimedCount counts a pool's claimed machines, and those of them that work or are outdated.
type claimedCount struct {
	all, serving, outdated int
}

// A levelCount counts the members on one level of a pool: its machines, or its containers.
type levelCount struct {
	// noun is "machine" or "container", for messages.
	noun   string
	streak inventory.FailureStreak
	wanted int

	// alive counts the members that the pool counts on. The other counts are parts of it, and an
	// outdated member may also be serving or down.
	alive    int
	serving  int
	down     int
	stopped  int
	outdated int

	// Each of these three is the member with the lowest id of its sort, or nil. A message names
	// only one, and always the same.
	failed   *Member // It has failed, and will not be replaced soon.
	troubled *Member // It is down or failing, and may soon work or be replaced.
	waiting  *Member // It is new, and has no instance yet.

	// healsAt is when the failed member is replaced.
	healsAt time.Time

	// recovered is set if a member that was made since the latest failure is trusted.
	recovered bool

	// redefined is set if an outdated member has another definition than the pool's machines.
	redefined bool
}

// current counts the members that are not outdated.
func (c *levelCount) current() int {
	return c.alive - c.outdated
}

// newAssessment counts the members of a pool.
func newAssessment(summary Summary, pool inventory.Pool, members []*Member, awake, now time.Time) *assessment {
	size := sizeOf(pool, members, now)
	a := &assessment{
		size:       size,
		summary:    summary,
		pool:       pool,
		awake:      awake,
		now:        now,
		machines:   levelCount{noun: "machine", streak: pool.FailureStreaks.Machines, wanted: max(pool.Wanted(now), size.Wanted)},
		containers: levelCount{noun: "container", streak: pool.FailureStreaks.Containers},
	}

	// The pool's machines have no host, and so are under the empty id.
	stayingByHost := map[machine.ID][]*Member{}
	var allMachines []*inventory.Machine
	for _, m := range members {
		host := m.ID.Host()
		if host == "" {
			allMachines = append(allMachines, &m.Machine)
		}
		if m.Instance.Status == instance.Destroying && m.Instance.Message != "" {
			a.undestroyed = lowestID(a.undestroyed, m)
		}
		if m.Life == machine.Alive && !m.Removal.WrittenOff {
			stayingByHost[host] = append(stayingByHost[host], m)
		} else {
			a.countDeparting(m)
		}
	}

	for _, host := range stayingByHost[""] {
		if host.IsClaimed() {
			a.countClaimed(host)
		} else {
			a.countHost(host, stayingByHost[host.ID])
		}
	}
	a.machines.wanted = max(0, a.machines.wanted-a.claimed.all)
	a.jobJustDone = slices.ContainsFunc(allMachines, func(m *inventory.Machine) bool {
		return pool.DidItsJob(m) && !pool.Outdated(m, now)
	})
	a.boundReason = a.askBound(allMachines)
	return a
}

// countDeparting counts a member that is being removed, or that the pool has written off.
func (a *assessment) countDeparting(m *Member) {
	if m.Life != machine.Alive && m.Run.Final {
		return // Single-use members leave all the time, and that is no news.
	}

	dyingBusy := m.Life == machine.Dying && m.HasJob()
	if m.Removal.WrittenOff || (dyingBusy && m.Agent.Status == machine.AgentDown) {
		a.silent++
		return
	}

	a.leaving++
	if dyingBusy {
		a.leavingBusy++
	}
}

// countClaimed counts a machine that the pool leaves to its user, whatever state it is in.
func (a *assessment) countClaimed(m *Member) {
	a.claimed.all++
	if m.Connected && m.Serving() {
		a.claimed.serving++
	}
	if a.pool.Outdated(&m.Machine, a.now) {
		a.claimed.outdated++
	}
}

// kept returns how many machines the pool keeps.
func (a *assessment) kept() int { return a.machines.wanted + a.claimed.all }

// countHost counts one of the pool's machines, and the containers on it.
func (a *assessment) countHost(host *Member, containers []*Member) {
	a.countStaying(&a.machines, host, a.pool.Outdated(&host.Machine, a.now))
	if since, passesOver := a.pool.PassesOverJobsSince(&host.Machine); passesOver && a.now.Sub(since) >= pickUpTime {
		a.idleDespiteBacklog = lowestID(a.idleDespiteBacklog, host)
	}

	// No containers are expected on a host that does not work.
	if host.Failed() || host.Down() || host.IsStopped() {
		return
	}
	a.containers.wanted += a.pool.PerHost()
	for _, container := range containers {
		a.countStaying(&a.containers, container, a.pool.IsUnwantedKind(&container.Machine))
	}
}

// countStaying adds a member that the pool counts on to the count of its level.
func (a *assessment) countStaying(count *levelCount, m *Member, outdated bool) {
	count.alive++
	if outdated {
		count.outdated++
		if m.Membership.Definition != a.pool.Definition {
			count.redefined = true
		}
	}

	healsAt, _ := a.pool.HealsAt(&m.Machine, a.awake)
	switch {
	case a.pool.EndedEarly(&m.Machine):
		// It is about to be replaced, and the streak will then tell of it.
	case m.Connected && m.Serving() && !m.Runner.Absent && !a.pool.Settling(&m.Machine, a.now):
		count.serving++
		if !outdated && count.streak.Since(&m.Machine) && a.trusted(m) {
			count.recovered = true
		}
	case m.IsStopped() && !m.Failed():
		count.stopped++
	case m.Down():
		count.down++
		count.troubled = lowestID(count.troubled, m)
	case outdated:
		// Its trouble is no news, since the roll replaces it anyway.
	case m.Failed() && healsAt.Sub(a.now) >= soon:
		count.failed = lowestID(count.failed, m)
		if count.failed == m {
			count.healsAt = healsAt
		}
	case m.Trouble() != "":
		count.troubled = lowestID(count.troubled, m)
	case m.Instance.ID == "":
		count.waiting = lowestID(count.waiting, m)
	}
}

// trusted reports whether a member has been up for the pool's min-ready.
func (a *assessment) trusted(m *Member) bool {
	from, up := a.pool.TrustedFrom(&m.Machine)
	return up && !a.now.Before(from)
}

// askBound returns why the rule for spending lets the pool add no machine, or "" if it may add one.
func (a *assessment) askBound(allMachines []*inventory.Machine) string {
	spending := safeguard.Tally(
		a.pool.ReplacementPolicy, a.kept(), slices.Values(allMachines), a.summary.Model.Config, a.now)
	spending.AbandonedAttempts = a.summary.Abandoned[a.pool.Name]

	allowance := safeguard.JudgeStart(safeguard.NewMachine, safeguard.Spending{Pool: spending})
	if allowance.Count > 0 {
		return ""
	}
	return allowance.Reason
}

// lowestID returns whichever member has the lower id. The first may be nil.
func lowestID(lowest, other *Member) *Member {
	if lowest == nil || machine.Compare(other.ID, lowest.ID) < 0 {
		return other
	}
	return lowest
}
