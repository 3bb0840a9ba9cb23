// Package scale has the rule by which a pool follows demand. It is not offered to other programs.
//
// A pool with a [Policy] wants as many machines as are busy, as jobs are waiting, and as it is to have
// spare. Begin with [Policy.Size]. The rule reads levels, and counts no events, so nothing that is lost
// or repeated on the way can leave a pool with the wrong size.
package scale

import (
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Limits bound a pool's size.
type Limits struct {
	Min, Max int

	// Spare is how many idle machines are kept ready.
	Spare int
}

// A Policy is the key "scale" of a pool.
type Policy struct {
	Limits

	// IdleTimeout is how long a machine that the pool does not want any more may be idle.
	IdleTimeout time.Duration

	// Schedule overrides the limits. Only the first entry that fits a moment counts.
	Schedule []Entry
}

// MaxEntries is the most that a schedule may have.
const MaxEntries = 50

// Validate refuses limits that contradict each other, at any time.
func (p Policy) Validate() error {
	if p.Max == unset {
		return errors.New("scale needs max, the most machines that the pool may have")
	}
	if p.Min > p.Max {
		return errors.Errorf("scale has min %d, which is more than its max %d", p.Min, p.Max)
	}
	if p.Spare > p.Max {
		return errors.Errorf("scale has spare %d, which is more than its max %d", p.Spare, p.Max)
	}
	if len(p.Schedule) > MaxEntries {
		return errors.Errorf("a schedule has at most %d entries", MaxEntries)
	}
	for i, entry := range p.Schedule {
		limits := entry.override(p.Limits)
		if entry.Limits == (Limits{Min: unset, Max: unset, Spare: unset}) {
			return errors.Errorf("entry %d of the schedule sets none of min, max and spare", i+1)
		}
		// An entry that only lowers max, as for a weekend, lowers min with it.
		if entry.Min > limits.Max {
			return errors.Errorf("entry %d of the schedule has min %d, which is more than the max %d", i+1, entry.Min, limits.Max)
		}
	}
	return nil
}

// DefaultDemandLifetime is how long a Demand holds unless its user says otherwise.
const DefaultDemandLifetime = 5 * time.Minute

// A Demand says that some jobs are waiting for a machine. It lapses unless it is renewed.
type Demand struct {
	Jobs  int
	Until time.Time
}

// At returns how many jobs are waiting at a moment.
func (d Demand) At(now time.Time) int {
	if now.Before(d.Until) {
		return d.Jobs
	}
	return 0
}

// A Load is what a pool has to do, and what its machines are doing.
type Load struct {
	Waiting int

	// Busy counts the machines that have a job, and Idle those that could take one now.
	Busy, Idle int

	// Stopped counts the machines that users have turned off. They can take no job, and must not go for that.
	Stopped int

	// Starting counts the machines that are on their way to being idle.
	Starting int

	// Spent and Broken count the machines that have no job, and can take none. Those that are spent
	// have shown that they work, by doing one.
	Spent, Broken int

	// Draining counts the machines that are to go, and still have a job. They are not among the busy.
	Draining int
}

// AtWork returns how many machines have a job, whether or not they are to go.
func (l Load) AtWork() int { return l.Busy + l.Draining }

// Alive returns how many machines the pool counts on, whatever they are doing.
func (l Load) Alive() int { return l.Busy + l.Idle + l.Stopped + l.Starting + l.Spent + l.Broken }

// A Size is how many machines a pool wants, with the terms that have led to that.
type Size struct {
	Wanted int

	Load   Load
	Limits Limits

	// Entry is the number of the schedule's entry that holds, from 1. It is 0 if none does.
	Entry int

	// StandIns is how many machines are wanted in the place of those that can take no job.
	StandIns int
}

// Size returns how many machines a pool wants for a load.
func (p Policy) Size(load Load, now time.Time) Size {
	size := Size{Load: load}
	size.Limits, size.Entry = p.limitsAt(now)

	size.StandIns = load.standInsFor(load.Waiting + size.Limits.Spare)
	size.Wanted = min(max(size.unbounded(), size.Limits.Min), size.Limits.Max)
	return size
}

// standInsFor returns how many more machines a pool must have, so that the needed number can take a job.
func (l Load) standInsFor(needed int) int {
	if needed == 0 {
		return 0
	}
	// If every new machine breaks, one stand-in for each would grow the pool to its max, past its back-off.
	return l.Spent + min(l.Broken, needed)
}

func (s Size) unbounded() int {
	return s.Load.Busy + s.Load.Waiting + s.Limits.Spare + s.Load.Stopped + s.StandIns
}

// IsHeldByMax reports whether jobs wait for which the pool may add no machine.
func (s Size) IsHeldByMax() bool {
	return s.Load.Waiting > 0 && s.Load.Busy+s.Load.Stopped+s.Load.Waiting+s.Load.standInsFor(s.Load.Waiting) > s.Limits.Max
}

// Reason says why the pool wants this size, as in "3 machines: 1 busy + 2 waiting + 0 spare".
func (s Size) Reason() string {
	reason := fmt.Sprintf("%s: %d busy + %d waiting + %d spare", text.Count(s.Wanted, "machine"), s.Load.Busy, s.Load.Waiting, s.Limits.Spare)
	if s.Load.Stopped > 0 {
		reason += fmt.Sprintf(" + %d stopped", s.Load.Stopped)
	}
	if s.StandIns > 0 {
		reason += fmt.Sprintf(" + %d that can take no job", s.StandIns)
	}
	switch {
	case s.unbounded() > s.Wanted:
		reason += fmt.Sprintf(", but max is %d", s.Limits.Max)
	case s.unbounded() < s.Wanted:
		reason += fmt.Sprintf(", but min is %d", s.Limits.Min)
	}
	if s.Entry > 0 {
		reason += fmt.Sprintf(", by entry %d of its schedule", s.Entry)
	}
	return reason
}
