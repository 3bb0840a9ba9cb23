package commands

import (
	"fmt"
	"os"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
)

// The exit codes, which scripts rely on.
const (
	exitOK         = 0
	exitFailure    = 1
	exitUsage      = 2
	exitDifference = 3
	exitTimedOut   = 4
)

const (
	// errUsage is the kind of error for a mistake in the command line.
	errUsage = errors.ConstError("wrong usage")

	// errDifference makes a command with --exit-code exit with exitDifference, and say nothing.
	errDifference = errors.ConstError("there is a difference")

	// errShowAfterInterrupt is the kind of error that is shown even after Ctrl-C, because it says
	// what has been left. Any other error is then replaced with a general message.
	errShowAfterInterrupt = errors.ConstError("explained")
)

// An exitError makes croft exit with a code that a command has chosen.
type exitError struct {
	code int

	// cause is shown to the user. If it is nil, croft exits without a word.
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

// asUsageError marks an error as a mistake in the command line. Nil stays nil.
func asUsageError(err error) error {
	return errors.WithType(err, errUsage)
}

// usageErrorf returns an error about a mistake in the command line.
func usageErrorf(format string, args ...any) error {
	return asUsageError(errors.Errorf(format, args...))
}

// reportFailure tells the user about the error that a command has returned, and returns the exit
// code for that error.
func (s *session) reportFailure(err error, commandPath string, interrupted bool) int {
	chosenExit, hasChosenExit := errors.AsType[exitError](err)
	if hasChosenExit && chosenExit.cause == nil {
		return chosenExit.code
	}
	if errors.Is(err, errDifference) {
		return exitDifference
	}

	if interrupted && !errors.Is(err, errShowAfterInterrupt) {
		err = errors.New("interrupted; what the controller had accepted goes on")
	}
	lines := mapSlice(strings.Split(s.explain(err), "\n"), output.Plain)
	s.notef("croft: %s", strings.Join(lines, "\n  "))

	switch {
	case errors.Is(err, errUsage) || !s.commandLineParsed:
		s.notef("  see: %s --help", commandPath)
		return exitUsage
	case hasChosenExit:
		return chosenExit.code
	case errors.Is(err, follow.ErrTimedOut):
		return exitTimedOut
	default:
		return exitFailure
	}
}

// explain returns an error's text for a person. An error of the API loses its code, and gains a
// hint at the way out where the client knows more than the controller.
func (s *session) explain(err error) string {
	apiErr, isAPIError := errors.AsType[*connect.Error](err)
	if !isAPIError {
		return err.Error()
	}
	message := strings.Replace(err.Error(), apiErr.Error(), apiErr.Message(), 1)

	switch {
	case api.Unreachable(err):
		return s.explainUnreachable(message)
	case apiErr.Code() == connect.CodePermissionDenied && os.Getenv(tokenVariable) != "":
		return message + "; that is the token in " + tokenVariable
	case apiErr.Code() == connect.CodeUnauthenticated && s.loginSource == remoteLogin:
		return message + "; log in again with: croft login; or forget it with: croft logout"
	case lostController(apiErr, message):
		return fmt.Sprintf("lost the controller before it answered (%s); see what it did with: croft status", message)
	default:
		return message
	}
}

// explainUnreachable adds what the home shows about a controller that could not be reached.
func (s *session) explainUnreachable(message string) string {
	switch {
	case s.loginSource != adminLogin:
		return message
	case s.home.ControllerRuns():
		return message + "; it runs, so it may have lost its database: see " + s.home.ControllerLog()
	default:
		return s.noControllerError().Error()
	}
}

// lostController reports whether a call ended without a real answer, so that the user cannot know
// whether the controller has acted on it.
func lostController(apiErr *connect.Error, message string) bool {
	sentByController := connect.IsWireError(apiErr)
	if !sentByController {
		return true
	}
	// A controller that says that it has lost its database has explained itself already.
	return apiErr.Code() == connect.CodeUnavailable && !strings.Contains(message, "cannot use the database")
}
