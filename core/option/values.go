package option

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
)

const day = 24 * time.Hour

// Never is the duration that no wait outlasts.
const Never = 100 * 365 * day

// Duration is a field that takes 30s, 10m, 2h or 7d.
type Duration struct {
	Of    *time.Duration
	Least time.Duration

	// Endless allows "never".
	Endless bool
}

// Set implements Value.
func (d Duration) Set(s string) error {
	const most = 3650 * day
	s = strings.ToLower(s)
	if d.Endless && (s == "never" || s == "none") {
		*d.Of = Never
		return nil
	}
	parsed, err := ParseDuration(s)
	if err != nil {
		return err
	}
	if *d.Of = parsed; parsed < d.Least || parsed > most {
		return errors.Errorf("%q is not between %v and 3650d", s, d.Least)
	}
	return nil
}

// ParseDuration is time.ParseDuration, with days too.
func ParseDuration(s string) (time.Duration, error) {
	hours := strings.ToLower(s)
	if count, rest, ok := strings.Cut(hours, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			hours = fmt.Sprint(24*days, "h", rest)
		}
	}
	parsed, err := time.ParseDuration(hours)
	if err != nil {
		return 0, errors.Errorf("%q is not a duration with a unit, such as 500ms, 30s, 10m, 2h or 7d", s)
	}
	return parsed, nil
}

// String implements Value.
func (d Duration) String() string { return FormatDuration(*d.Of) }

// FormatDuration returns a duration as a person writes it.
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

// Share is a number of machines, or a percentage of some count.
type Share struct {
	N       int
	Percent bool
}

// Set implements Value.
func (s *Share) Set(text string) error {
	number, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 20)
	if err != nil || (percent && n > 100) {
		return errors.Errorf("%q is neither a whole number nor a percentage from 0%% to 100%%", text)
	}
	*s = Share{N: int(n), Percent: percent}
	return nil
}

// String implements Value.
func (s Share) String() string {
	if s.Percent {
		return strconv.Itoa(s.N) + "%"
	}
	return strconv.Itoa(s.N)
}

// Floor returns the share of a count, rounded down.
func (s Share) Floor(count int) int {
	if s.Percent {
		return count * s.N / 100
	}
	return s.N
}

// Ceil returns the share of a count, rounded up.
func (s Share) Ceil(count int) int {
	if s.Percent {
		return (count*s.N + 99) / 100
	}
	return s.N
}

// Deadline is a time, or a duration from some beginning. The zero value never comes.
type Deadline struct {
	At    time.Time
	After time.Duration
}

// Set implements Value.
func (d *Deadline) Set(s string) error {
	*d = Deadline{}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, strings.Replace(strings.ToUpper(s), " ", "T", 1)); err == nil {
			d.At = at.UTC()
			return nil
		}
	}
	if (Duration{Of: &d.After, Least: time.Second, Endless: true}).Set(s) != nil {
		return errors.Errorf("%q is neither a time with its zone, such as 2030-01-31T18:00:00Z, nor a duration of at least 1s, such as 8h", s)
	}
	d.After %= Never
	return nil
}

// String implements Value.
func (d Deadline) String() string {
	switch {
	case !d.At.IsZero():
		return d.At.Format(time.RFC3339Nano)
	case d.After == 0:
		return FormatDuration(Never)
	}
	return FormatDuration(d.After)
}

// From returns the deadline of what began at a time.
func (d Deadline) From(began time.Time) time.Time {
	switch {
	case !d.At.IsZero():
		return d.At
	case d.After == 0:
		return began.Add(Never)
	}
	return began.Add(d.After)
}
