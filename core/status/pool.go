package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// PoolStatus says how near a pool is to what it declares.
type PoolStatus string

// The statuses of a pool. One that is degraded has trouble that may soon pass, and one in
// error has a failure that nothing will retry within a minute.
const (
	PoolReady    PoolStatus = "ready"
	PoolScaling  PoolStatus = "scaling"
	PoolRolling  PoolStatus = "rolling"
	PoolDegraded PoolStatus = "degraded"
	PoolFailed   PoolStatus = "error"
	PoolExpired  PoolStatus = "expired"
)

const soon, settle = time.Minute, time.Second

// Pool is how a pool stands.
type Pool struct {
	Status  PoolStatus
	Message string

	// Wanted is its count until it expires. Ready counts its working machines, and Outdated
	// those, and the containers, that a roll is yet to replace.
	Wanted, Ready, Outdated int
}

// A census counts a pool's machines, or its containers.
type census struct {
	noun                        string
	setback                     inventory.FailureStreak
	wanted, live, serving, down int
	old                         int

	// Failed and troubled are the first of those that nothing will soon replace, and of those that
	// may soon work. Waiting is the first new one that has no instance.
	failed, troubled, waiting *Member
	healsAt                   time.Time

	// recovered is set if one that was made since the setback is trusted, and redefined if
	// an old one is of an earlier file.
	recovered, redefined bool
}

func (c *census) count(pool inventory.Pool, m *Member, old bool, awake, now time.Time) {
	c.live++
	at, _ := pool.HealsAt(&m.Machine, awake)
	// A run that ends at once must not pass for one that works, unless it has taken a job.
	settling := m.Run.Status == machine.RunRunning && !m.WasBusy && now.Sub(m.RunSince) < min(settle, pool.MinReady)
	switch {
	case pool.EndedEarly(&m.Machine):
	case m.Connected && m.Serving() && !settling:
		c.serving++
		trusted, up := pool.TrustedFrom(&m.Machine)
		c.recovered = c.recovered || (!old && c.setback.Since(&m.Machine) && up && !now.Before(trusted))
	case m.Down():
		c.down++
		c.troubled = earlier(c.troubled, m)
	case old:
	case m.Failed() && at.Sub(now) >= soon:
		if c.failed = earlier(c.failed, m); c.failed == m {
			c.healsAt = at
		}
	case m.Trouble() != "":
		c.troubled = earlier(c.troubled, m)
	case m.Instance.ID == "":
		c.waiting = earlier(c.waiting, m)
	}
	if old {
		c.old++
		c.redefined = c.redefined || m.Place.Definition != pool.Definition
	}
}

func (c *census) stopped() string {
	message := "the roll has stopped, and keeps " + text.Count(c.old, "old "+c.noun)
	if c.redefined {
		message += " (the earlier file undoes it)"
	}
	return message
}

func earlier(a, b *Member) *Member {
	if a == nil || machine.Compare(b.ID, a.ID) < 0 {
		return b
	}
	return a
}

// An assessment is a pool, counted.
type assessment struct {
	Summary
	pool                 inventory.Pool
	now                  time.Time
	machines, containers census

	// Leaving are those that are being removed, but for the spent; busy are those of them that hold it up.
	leaving, busy int

	// doubtful counts those that the pool no longer counts on, and keeps because they may be at work.
	doubtful int

	// worked is set if a machine that is used once has just done its job.
	worked bool

	// undestroyed is the first member whose instance the cloud will not destroy.
	undestroyed *Member

	// bound says why the pool may add no machine, if it may not.
	bound string
}

