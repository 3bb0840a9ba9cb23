// Package usage adds up the time that machines have run, and what that has cost. It is not offered to other
// programs. Begin with [Sum].
package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Retention is how long the time of a machine that is gone can be asked for.
const Retention = 400 * 24 * time.Hour

// A Price is what one hour of a machine costs, in millionths of the user's currency. It is 0 if that is not known.
type Price int64

const (
	millionths = 1e6
	maxPrice   = 1e9
)

var pricePattern = text.Pattern(`^([0-9]+|[0-9]*\.[0-9]{1,6})$`)

// Set implements option.Value.
func (p *Price) Set(typed string) error {
	amount, err := strconv.ParseFloat(cmp.Or(typed, "0"), 64)
	if err != nil || amount > maxPrice || (typed != "" && !pricePattern().MatchString(typed)) {
		return errors.Errorf("%q is not a price; give what an hour costs as a bare number with a point and at most six decimals, such as 0.0416",
			text.Line(typed))
	}
	*p = Price(math.Round(amount * millionths))
	return nil
}

// String implements option.Value.
func (p Price) String() string {
	if p == 0 {
		return ""
	}
	return strconv.FormatFloat(float64(p)/millionths, 'f', -1, 64)
}

// A Span is the time of some alike machines, which all ran between two moments.
type Span struct {
	// Pool is empty for machines that were added by hand, and User names the token that added those.
	Pool, User string
	Price      Price

	Began, Ended time.Time

	// Machines counts those whose time ends in this span, so that each is counted once.
	Machines         int
	Hours, BusyHours float64
}

// shareSince returns how much of a span lies after a moment. Its time is taken to be spread evenly.
func (s Span) shareSince(since time.Time) float64 {
	switch {
	case !s.Began.Before(since):
		return 1
	case !s.Ended.After(since):
		return 0
	default:
		return float64(s.Ended.Sub(since)) / float64(s.Ended.Sub(s.Began))
	}
}

// A Grouping says what each line of a sum is about.
type Grouping string

// The groupings.
const (
	ByPool Grouping = "pool"
	ByUser Grouping = "user"
)

// ParseGrouping reads what a user has typed. The default is ByPool.
func ParseGrouping(typed string) (Grouping, error) {
	known := []Grouping{ByPool, ByUser}
	parsed := cmp.Or(Grouping(typed), ByPool)
	if !slices.Contains(known, parsed) {
		return "", errors.Errorf("usage is not kept by %q; %s", text.Line(typed), text.Suggest(typed, known))
	}
	return parsed, nil
}

// A Line is the usage of one pool, or of one user.
type Line struct {
	// Name is empty for the machines that have no pool, or no user.
	Name string

	Machines         int
	Hours, BusyHours float64

	// Cost is that of the hours that have a price. IsPriced is set if there are any.
	Cost     float64
	IsPriced bool
}

// BusyShare returns the part of the hours in which the machines had a job, from 0 to 1.
func (l Line) BusyShare() float64 {
	if l.Hours == 0 {
		return 0
	}
	return l.BusyHours / l.Hours
}

// Sum adds up what lies after a moment of some spans, and returns the lines in the order of their names.
func Sum(spans []Span, since time.Time, by Grouping) []Line {
	lines := map[string]Line{}
	for _, span := range spans {
		share := span.shareSince(since)
		if share == 0 {
			continue
		}
		name := span.Pool
		if by == ByUser {
			name = span.User
		}

		line := lines[name]
		line.Name = name
		line.Machines += span.Machines
		hours := share * span.Hours
		line.Hours += hours
		line.BusyHours += share * span.BusyHours
		if span.Price > 0 {
			line.Cost += hours * float64(span.Price) / millionths
			line.IsPriced = true
		}
		lines[name] = line
	}
	for name, line := range lines {
		// A host and its containers can be busy at the same time.
		line.BusyHours = min(line.BusyHours, line.Hours)
		lines[name] = line
	}
	return slices.SortedFunc(maps.Values(lines), func(a, b Line) int { return cmp.Compare(a.Name, b.Name) })
}
