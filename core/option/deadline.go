package option

import (
	"strings"
	"time"

	"github.com/juju/errors"
)

// Deadline is either a fixed time, or a duration from some beginning. At most one of its fields
// is set. The zero value is a deadline that never comes.
type Deadline struct {
	At    time.Time
	After time.Duration
}

// Set implements Value. It takes a time with its zone, a duration, or "never".
func (d *Deadline) Set(s string) error {
	if at, ok := parseTime(s); ok {
		*d = Deadline{At: at}
		return nil
	}

	var after time.Duration
	duration := Duration{Of: &after, Least: time.Second, Endless: true}
	if err := duration.Set(s); err != nil {
		return errors.Errorf("%q is neither a time with its zone, such as 2030-01-31T18:00:00Z, "+
			"nor a duration of at least 1s, such as 8h", s)
	}
	if after == Never {
		*d = Deadline{}
		return nil
	}
	*d = Deadline{After: after}
	return nil
}

// timeLayouts are RFC 3339, and the same without the zone's colon or without seconds.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"}

// parseTime reads a time with its zone, and returns it in UTC. A space may stand for the T.
func parseTime(s string) (time.Time, bool) {
	s = strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, s); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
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

// From returns when the deadline comes for something that began at the given time.
func (d Deadline) From(began time.Time) time.Time {
	switch {
	case !d.At.IsZero():
		return d.At
	case d.After == 0:
		return began.Add(Never)
	}
	return began.Add(d.After)
}
