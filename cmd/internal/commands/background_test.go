package commands

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/testfiles"
)

func TestControllerDoesNotInheritTheUsersToken(t *testing.T) {
	t.Setenv(tokenVariable, "secret")
	s := &session{home: "/the/home"}

	environment := s.controllerEnvironment("postgres://db.invalid")

	assert.NotContains(t, environment, "CROFT_TOKEN=secret")
	// Of two values for one name, a process gets the last.
	lastTwo := environment[len(environment)-2:]
	assert.Equal(t, []string{"CROFT_HOME=/the/home", "CROFT_DATABASE=postgres://db.invalid"}, lastTwo)
}

func TestLogIsSetAsideOnlyPastItsLimit(t *testing.T) {
	path := testfiles.Write(t, filepath.Join(t.TempDir(), "controller.log"), "")
	reopenAtSize := func(size int64) {
		require.NoError(t, os.Truncate(path, size))
		file, err := openLogFile(path)
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}

	reopenAtSize(maxLogSize)
	assert.NoFileExists(t, path+".1")

	reopenAtSize(maxLogSize + 1)
	assert.FileExists(t, path+".1")
	assert.FileExists(t, path)
}
