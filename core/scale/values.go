package scale

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A host may lack the database of time zones.

	"github.com/juju/errors"
)

// This file has the types of value that a policy's keys take. Each is an option.Value.

const (
	// unset stands for a number that is left out.
	unset = -1

	// MaxCount is the most that any of the limits, and a demand, may be.
	MaxCount = 100_000
)

// A count is a whole number of machines, or unset.
type count struct {
	of         *int
	isRequired bool
}

func (c count) Set(s string) error {
	if s == "" && !c.isRequired {
		*c.of = unset
		return nil
	}
	number, err := strconv.Atoi(s)
	if err != nil || number < 0 || number > MaxCount {
		return errors.Errorf("%q is not a whole number from 0 to %d", s, MaxCount)
	}
	*c.of = number
	return nil
}

func (c count) String() string {
	if *c.of == unset {
		return ""
	}
	return strconv.Itoa(*c.of)
}

// Days are some days of the week, by time.Weekday.
type Days [7]bool

// week is in the order in which days are written.
var week = []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday, time.Saturday, time.Sunday}

func shortName(day time.Weekday) string { return strings.ToLower(day.String()[:3]) }

func (d Days) has(day time.Weekday) bool { return d[day] }

// Set reads days and ranges of days, such as "mon-fri" or "sat, sun". A range may run over the weekend.
func (d *Days) Set(s string) error {
	*d = Days{}
	for item := range strings.SplitSeq(s, ",") {
		firstName, lastName, isRange := cutRange(item)
		if !isRange {
			lastName = firstName
		}
		first, firstIsKnown := parseDay(firstName)
		last, lastIsKnown := parseDay(lastName)
		if !firstIsKnown || !lastIsKnown {
			return errors.Errorf("%q is not a day or a range of days, such as sat or mon-fri", strings.TrimSpace(item))
		}
		for day := first; day != last; day = (day + 1) % 7 {
			d[day] = true
		}
		d[last] = true
	}
	return nil
}

// cutRange splits a range at its hyphen, or at the dash that an editor has made of that.
func cutRange(s string) (first, last string, isRange bool) {
	first, last, isRange = strings.Cut(strings.ReplaceAll(s, "–", "-"), "-")
	return strings.TrimSpace(first), strings.TrimSpace(last), isRange
}

func parseDay(name string) (_ time.Weekday, isKnown bool) {
	index := slices.IndexFunc(week, func(day time.Weekday) bool {
		return strings.EqualFold(name, shortName(day)) || strings.EqualFold(name, day.String())
	})
	if index < 0 {
		return 0, false
	}
	return week[index], true
}

// String joins days in a row into a range.
func (d Days) String() string {
	var items []string
	for i := 0; i < len(week); i++ {
		if !d.has(week[i]) {
			continue
		}
		first := i
		for i+1 < len(week) && d.has(week[i+1]) {
			i++
		}
		item := shortName(week[first])
		if i > first {
			item += "-" + shortName(week[i])
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}

// Hours are the minutes of a day from one up to another. They run past midnight unless from is the less.
type Hours struct{ from, until int }

// Set reads a range such as "08:00-18:00".
func (h *Hours) Set(s string) error {
	first, last, _ := cutRange(s)
	from, fromIsValid := parseTimeOfDay(first)
	until, untilIsValid := parseTimeOfDay(last)
	if !fromIsValid || !untilIsValid || from == minutesInDay || from == until {
		return errors.Errorf("%q is not a range of hours, such as 08:00-18:00", s)
	}
	*h = Hours{from: from, until: until}
	return nil
}

func parseTimeOfDay(s string) (minute int, isValid bool) {
	if s == "24:00" {
		return minutesInDay, true
	}
	parsed, err := time.Parse("15:04", s)
	return minuteOfDay(parsed), err == nil
}

func (h Hours) String() string {
	return fmt.Sprintf("%02d:%02d-%02d:%02d", h.from/60, h.from%60, h.until/60, h.until%60)
}

// A Zone is the name of a time zone.
type Zone string

// locations has each zone that has been loaded, by its name. Loading one takes long, and a pool is read often.
var locations sync.Map

// Set reads a name such as Europe/Berlin.
func (z *Zone) Set(s string) error {
	if _, isLoaded := locations.Load(Zone(s)); !isLoaded {
		location, err := time.LoadLocation(s)
		// The zone Local would differ from one controller to the next.
		if err != nil || s == "" || s == "Local" {
			return errors.Errorf("%q is not the name of a time zone, such as Europe/Berlin or UTC", s)
		}
		locations.Store(Zone(s), location)
	}
	*z = Zone(s)
	return nil
}

func (z Zone) String() string { return string(z) }

// location is for a zone that has been Set.
func (z Zone) location() *time.Location {
	location, _ := locations.Load(z)
	return location.(*time.Location)
}
