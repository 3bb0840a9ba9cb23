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
	records := func(yield func(*inventory.Machine) bool) {
		for _, m := range members {
			if !yield(&m.Machine) {
				return
			}
		}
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
	switch {
	case !a.pool.FollowsDemand(a.now):
		return ""
	case a.size.IsHeldByMax():
		return fmt.Sprintf("it is at its max of %d, with %s waiting", a.size.Limits.Max, text.Count(a.size.Load.Waiting, "job"))
	default:
		return a.describeLingering()
	}
}

func (a *assessment) describeLingering() string {
	lingering := a.machines.wanted - a.size.Wanted
	switch {
	case lingering <= 0:
		return ""
	case a.summary.Model.Paused:
		return fmt.Sprintf("it keeps %d more while the model is paused", lingering)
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
