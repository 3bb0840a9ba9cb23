package provisioner

import (
	"time"
)

// RetryStrategy says how often a start that failed is tried again, and when.
type RetryStrategy struct {
	delay time.Duration
	count int
}

// NewRetryStrategy returns the strategy that tries count more times after the
// first, with delay between the tries.
func NewRetryStrategy(delay time.Duration, count int) RetryStrategy {
	return RetryStrategy{delay: max(0, delay), count: max(0, count)}
}

// Exhausted reports whether no try follows that many failed ones.
func (s RetryStrategy) Exhausted(failed int) bool {
	return failed > s.count
}

// Next returns the earliest time of a machine's next try. It is worked out from
// the last failure, so a new strategy also holds for machines that already wait.
func (s RetryStrategy) Next(failed int, last time.Time) time.Time {
	if failed == 0 {
		return time.Time{}
	}
	return last.Add(s.delay)
}

// maxDoublings bounds a back-off at 256 times its first wait.
const maxDoublings = 8

// backOff returns the wait after so many failures in a row, for calls that are never given up.
// The wait begins at first, and doubles with each further failure, up to longest. It is never
// shorter than first.
func backOff(first, longest time.Duration, failures int) time.Duration {
	doubled := first << min(failures-1, maxDoublings)
	return max(first, min(doubled, longest))
}