// Assess judges a pool by the machines and containers that it made. Awake is when the controller started.
func (s Summary) Assess(pool inventory.Pool, members []*Member, awake, now time.Time) Pool {
	a := assessment{Summary: s, pool: pool, now: now}
	a.machines = census{noun: "machine", setback: pool.FailureStreaks.Machines, wanted: pool.Wanted(now)}
	a.containers = census{noun: "container", setback: pool.FailureStreaks.Containers}
	var hosts []*Member
	var records []*inventory.Machine
	contained := map[machine.ID][]*Member{}
	for _, m := range members {
		host := m.ID.Host()
		if host == "" {
			records = append(records, &m.Machine)
			a.worked = a.worked || (m.Spent() && !pool.EndedEarly(&m.Machine) && !pool.Outdated(&m.Machine, now))
		}
		if m.Instance.Status == instance.Destroying && m.Instance.Message != "" {
			a.undestroyed = earlier(a.undestroyed, m)
		}
		switch {
		case m.Life != machine.Alive && m.Run.Final:
		case m.Removal.WrittenOff, m.Life == machine.Dying && m.Busy && m.Agent.Status == machine.AgentDown:
			a.doubtful++
		case m.Life == machine.Dying && m.Busy:
			a.leaving, a.busy = a.leaving+1, a.busy+1
		case m.Life != machine.Alive:
			a.leaving++
		case host == "":
			hosts = append(hosts, m)
		default:
			contained[host] = append(contained[host], m)
		}
	}
	for _, host := range hosts {
		a.machines.count(pool, host, pool.Outdated(&host.Machine, now), awake, now)
		if host.Failed() || host.Down() {
			continue
		}
		a.containers.wanted += pool.PerHost()
		for _, m := range contained[host.ID] {
			a.containers.count(pool, m, pool.Misfit(&m.Machine), awake, now)
		}
	}
	spending := safeguard.Tally(pool.ReplacementPolicy, a.machines.wanted, slices.Values(records), s.Model.Config, now)
	spending.AbandonedAttempts = s.Abandoned[pool.Name]
	if leave := safeguard.JudgeStart(safeguard.NewMachine, safeguard.Spending{Pool: spending}); leave.Count == 0 {
		a.bound = leave.Reason
	}

	p := Pool{Wanted: a.machines.wanted, Ready: a.machines.serving, Outdated: a.machines.old + a.containers.old}
	p.Status, p.Message = a.judge()
	if pool.OnExit == work.Replace && p.Outdated == 0 && a.turnsOver() {
		if p.Status == PoolScaling && a.busy == 0 {
			p.Message = ""
		}
		p.Status = PoolReady
	}
	return p
}

// turnsOver reports whether a pool of single-use machines does its work. They come and go all
// the time, so one that works must do.
func (a *assessment) turnsOver() bool {
	m := &a.machines
	if a.undestroyed != nil || a.heldByBound() || m.live > m.wanted || m.wanted == 0 {
		return false
	}
	if m.setback.Failures > 0 && !m.recovered {
		return false
	}
	return (m.serving > 0 || a.worked) && a.containers.serving >= min(1, a.containers.wanted)
}

func (a *assessment) heldByBound() bool {
	return a.bound != "" && a.machines.live-a.machines.old < a.machines.wanted
}

// waste says what the pool pays for and cannot get rid of, and what that holds up.
func (a *assessment) waste() string {
	var parts []string
	if a.heldByBound() {
		parts = append(parts, "no machine is added: "+a.bound)
	}
	if m := a.undestroyed; m != nil {
		parts = append(parts, fmt.Sprintf("cannot destroy the instance of machine %s: %s", m.ID, m.Instance.Message))
	}
	if leftovers := a.Abandoned[a.pool.Name].Leftovers; a.heldByBound() && leftovers > 0 {
		parts = append(parts, fmt.Sprintf("see %s with: croft harvest%s", text.Count(leftovers, "leftover instance"), a.flag()))
	}
	return strings.Join(parts, "; ")
}

func (a *assessment) judge() (PoolStatus, string) {
	if a.pool.Expired(a.now) && a.machines.live+a.leaving+a.doubtful == 0 {
		return PoolExpired, "it expired at " + formatTime(a.pool.Expires.From(a.pool.Created))
	}
	waste := func(*census) (PoolStatus, string) {
		if message := a.waste(); message != "" {
			return PoolDegraded, message
		}
		return "", ""
	}
	for _, verdict := range []func(*census) (PoolStatus, string){a.failure, waste, a.trouble, a.progress} {
		for _, c := range []*census{&a.machines, &a.containers} {
			if status, message := verdict(c); status != "" {
				return status, message
			}
		}
	}
	switch {
	case a.busy > 0:
		return PoolScaling, fmt.Sprintf("removing %d, of which %d busy, for at most busy-timeout", a.leaving, a.busy)
	case a.leaving > 0:
		return PoolScaling, fmt.Sprintf("removing %d", a.leaving)
	}
	if a.doubtful > 0 {
		return PoolReady, "it also keeps " + text.Count(a.doubtful, "silent machine") + ", in case work is going on"
	}
	return PoolReady, ""
}

