package environs

import (
	"strings"

	"github.com/juju/errors"
)

// ErrorKind says what Croft should do about a failed call.
type ErrorKind string

const (
	// Unclassified is any other failure. Croft tries again, as the model's retry strategy says.
	Unclassified ErrorKind = ""

	// Capacity means that there is no room. Croft tries the next zone or instance type at once.
	Capacity ErrorKind = "capacity"

	// Throttled means that the cloud gets too many calls. Croft slows its calls down, and the
	// failure uses up none of the machine's retries.
	Throttled ErrorKind = "throttled"

	// Credential means that the cloud refuses the credential. Croft suspends the model, and the
	// failure uses up none of the machine's retries.
	Credential ErrorKind = "credential"

	// Permanent means that the same call can never succeed. Croft does not try again.
	Permanent ErrorKind = "permanent"
)

// Error is the error of a failed call, together with what the broker knows about the failure.
type Error struct {
	// Kind says what Croft should do about the failure.
	Kind ErrorKind

	// NothingCreated is the broker's promise that a failed start made no instance. Without that
	// promise, Croft looks for such an instance before it tries again.
	NothingCreated bool

	// Err is the cause. Users read its message.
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

// Classify returns the outermost [Error] in err's chain. If there is none, Classify returns an
// [Unclassified] one whose cause is err.
func Classify(err error) *Error {
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified
	}
	return &Error{Err: err}
}

// Unlisted is the error that comes with a partial list, when some zones did not answer. Croft
// takes the list as complete for the other zones. In the zones that did not answer, Croft does
// not conclude that any instance is gone.
type Unlisted struct {
	// Zones are the zones that did not answer.
	Zones []string

	// Err says why they did not.
	Err error
}

// Error returns the message of the cause.
func (e *Unlisted) Error() string {
	if e.Err == nil {
		return "no answer from zones " + strings.Join(e.Zones, ", ")
	}
	return e.Err.Error()
}
