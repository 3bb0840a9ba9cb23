package state

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// A user's answer covers what the question showed, and no more. A question can stay open for
// hours, so each request that follows one says what was shown, and is checked in the
// transaction that carries it out.

// ErrChanged is the kind of error for a request that would now destroy more than its
// question showed. The caller asks again.
const ErrChanged = errors.ConstError("changed since the question")

// Shown is the removals that a question showed. It is nil if there was no question.
type Shown struct {
	Removals []Removal
}

// check refuses removals that go beyond those that were shown.
func (s *Shown) check(removals []Removal) error {
	if s == nil {
		return nil
	}
	byMachine := make(map[machine.ID]Removal, len(s.Removals))
	for _, r := range s.Removals {
		byMachine[r.Machine] = r
	}
	for _, r := range removals {
		if was, ok := byMachine[r.Machine]; !ok || !was.covers(r) {
			return refuse(ErrChanged, "machine %s has changed since the question was asked, so nothing was done", r.Machine)
		}
	}
	return nil
}

// covers reports whether a user who has agreed to one removal has agreed to another of the same machine.
func (r Removal) covers(other Removal) bool {
	if other.Instance == "" || other.Kept {
		return true
	}
	if r.Kept || r.Instance != other.Instance || (other.EndsWork && !r.EndsWork) {
		return false
	}
	for _, id := range other.Ends {
		if !slices.Contains(r.Ends, id) {
			return false
		}
	}
	return true
}

// ShownCount is the count that a pool had when a question about it was asked. It is nil if
// there was no question.
type ShownCount *int32

// checkCount refuses a change that leaves a pool with remaining of its present machines, if the
// pool has grown since the question.
func (t *modelTx) checkCount(pool inventory.Pool, shown ShownCount, remaining int) error {
	if count := pool.Wanted(t.now); shown != nil && count > max(int(*shown), remaining) {
		return refuse(ErrChanged, "pool %q now has %s, and not %d, so nothing was done", pool.Name, text.Count(count, "machine"), *shown)
	}
	return nil
}
