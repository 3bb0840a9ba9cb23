package apierror_test

import (
	"context"
	"testing"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/state"
)

func TestAnErrorGetsTheCodeOfItsKind(t *testing.T) {
	for _, test := range []struct {
		err  error
		want connect.Code
	}{
		{err: apierror.Invalidf("bad"), want: connect.CodeInvalidArgument},
		{err: apierror.Invalid(errors.NotFoundf("zone")), want: connect.CodeInvalidArgument},
		{err: errors.NotFoundf("model"), want: connect.CodeNotFound},
		{err: errors.AlreadyExistsf("model"), want: connect.CodeAlreadyExists},
		{err: apierror.Conflictf("busy"), want: connect.CodeFailedPrecondition},
		{err: state.ErrChanged, want: connect.CodeAborted},
		{err: errors.Unauthorizedf("who"), want: connect.CodeUnauthenticated},
		{err: apierror.Forbiddenf("no"), want: connect.CodePermissionDenied},
		{err: state.ErrUnavailable, want: connect.CodeUnavailable},
		{err: errors.Timeoutf("heartbeat"), want: connect.CodeDeadlineExceeded},
		{err: context.DeadlineExceeded, want: connect.CodeDeadlineExceeded},
		{err: connect.NewError(connect.CodeDataLoss, errors.NotFound), want: connect.CodeDataLoss},
		{err: assert.AnError, want: connect.CodeInternal},
	} {
		annotated := errors.Annotate(test.err, "context")
		assert.Equal(t, test.want, connect.CodeOf(apierror.WithCode(annotated)), test.err)
	}
}

func TestACancelledCallIsToldThatTheControllerIsStopping(t *testing.T) {
	assert.EqualError(t, apierror.WithCode(errors.Trace(context.Canceled)), "unavailable: the controller is stopping")
}

func TestNoErrorStaysNoError(t *testing.T) {
	assert.NoError(t, apierror.WithCode(nil))
	assert.NoError(t, apierror.Invalid(nil))
}
