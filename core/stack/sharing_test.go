package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/stack"
)

func TestAStateOfOnlyOutputsIsNeverTakenBack(t *testing.T) {
	file, err := stack.OutputsOnlyState(map[string]stack.Output{"id": {Value: []byte(`1`)}})
	require.NoError(t, err)
	_, err = stack.ParseState(file)
	assert.ErrorContains(t, err, "has only outputs")
}

func TestReadersAreNamesInOrderAndEachOnce(t *testing.T) {
	var readers stack.Readers
	require.NoError(t, readers.Set(" db, app db,"))
	assert.Equal(t, []string{"app", "db"}, readers.Names())
	assert.ErrorContains(t, readers.Set("*"), "not a valid stack name")
}
