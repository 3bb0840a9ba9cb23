package state_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/state"
)

func TestATicketIsGoodForOnePurposeUntilItExpires(t *testing.T) {
	st, _ := openState(t, newConfig(t))
	ticket, err := state.IssueTicket(st, "/a", "content", time.Hour)
	require.NoError(t, err)
	content, err := state.OpenTicket[string](st, "/a", ticket)
	require.NoError(t, err)
	assert.Equal(t, "content", content)

	_, err = state.OpenTicket[string](st, "/b", ticket)
	assert.ErrorIs(t, err, errors.Unauthorized)

	expired, err := state.IssueTicket(st, "/a", "content", 0)
	require.NoError(t, err)
	_, err = state.OpenTicket[string](st, "/a", expired)
	assert.ErrorContains(t, err, "has expired")
}
