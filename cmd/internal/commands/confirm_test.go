package commands

import (
	"context"
	"testing"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
)

func TestOnlyYesConfirms(t *testing.T) {
	for typed, agrees := range map[string]bool{"y\n": true, " YES \n": true, "\n": false, "n\n": false, "yep\n": false} {
		s := newTestSession(typedInput(t, typed))

		err := s.confirm(t.Context(), "remove it")

		assert.Equal(t, "This will remove it.\nGo on? [y/N] ", s.notes.String())
		if agrees {
			assert.NoError(t, err, typed)
		} else {
			assert.EqualError(t, err, "nothing was changed", typed)
		}
	}
}

func TestScriptConfirmsOnlyWithTheFlag(t *testing.T) {
	s := newTestSession(pipedInput(t, "yes\n"))
	assert.EqualError(t, s.confirm(t.Context(), "remove it"), "this would remove it; confirm it with --yes")

	s.assumeYes = true
	assert.NoError(t, s.confirm(t.Context(), "remove it"))
	assert.Empty(t, s.notes.String())
}

func TestInterruptAnswersNo(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()

	err := newTestSession(typedInput(t, "")).confirm(ctx, "remove it")

	assert.EqualError(t, err, "nothing was changed")
	assert.ErrorIs(t, err, errShowAfterInterrupt)
}

func TestQuestionIsAskedAgainOnlyAfterAnAbort(t *testing.T) {
	refusal := connect.NewError(connect.CodeNotFound, errors.New("no such pool"))
	answers := []error{connect.NewError(connect.CodeAborted, errors.New("the pool has grown")), refusal}
	s := newTestSession(nil)

	err := s.askAgainIfChanged(func() error {
		answer := answers[0]
		answers = answers[1:]
		return answer
	})

	assert.ErrorIs(t, err, refusal)
	assert.Equal(t, "the pool has grown.\n", s.notes.String())
}
