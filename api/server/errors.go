package server

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/state"
)

var errStopping = connect.NewError(connect.CodeUnavailable, errors.New("the controller is stopping"))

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

// withCode gives an error the code of its kind.
func withCode(err error) error {
	if err == nil || errors.HasType[*connect.Error](err) {
		return err
	}
	// A client that cancelled hears nothing, so whoever hears this did not.
	if errors.Is(err, context.Canceled) {
		return connect.NewError(connect.CodeUnavailable, errStopping.Unwrap())
	}
	for _, c := range codes {
		if errors.Is(err, c.kind) {
			return connect.NewError(c.code, err)
		}
	}
	return connect.NewError(connect.CodeInternal, err)
}

// invalid marks an error, if there is one, as the caller's.
func invalid(err error) error {
	return errors.WithType(err, errors.NotValid)
}

func conflictf(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), state.ErrConflict)
}

func forbiddenf(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errors.Forbidden)
}

// errorCodes lets handlers return plain errors.
type errorCodes struct{}

func (errorCodes) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if err != nil {
			return nil, withCode(err)
		}
		return response, nil
	}
}

func (errorCodes) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error { return withCode(next(ctx, conn)) }
}

func (errorCodes) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}
