package executorclient

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
)

// The tests of package server run this client against a real server.

func TestOnlyARefusalByTheControllerIsFinal(t *testing.T) {
	cause := errors.New("the cause")
	answer := func(code connect.Code) error { return connect.NewWireError(code, cause) }
	for _, test := range []struct {
		err                error
		away, unauthorized bool
	}{
		{err: cause, away: true},
		{err: connect.NewError(connect.CodeInvalidArgument, cause), away: true},
		{err: answer(connect.CodeUnavailable), away: true},
		{err: answer(connect.CodeInternal), away: true},
		{err: answer(connect.CodeUnauthenticated), unauthorized: true},
		{err: answer(connect.CodePermissionDenied), unauthorized: true},
		{err: answer(connect.CodeInvalidArgument)},
		{err: answer(connect.CodeFailedPrecondition)},
		{err: answer(connect.CodeResourceExhausted)},
	} {
		classified := classify(test.err)
		assert.EqualError(t, classified, "the cause")
		assert.Equal(t, test.away, errors.Is(classified, job.ErrAway), test.err)
		assert.Equal(t, test.unauthorized, errors.Is(classified, errors.Unauthorized), test.err)
	}
}
