package inventory

import (
	"slices"
	"time"
)

// A secret that has been replaced is still in the files, states and resources that were made with it,
// and is often still valid. So it is remembered, to be masked. These limits keep a credential that is
// replaced every hour from making every log slower for ever.
const (
	maxFormerSecrets = 200
	maxFormerBytes   = 1 << 20
)

// FormerSecret is a value that was in use until some time.
type FormerSecret struct {
	Value string    `json:"value"`
	Until time.Time `json:"until"`
}

// FormerSecrets are in the order in which they were last in use.
type FormerSecrets []FormerSecret

// With returns the secrets, and values that have been in use until now. Past the limits it forgets
// the oldest, except those that something is known to hold still.
func (f FormerSecrets) With(values []string, now time.Time, held func(value string) bool) FormerSecrets {
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	var kept FormerSecrets
	count, size := 0, 0
	for _, secret := range slices.Backward(f) {
		if _, renewed := slices.BinarySearch(values, secret.Value); renewed {
			continue
		}
		count++
		size += len(secret.Value)
		if (count <= maxFormerSecrets && size <= maxFormerBytes) || held(secret.Value) {
			kept = append(kept, secret)
		}
	}
	slices.Reverse(kept)
	for _, value := range values {
		kept = append(kept, FormerSecret{Value: value, Until: now})
	}
	return kept
}

// Since returns the values that were in use at some time or later, without those that are now known to be plain.
func (f FormerSecrets) Since(since time.Time, plain []string) []string {
	var values []string
	for _, secret := range f {
		if !secret.Until.Before(since) && !slices.Contains(plain, secret.Value) {
			values = append(values, secret.Value)
		}
	}
	return values
}
