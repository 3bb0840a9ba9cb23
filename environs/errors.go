package environs

import (
	"strings"

	"github.com/juju/errors"
)

// ErrorKind says what Croft should do about a failed call.
type ErrorKind string

const (
	// Unclassified is tried again by the retry strategy.
	Unclassified ErrorKind = ""

	// Capacity has Croft try the next zone or instance type at once.
	Capacity ErrorKind = "capacity"

	// Throttled slows the calls to the cloud, and costs no retry.
	Throttled ErrorKind = "throttled"

	// Credential suspends the model, and costs no retry.
	Credential ErrorKind = "credential"

	// Permanent is not tried again.
	Permanent ErrorKind = "permanent"
)

// Error is a failed call, with what the broker knows about it.
type Error struct {
	// Kind says what to do about it.
	Kind ErrorKind

	// NothingCreated vouches that a failed start made no instance. Without it,
	// Croft looks for one before it tries again.
	NothingCreated bool

	// Err is the cause, which users read.
	Err error
}

// Error returns the message of the cause.
func (e *Error) Error() string {
	if e.Err == nil {
		return "the cloud refused: " + string(e.Kind)
	}
	return e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Unlisted is the error of a list that is whole but for some zones, which did not
// answer. Croft judges the other zones, and takes nothing in these for absent.
type Unlisted struct {
	// Zones are those that did not answer, and Err says why.
	Zones []string
	Err   error
}

// Error returns the message of the cause.
func (e *Unlisted) Error() string {
	if e.Err == nil {
		return "no answer from zones " + strings.Join(e.Zones, ", ")
	}
	return e.Err.Error()
}

// Classify returns the [Error] that err wraps, or else an unclassified one.
func Classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Err: err}
}
