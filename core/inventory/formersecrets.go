package inventory

import (
	"slices"
	"time"
)

// Every log is searched for every former secret. Without these limits, a credential that is replaced
// every hour would make that slower for ever.
const (
	maxFormerSecrets = 200
	maxFormerBytes   = 1 << 20
)

// FormerSecret is a secret value that was in use until some time.
type FormerSecret struct {
	Value string    `json:"value"`
	Until time.Time `json:"until"`
}

// FormerSecrets remembers secrets that have been replaced, so that they are still masked. Such a
// secret is still in the files, states and resources that were made with it, and is often still
// valid. The secret that went out of use first comes first.
type FormerSecrets []FormerSecret

// WithRetired returns a copy that also has the given values, as secrets that were in use until now. The
// copy lacks the oldest of the earlier secrets, as far as those are beyond the limits. But it keeps
// any for which stillHeld reports that something stored, such as a stack's state, contains it.
func (f FormerSecrets) WithRetired(values []string, now time.Time, stillHeld func(value string) bool) FormerSecrets {
	values = slices.Compact(slices.Sorted(slices.Values(values)))

	var kept FormerSecrets
	var count, size int
	for _, secret := range slices.Backward(f) {
		if _, usedAgain := slices.BinarySearch(values, secret.Value); usedAgain {
			continue // It is added below, with its new time.
		}
		count++
		size += len(secret.Value)
		withinLimits := count <= maxFormerSecrets && size <= maxFormerBytes
		if withinLimits || stillHeld(secret.Value) {
			kept = append(kept, secret)
		}
	}
	slices.Reverse(kept)

	for _, value := range values {
		kept = append(kept, FormerSecret{Value: value, Until: now})
	}
	return kept
}

// Since returns the values that were in use at the given time or later. It leaves out the values
// in plain, which a user has since declared not to be secret.
func (f FormerSecrets) Since(since time.Time, plain []string) []string {
	var values []string
	for _, secret := range f {
		if !secret.Until.Before(since) && !slices.Contains(plain, secret.Value) {
			values = append(values, secret.Value)
		}
	}
	return values
}
