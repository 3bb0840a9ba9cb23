package scale

import (
	"time"

	"github.com/croftworks/croft/core/option"
)

const minutesInDay = 24 * 60

// An Entry of a schedule overrides those of a pool's limits that it sets, for some hours of some days.
type Entry struct {
	Days  Days
	Hours Hours
	Zone  Zone

	// Limits has the value unset for each that stays as it is.
	Limits
}

// override returns the limits that hold during the entry.
func (e Entry) override(limits Limits) Limits {
	if e.Min != unset {
		limits.Min = e.Min
	}
	if e.Max != unset {
		limits.Max = e.Max
	}
	if e.Spare != unset {
		limits.Spare = e.Spare
	}
	limits.Min = min(limits.Min, limits.Max)
	return limits
}

// fits goes by what a clock on the wall shows in the entry's zone. Hours that run past midnight belong to
// the day on which they begin.
func (e Entry) fits(now time.Time) bool {
	local := now.In(e.Zone.location())
	minute := minuteOfDay(local)
	if e.Hours.from < e.Hours.until {
		return e.Days.has(local.Weekday()) && e.Hours.from <= minute && minute < e.Hours.until
	}
	if minute >= e.Hours.from {
		return e.Days.has(local.Weekday())
	}
	yesterday := (local.Weekday() + 6) % 7
	return e.Days.has(yesterday) && minute < e.Hours.until
}

func minuteOfDay(t time.Time) int { return 60*t.Hour() + t.Minute() }

// nextBoundary returns the next moment at which the entry may begin or cease to fit. That is when the clock
// reaches one of its hours, or is set forward or back.
func (e Entry) nextBoundary(now time.Time) time.Time {
	local := now.In(e.Zone.location())
	minutesTo := func(minute int) int {
		return (minute-minuteOfDay(local)-1+minutesInDay)%minutesInDay + 1
	}
	ahead := min(minutesTo(e.Hours.from), minutesTo(e.Hours.until))
	next := now.Truncate(time.Minute).Add(time.Duration(ahead) * time.Minute)

	if _, offsetEnds := local.ZoneBounds(); offsetEnds.After(now) && offsetEnds.Before(next) {
		return offsetEnds
	}
	return next
}

// limitsAt returns the limits at a moment, and the number of the entry that has set them, or 0.
func (p Policy) limitsAt(now time.Time) (_ Limits, entry int) {
	for i, candidate := range p.Schedule {
		if candidate.fits(now) {
			return candidate.override(p.Limits), i + 1
		}
	}
	return p.Limits, 0
}

// LowestMax returns the least that max ever is.
func (p Policy) LowestMax() int {
	lowest := p.Max
	for _, entry := range p.Schedule {
		lowest = min(lowest, entry.override(p.Limits).Max)
	}
	return lowest
}

// HighestMax returns the most machines that the pool may have at any time.
func (p Policy) HighestMax() int {
	highest := p.Max
	for _, entry := range p.Schedule {
		highest = max(highest, entry.override(p.Limits).Max)
	}
	return highest
}

// NextChange returns a moment before which the limits stay as they are now.
func (p Policy) NextChange(now time.Time) time.Time {
	next := now.Add(option.Never)
	for _, entry := range p.Schedule {
		if boundary := entry.nextBoundary(now); boundary.Before(next) {
			next = boundary
		}
	}
	return next
}
