package state

import (
	"cmp"
	"slices"

	"github.com/juju/errors"
)

// MaxBatch is how many machines one call may add or name.
const MaxBatch = 10_000

// checkBatchSize refuses a call that names no id, or too many.
func checkBatchSize(count int) error {
	if count < 1 || count > MaxBatch {
		return refuse(errors.NotValid, "one command names from 1 to %d ids, not %d", MaxBatch, count)
	}
	return nil
}

// sortedUnique returns a sorted copy of a list, without repeats.
func sortedUnique[T cmp.Ordered](list []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(list)))
}
