package status

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
)

// sizeOf returns how many machines a pool wants now. A plan may not have caught up with that yet.
func sizeOf(pool inventory.Pool, members []*Member, now time.Time) scale.Size {
	records := make([]*inventory.Machine, len(members))
	for i, m := range members {
		records[i] = &m.Machine
	}
	load := pool.Load(records, now)
	if !pool.FollowsDemand(now) {
		return scale.Size{Wanted: pool.Wanted(now), Load: load}
	}
	return pool.Scale.Size(load, now)
}

// explainSize says why the pool has its size.
func (a *assessment) explainSize() string {
	switch {
	case a.pool.FollowsDemand(a.now):
		return text.Clauses("it wants "+a.size.Reason(), a.describeLingering(), a.describeDraining())
	case a.pool.Expired(a.now):
		return "it wants no machines, since it has expired"
	default:
		return "it wants " + text.Count(a.size.Wanted, "machine") + ", which is its count"
	}
}

// describeDemand says why jobs have to wait, or why the pool has more machines than it wants. It returns ""
// if neither is so.
func (a *assessment) describeDemand() string {
	load := a.size.Load
	waiting := text.Count(load.Waiting, "job")
	if a.pool.WaitingClaims == load.Waiting {
		waiting = text.Count(load.Waiting, "claim")
	}
	switch {
	case load.Waiting == 0 && a.pool.FollowsDemand(a.now):
		return a.describeLingering()
	case load.Waiting == 0 || a.pool.Expired(a.now):
		return ""
	case a.summary.Model.Paused:
		return "it has " + waiting + " waiting, and starts no machine while the model is paused"
	case a.pool.FollowsDemand(a.now) && a.size.IsHeldByMax():
		return fmt.Sprintf("it is at its max of %d, with %s waiting", a.size.Limits.Max, waiting)
	case a.idleDespiteBacklog != nil:
		return fmt.Sprintf("it has %s waiting, and machine %s has taken none; see: %s",
			waiting, a.idleDespiteBacklog.ID, a.summary.machineCommand("logs", a.idleDespiteBacklog.ID))
	case !a.pool.FollowsDemand(a.now):
		return fmt.Sprintf("it has %s waiting, and a fixed count of %d", waiting, a.size.Wanted)
	case a.pool.Backlog.Jobs > load.Idle+load.Starting && a.pool.Strategy == inventory.Recreate && a.leaving > 0:
		return "it has " + waiting + " waiting for an old machine to go, since its strategy is recreate"
	case a.pool.Backlog.Jobs+a.pool.WaitingClaims > load.Idle:
		return text.Clauses("it has "+waiting+" waiting for a machine to start", a.explainOneStart())
	default:
		return a.describeLingering()
	}
}

// explainOneStart says what the pool's first machine without an instance waits for, if it has one.
func (a *assessment) explainOneStart() string {
	m := a.machines.waiting
	if m == nil {
		return ""
	}
	return fmt.Sprintf("machine %s: %s", m.ID, a.summary.explainInstance(m, nil, a.now))
}

// findForgeTrouble looks for a forge that cannot be watched.
func (a *assessment) findForgeTrouble() finding {
	if a.pool.Backlog.Trouble == "" || a.pool.Expired(a.now) {
		return finding{}
	}
	return finding{status: PoolDegraded, message: "cannot watch its forge: " + a.pool.Backlog.Trouble}
}

func (a *assessment) describeLingering() string {
	lingering := a.kept() - max(a.size.Wanted, a.claimed.all)
	switch {
	case lingering <= 0:
		return ""
	case a.summary.Model.Paused:
		return fmt.Sprintf("it keeps %d more while the model is paused", lingering)
	case a.pool.Backlog.Trouble != "":
		return fmt.Sprintf("it keeps %d more until its forge answers", lingering)
	case a.pool.Scale.IdleTimeout == option.Never:
		return fmt.Sprintf("it keeps %d more, since its idle-timeout is never", lingering)
	default:
		return fmt.Sprintf("it keeps %d more, each until it has been idle for %s", lingering, option.FormatDuration(a.pool.Scale.IdleTimeout))
	}
}

func (a *assessment) describeDraining() string {
	if a.size.Load.Draining == 0 {
		return ""
	}
	return fmt.Sprintf("it is draining %d more, each until its job has ended", a.size.Load.Draining)
}
