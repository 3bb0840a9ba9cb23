package commands

import (
	"path/filepath"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestEachFlagsPairsGoToItsOwnPartOfTheEdit(t *testing.T) {
	flags := &stackEditFlags{variables: []string{"a=1"}, env: []string{"B=2"}, executorTags: []string{"c=3"}}

	require.NoError(t, flags.parsePairs())

	assert.Equal(t, map[string]string{"a": "1"}, flags.edit.GetVariables())
	assert.Equal(t, map[string]string{"B": "2"}, flags.edit.GetEnv())
	assert.Equal(t, map[string]string{"c": "3"}, flags.edit.GetExecutorTags())
	assert.True(t, flags.changesAnything())
}

func TestVariableCannotBeBothSetAndUnset(t *testing.T) {
	flags := &stackEditFlags{variables: []string{"a=1"}}
	flags.edit.UnsetVariables = []string{"b", "a"}

	assert.EqualError(t, flags.parsePairs(), "cannot both set and unset a")
}

func TestEvenAnEmptyFileOfVariablesIsAChange(t *testing.T) {
	flags := &stackEditFlags{}
	require.NoError(t, flags.parsePairs())
	assert.False(t, flags.changesAnything())

	flags.variableFiles = []string{"empty.tfvars"}
	assert.True(t, flags.changesAnything())
}

func TestLaterFileOfVariablesWins(t *testing.T) {
	dir := t.TempDir()
	s := newTestSession(pipedInput(t, ""))
	earlier := testfiles.Write(t, filepath.Join(dir, "a.tfvars"), "size = 1\nzone = \"a\"")
	later := testfiles.Write(t, filepath.Join(dir, "b.tfvars"), "size = 2")

	variables, err := s.readVariableFiles([]string{earlier, later, "-"})

	require.NoError(t, err)
	assert.Equal(t, map[string]string{"size": "2", "zone": `"a"`}, variables)
	assert.Equal(t, "stdin sets no variable.\n", s.notes.String())
}

func TestOutputMustExistAndBeRevealed(t *testing.T) {
	outputs := []*croftv1.NamedValue{{Name: "address", Json: `"a"`}, {Name: "key", Sensitive: true}}

	found, err := findOutput("lab", "address", outputs)
	require.NoError(t, err)
	assert.Same(t, outputs[0], found)

	_, err = findOutput("lab", "addrezs", outputs)
	assert.EqualError(t, err, `stack lab has no output "addrezs"; did you mean "address"?`)
	_, err = findOutput("lab", "key", outputs)
	assert.EqualError(t, err, "output key is sensitive, and is shown only to an operator or an admin")
}

func TestScriptGetsTheIDOfAJobThatHasFailed(t *testing.T) {
	failure := errors.New("job 7 failed")
	s := newTestSession(nil)
	s.format = output.AsJSON
	command := &stackJobCommand{session: s.session}

	assert.ErrorIs(t, command.endWithJobID("7", failure), failure)
	assert.JSONEq(t, `{"job": "7"}`, s.data.String())
}

func TestTableHasTheJobsIDOnlyWhenDetached(t *testing.T) {
	for detach, want := range map[bool]string{true: "7\n", false: ""} {
		s := newTestSession(nil)
		command := &stackJobCommand{session: s.session, detach: detach}

		require.NoError(t, command.endWithJobID("7", nil))
		assert.Equal(t, want, s.data.String())
	}
}
