package inventory

import "time"

const (
	// firstBackOff is the wait after the second failure in a row. It doubles with each further
	// failure, up to maxBackOff, or up to maxMildBackOff for a mild failure.
	firstBackOff   = 5 * time.Second
	maxBackOff     = 30 * time.Minute
	maxMildBackOff = time.Minute

	// maxDoublings keeps the wait from overflowing in a long streak.
	maxDoublings = 20

	// failuresUntilWary is how long a streak must be before machines are added one at a time.
	failuresUntilWary = 3
)

// FailureStreaks has one streak for a pool's machines, and one for all their containers.
type FailureStreaks struct {
	Machines   FailureStreak `json:"machines,omitzero"`
	Containers FailureStreak `json:"containers,omitzero"`
}

// FailureStreak counts failures in a row, where each failed machine was the replacement for the
// one before. Machines that fail side by side count as one failure. A pool backs off by it.
type FailureStreak struct {
	Failures int `json:"failures"`

	// Last is when the latest failure was counted, and Cause is what went wrong then.
	Last  time.Time `json:"last"`
	Cause string    `json:"cause"`

	// Mild is set if the latest failure was only a run that ended early, which may be no fault.
	Mild bool `json:"mild,omitempty"`
}

// Until returns when the back-off ends, so that machines may be added again.
func (s FailureStreak) Until() time.Time {
	if s.Failures < 2 {
		return s.Last
	}

	longest := maxBackOff
	if s.Mild {
		longest = maxMildBackOff
	}
	doublings := min(s.Failures-2, maxDoublings)
	return s.Last.Add(min(firstBackOff<<doublings, longest))
}

// MustProveOneMachine reports whether one new machine must work before any more are added.
func (s FailureStreak) MustProveOneMachine() bool {
	return s.Failures >= failuresUntilWary
}

// NewMachinesFail returns why the machines of a pool's present definition fail. It is empty if one of
// them works, or if none is known to have failed.
func (s PoolSnapshot) NewMachinesFail() (cause string) {
	// A pool that goes on trying fails again within the longest back-off, so an older streak says nothing.
	streak := s.Pool.FailureStreaks.Machines
	if streak.Failures > 0 && !streak.Mild && s.Now.Sub(streak.Last) < 2*maxBackOff {
		cause = streak.Cause
	}
	for i := range s.Members {
		m := &s.Members[i]
		if m.ID.Host() != "" || s.Pool.Superseded(m) {
			continue
		}
		if m.Ready() {
			return ""
		}
		if m.Failed() {
			cause = m.Trouble()
		}
	}
	return cause
}

// Since reports whether a machine was made at or after the latest failure. Only such a machine
// can lengthen the streak, or show that it is over.
func (s FailureStreak) Since(m *Machine) bool {
	return !m.Created.Before(s.Last)
}
