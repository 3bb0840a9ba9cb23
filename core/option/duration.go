package option

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
)

const (
	day = 24 * time.Hour

	// maxDuration is the longest duration that a user can give, short of "never".
	maxDuration = 3650 * day
)

// Never is the duration that "never" stands for. It is an ordinary duration that no wait
// outlasts, so code can add it to a time without a special case.
const Never = 100 * 365 * day

// Duration is the Value of a time.Duration field. It takes 30s, 10m, 2h or 7d.
type Duration struct {
	// Of points to the field.
	Of *time.Duration

	// Least is the shortest duration that is allowed.
	Least time.Duration

	// Endless allows "never" and "none", which both set the field to Never.
	Endless bool
}

// Set implements Value.
func (d Duration) Set(s string) error {
	s = strings.ToLower(s)
	if d.Endless && (s == "never" || s == "none") {
		*d.Of = Never
		return nil
	}

	parsed, err := ParseDuration(s)
	if err != nil {
		return err
	}
	if parsed < d.Least || parsed > maxDuration {
		return errors.Errorf("%q is not between %v and 3650d", s, d.Least)
	}
	*d.Of = parsed
	return nil
}

// String implements Value.
func (d Duration) String() string { return FormatDuration(*d.Of) }

// ParseDuration is like time.ParseDuration, but ignores case, and allows whole days in front,
// as in 1d12h.
func ParseDuration(s string) (time.Duration, error) {
	parsed, err := time.ParseDuration(daysAsHours(strings.ToLower(s)))
	if err != nil {
		return 0, errors.Errorf("%q is not a duration with a unit, such as 500ms, 30s, 10m, 2h or 7d", s)
	}
	return parsed, nil
}

// daysAsHours rewrites "2d30m" as "48h30m". Text that does not begin with days is unchanged.
func daysAsHours(s string) string {
	number, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		return s
	}
	days, err := strconv.ParseUint(number, 10, 16)
	if err != nil {
		return s
	}
	return fmt.Sprintf("%dh%s", 24*days, rest)
}

// FormatDuration returns a duration as a person writes it: 7d and not 168h0m0s.
func FormatDuration(d time.Duration) string {
	switch {
	case d == Never:
		return "never"
	case d > day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d > 0 && d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d > 0 && d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}
