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

// backOff is the wait after the nth failure in a row of what is never given up.
func backOff(first, most time.Duration, n int) time.Duration {
	return min(first<<min(n-1, 8), max(first, most))
}
