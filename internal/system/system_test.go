package system_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/system"
)

func TestAProgramIsLookedForOnThePathAndThenInTheUsualPlaces(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)

	usual, err := system.FindProgram("sh")
	require.NoError(t, err)
	assert.Contains(t, []string{"/usr/bin/sh", "/bin/sh"}, usual)

	own := filepath.Join(dir, "sh")
	require.NoError(t, os.Symlink(usual, own))
	found, err := system.FindProgram("sh")
	require.NoError(t, err)
	assert.Equal(t, own, found)

	_, err = system.FindProgram("no-such-program")
	assert.EqualError(t, err, "no-such-program is not installed")
}

func TestAFailureHasWhatTheProgramPrinted(t *testing.T) {
	err := system.Run(t.Context(), "sh", "-c", "echo no room >&2; exit 3")
	assert.EqualError(t, err, "sh failed (exit status 3): no room")
}
