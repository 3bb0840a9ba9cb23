package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/testfiles"
)

func TestInputMayReachItsLimitButNotPassIt(t *testing.T) {
	atLimit := strings.Repeat("x", 2048)

	path := testfiles.Write(t, filepath.Join(t.TempDir(), "file"), atLimit)
	data, err := newTestSession(nil).readInput(path, 2048)
	require.NoError(t, err)
	assert.Equal(t, atLimit, string(data))

	_, err = newTestSession(pipedInput(t, atLimit+"x")).readInput("-", 2048)
	assert.EqualError(t, err, "stdin is larger than 2 KiB")
}

func TestUnreadableInputIsNamedOnce(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing")

	_, err := newTestSession(nil).readInput(missing, 1024)
	assert.EqualError(t, err, "cannot read "+missing+": no such file or directory")

	_, err = newTestSession(nil).readInput(dir, 1024)
	assert.EqualError(t, err, "cannot read "+dir+": is a directory")
}

func TestSecretIsAskedForOnlyOnATerminal(t *testing.T) {
	person := newTestSession(typedInput(t, "typed\n"))
	secret, err := person.readSecret("Token")
	require.NoError(t, err)
	assert.Equal(t, "typed", secret)
	assert.Equal(t, "Token: \n", person.notes.String())

	script := newTestSession(pipedInput(t, "piped"))
	secret, err = script.readSecret("Token")
	require.NoError(t, err)
	assert.Equal(t, "piped", secret)
	assert.Empty(t, script.notes.String())
}

func TestInitWritesAValidFleetAndReplacesNoFile(t *testing.T) {
	useNewHome(t)
	t.Chdir(t.TempDir())

	mustRun(t, "init")
	declared, err := newTestSession(nil).readFleet("fleet.yaml")
	require.NoError(t, err)
	assert.NotEmpty(t, declared.Pools)

	own := testfiles.Write(t, "own.yaml", "mine")
	assertFails(t, "init own.yaml", exitFailure, "own.yaml exists, and is left as it is")
	content, err := os.ReadFile(own)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(content))

	assertFails(t, "init no/dir.yaml", exitFailure, "cannot write no/dir.yaml: no such file or directory")
	assert.Equal(t, string(exampleFleet), mustRun(t, "init -").stdout)
}
