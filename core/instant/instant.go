// Package instant compares points in time. It is not offered to other programs.
package instant

import "time"

// Latest returns the latest of the given times. It is the built-in max, which cannot take a
// time.Time.
func Latest(first time.Time, others ...time.Time) time.Time {
	latest := first
	for _, other := range others {
		if other.After(latest) {
			latest = other
		}
	}
	return latest
}

// Earliest returns the earlier of two times.
func Earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