func (a *assessment) failure(c *census) (status PoolStatus, message string) {
	switch until := c.setback.Until(); {
	case c.live-c.old > c.wanted:
		return "", "" // the failed ones are about to go
	case c.failed != nil:
		status, message = PoolFailed, fmt.Sprintf("machine %s: %s; ", c.failed.ID, c.failed.Trouble())
		if a.pool.HealAfter != option.Never {
			message += "it is replaced at " + formatTime(c.healsAt) + ", or "
		}
		message += "try again with: croft machine retry --all" + a.flag()
	case c.live-c.old < c.wanted && until.After(a.now):
		status = PoolDegraded
		if until.Sub(a.now) > soon {
			status = PoolFailed
		}
		message = fmt.Sprintf("%s; after %s in a row, the next %s waits until %s, or for: croft machine retry --all%s",
			c.setback.Cause, text.Count(c.setback.Failures, "failure"), c.noun, formatTime(until), a.flag())
	default:
		return "", ""
	}
	if c.old > 0 {
		message = c.stopped() + ": " + message
	}
	return status, message
}

func (a *assessment) trouble(c *census) (PoolStatus, string) {
	switch {
	case a.pool.TooManyDown(c.down, c.wanted) && c.wanted > 0:
		return PoolDegraded, fmt.Sprintf("healing is paused: %s are down, which is more than max-unhealthy (%v); mend their network, raise that, or remove them",
			text.Count(c.down, c.noun), a.pool.MaxUnhealthy)
	case c.troubled != nil && c.old > 0 && !c.troubled.Down():
		return PoolDegraded, fmt.Sprintf("%s: machine %s: %s", c.stopped(), c.troubled.ID, c.troubled.Trouble())
	case c.troubled != nil:
		return PoolDegraded, fmt.Sprintf("machine %s: %s", c.troubled.ID, c.troubled.Trouble())
	case c.setback.Failures > 1 && !c.recovered && c.serving-c.old < c.wanted:
		return PoolDegraded, fmt.Sprintf("trying again after %s in a row; %s", text.Count(c.setback.Failures, "failure"), c.setback.Cause)
	}
	return "", ""
}

func (a *assessment) progress(c *census) (PoolStatus, string) {
	enough := c.wanted
	if c == &a.containers && c.wanted > 0 {
		lasting := 0
		for _, kind := range a.pool.Containers {
			if kind.OnExit != work.Replace {
				lasting += kind.Count
			}
		}
		enough = min(enough, c.wanted/a.pool.PerHost()*lasting+1)
	}
	switch {
	case a.Model.Paused && (c.old > 0 || c.live > c.wanted):
		return PoolScaling, fmt.Sprintf("%d that should go stay while the model is paused", cmp.Or(c.old, c.live-c.wanted))
	case c.old > 0 && c.waiting != nil && a.lacksRoom(c.waiting) != "":
		return PoolRolling, fmt.Sprintf("the roll is blocked: %s; make room for machine %s, or let an old one go first with max-unavailable: 1", a.lacksRoom(c.waiting), c.waiting.ID)
	case c.old > 0:
		return PoolRolling, text.Count(c.old, "outdated "+c.noun) + " to go"
	case c.live > c.wanted:
		return PoolScaling, fmt.Sprintf("removing %d", c.live-c.wanted+a.leaving)
	case c.serving < enough:
		return PoolScaling, "waiting for " + text.Count(c.wanted-c.serving, c.noun)
	}
	return "", ""
}

// lacksRoom says why a machine cannot start, if that is for want of room.
func (a *assessment) lacksRoom(m *Member) string {
	switch {
	case strings.HasPrefix(m.Instance.Message, provision.NoCapacity):
		return m.Instance.Message
	case a.Full && m.Attempt.Token == "" && m.ID.Host() == "":
		return "the model is at max-instances"
	}
	return ""
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
