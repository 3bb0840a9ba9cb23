// Package apierror gives errors their kinds and their codes. Handlers return plain errors that are
// marked with a kind, and WithCode turns the kind into the code that a client sees.
package apierror

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/state"
)

// ErrStopping is the answer to a call that the server cuts short because it is stopping.
const ErrStopping = errors.ConstError("the controller is stopping")

// codes has the code for each kind of error. If an error is of several kinds, the first counts.
var codes = []struct {
	kind error
	code connect.Code
}{
	{kind: errors.NotValid, code: connect.CodeInvalidArgument},
	{kind: errors.NotFound, code: connect.CodeNotFound},
	{kind: errors.AlreadyExists, code: connect.CodeAlreadyExists},
	{kind: state.ErrConflict, code: connect.CodeFailedPrecondition},
	{kind: state.ErrChanged, code: connect.CodeAborted},
	{kind: errors.Unauthorized, code: connect.CodeUnauthenticated},
	{kind: errors.Forbidden, code: connect.CodePermissionDenied},
	{kind: state.ErrUnavailable, code: connect.CodeUnavailable},
	{kind: errors.Timeout, code: connect.CodeDeadlineExceeded},
	{kind: context.DeadlineExceeded, code: connect.CodeDeadlineExceeded},
}

// WithCode gives an error the code of its kind. It returns nil for nil, and keeps a code that the
// error has already.
func WithCode(err error) error {
	if err == nil || errors.HasType[*connect.Error](err) {
		return err
	}
	// A client that has cancelled its call gets no answer at all. So for any client that does get
	// this one, it is the server that has cancelled.
	if errors.Is(err, context.Canceled) {
		return connect.NewError(connect.CodeUnavailable, ErrStopping)
	}
	for _, entry := range codes {
		if errors.Is(err, entry.kind) {
			return connect.NewError(entry.code, err)
		}
	}
	return connect.NewError(connect.CodeInternal, err)
}

// Invalid marks an error as the fault of the request. It returns nil for nil.
func Invalid(err error) error {
	return errors.WithType(err, errors.NotValid)
}

// Invalidf returns an error for a request that could never succeed.
func Invalidf(format string, args ...any) error {
	return Invalid(errors.Errorf(format, args...))
}

// Conflictf returns an error for a request that cannot succeed as things now stand.
func Conflictf(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), state.ErrConflict)
}

// Forbiddenf returns an error for a caller who is known, but lacks the right to make a request.
func Forbiddenf(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errors.Forbidden)
}
