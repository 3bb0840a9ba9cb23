package commands

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/cmd/internal/follow"
)

func TestEachKindOfErrorHasItsExitCode(t *testing.T) {
	cause := errors.New("cause")
	const interruptNote = "croft: interrupted; what the controller had accepted goes on\n"
	tests := []struct {
		name        string
		err         error
		interrupted bool
		wantCode    int
		wantNotes   string
	}{
		{name: "failure", err: errors.New("one\ntwo\x1b"), wantCode: 1, wantNotes: "croft: one\n  two \n"},
		{name: "usage", err: asUsageError(cause), wantCode: 2, wantNotes: "croft: cause\n  see: croft x --help\n"},
		{name: "difference", err: errDifference, wantCode: 3},
		{name: "time-out", err: errors.WithType(cause, follow.ErrTimedOut), wantCode: 4, wantNotes: "croft: cause\n"},
		{name: "silent code", err: exitError{code: 9}, interrupted: true, wantCode: 9},
		{name: "code and cause", err: exitError{code: 255, cause: cause}, wantCode: 255, wantNotes: "croft: cause\n"},
		{name: "interrupt", err: cause, interrupted: true, wantCode: 1, wantNotes: interruptNote},
		{
			name:        "interrupt that is explained",
			err:         errors.WithType(cause, errShowAfterInterrupt),
			interrupted: true,
			wantCode:    1,
			wantNotes:   "croft: cause\n",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			s := newTestSession(nil)
			s.commandLineParsed = true

			assert.Equal(t, test.wantCode, s.reportFailure(test.err, "croft x", test.interrupted))
			assert.Equal(t, test.wantNotes, s.notes.String())
		})
	}
}

func TestErrorOfTheAPILosesItsCodeAndGainsAHint(t *testing.T) {
	answer := func(code connect.Code, message string) error { return connect.NewWireError(code, errors.New(message)) }
	const lost = "lost the controller before it answered (why); see what it did with: croft status"
	tests := []struct {
		err    error
		source loginSource
		token  string
		want   string
	}{
		{err: errors.Annotate(answer(connect.CodeNotFound, "why"), "cannot add"), want: "cannot add: why"},
		{err: answer(connect.CodePermissionDenied, "why"), want: "why"},
		{err: answer(connect.CodePermissionDenied, "why"), token: "set", want: "why; that is the token in CROFT_TOKEN"},
		{err: answer(connect.CodeUnauthenticated, "why"), source: adminLogin, want: "why"},
		{
			err:    answer(connect.CodeUnauthenticated, "why"),
			source: remoteLogin,
			want:   "why; log in again with: croft login; or forget it with: croft logout",
		},
		{err: answer(connect.CodeUnavailable, "why"), want: lost},
		{err: connect.NewError(connect.CodeInternal, errors.New("why")), want: lost},
		{err: answer(connect.CodeUnavailable, "cannot use the database"), want: "cannot use the database"},
	}
	for _, test := range tests {
		t.Setenv(tokenVariable, test.token)
		s := &session{loginSource: test.source}
		assert.Equal(t, test.want, s.explain(test.err))
	}
}

func TestUnreachableControllerIsExplainedOnlyIfItIsTheHomesOwn(t *testing.T) {
	s := &session{home: useNewHome(t), loginSource: remoteLogin}
	assert.Equal(t, "refused", s.explainUnreachable("refused"))

	s.loginSource = adminLogin
	assert.Contains(t, s.explainUnreachable("refused"), "start one with: croft up")
}
