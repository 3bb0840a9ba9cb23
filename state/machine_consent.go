package state

import (
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// A user's answer covers what the question showed, and no more. A question can stay open for hours.
// So each request that follows one says what was shown, and the transaction that carries the
// request out compares that with what it is about to destroy.

// ErrChanged is the kind of error for a request that would now destroy more than its question
// showed. The caller asks again.
const ErrChanged = errors.ConstError("changed since the question")

// Removal describes one machine that goes, or whose instance does.
type Removal struct {
	Machine  machine.ID
	Pool     string
	Instance instance.ID

	// Kept is set if the instance stays.
	Kept bool

	// Busy is set if the machine's work may hold the removal up.
	Busy bool

	// EndsWork is set if the machine is busy, and its work is not waited for.
	EndsWork bool

	// Ends are the kept containers that end with the instance.
	Ends []instance.ID

	// Holder is the zero value unless a user holds the machine. Volumes has the paths of that claim's volumes
	// which are deleted.
	Holder  inventory.Holder
	Volumes []string
}

// covers reports whether a user who has agreed to this removal has also agreed to another removal
// of the same machine.
func (r Removal) covers(other Removal) bool {
	isSameClaim := r.Holder.By == other.Holder.By && r.Holder.Name == other.Holder.Name
	if other.Holder.By != "" && (!isSameClaim || !containsAll(r.Volumes, other.Volumes)) {
		return false
	}

	destroysNothing := other.Instance == "" || other.Kept
	if destroysNothing {
		return true
	}
	if r.Kept || r.Instance != other.Instance {
		return false
	}
	if other.EndsWork && !r.EndsWork {
		return false
	}
	return containsAll(r.Ends, other.Ends)
}

func containsAll[T comparable](shown, present []T) bool {
	return !slices.ContainsFunc(present, func(item T) bool { return !slices.Contains(shown, item) })
}

// Shown has the removals that a question showed. A nil Shown says that there was no question.
type Shown struct {
	Removals []Removal
}

// check refuses removals that go beyond those that were shown.
func (s *Shown) check(removals []Removal) error {
	if s == nil {
		return nil
	}
	agreed := make(map[machine.ID]Removal, len(s.Removals))
	for _, removal := range s.Removals {
		agreed[removal.Machine] = removal
	}
	for _, removal := range removals {
		shown, wasShown := agreed[removal.Machine]
		if !wasShown || !shown.covers(removal) {
			return refuse(ErrChanged, "machine %s has changed since the question was asked, so nothing was done", removal.Machine)
		}
	}
	return nil
}

// ShownCount is the count that a pool had when a question about it was asked. It is nil if there
// was no question.
type ShownCount *int32

// checkPoolHasNotGrown refuses a change that would remove machines which a pool has gained since
// the question. The change leaves the pool with remaining of its present machines.
func checkPoolHasNotGrown(pool inventory.Pool, shown ShownCount, remaining int, now time.Time) error {
	if shown == nil {
		return nil
	}
	count := pool.Wanted(now)
	if count > int(*shown) && count > remaining {
		return refuse(ErrChanged, "pool %q now has %s, and not %d, so nothing was done",
			pool.Name, text.Count(count, "machine"), *shown)
	}
	return nil
}
