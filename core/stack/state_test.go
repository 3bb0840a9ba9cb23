package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/stack"
)

func mustParseState(t *testing.T, file string) stack.State {
	t.Helper()
	state, err := stack.ParseState([]byte(file))
	require.NoError(t, err)
	return state
}

func TestOnlyAWholeStateOfFormatFourIsRead(t *testing.T) {
	errorsByFile := map[string]string{
		`{"version": 4, "lineage": "l"`:                "not a whole state file",
		`{"version": 3, "lineage": "l"}`:               "not a plain state file of version 4",
		`{"version": 4}`:                               "with a lineage and a serial",
		`{"version": 4, "lineage": "l", "serial": -1}`: "with a lineage and a serial",
	}
	for file, want := range errorsByFile {
		_, err := stack.ParseState([]byte(file))
		assert.ErrorContains(t, err, want, file)
	}

	_, err := stack.ParseState(make([]byte, stack.MaxState+1))
	assert.ErrorContains(t, err, "the state is larger than")
}

func TestTheEmptyStateHasALineageAndNothingElse(t *testing.T) {
	state := mustParseState(t, string(stack.EmptyState("mine")))

	assert.Equal(t, "mine", state.Lineage)
	assert.Zero(t, state.Serial)
	assert.Empty(t, state.Resources)
	assert.Empty(t, state.Engine)
}

func TestAnotherSerialChangesNothingElseInTheFile(t *testing.T) {
	state := mustParseState(t, `{"version": 4, "lineage": "l", "serial": 1, "unknown": 12345678901234567890}`)

	next, err := state.WithSerial(10)

	require.NoError(t, err)
	assert.Equal(t, int64(10), next.Serial)
	assert.Equal(t, `{
  "lineage": "l",
  "serial": 10,
  "unknown": 12345678901234567890,
  "version": 4
}
`, string(next.File))
}

func TestAnInstancesStackIsNamedAfterItsToken(t *testing.T) {
	assert.Equal(t, instance.ID("croft-abc"), stack.NameFor("abc"))
}
