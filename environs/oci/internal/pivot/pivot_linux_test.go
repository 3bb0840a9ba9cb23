package pivot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCommandLineIsReadAsItWasWritten(t *testing.T) {
	for _, wantMountPoints := range [][]string{{}, {"/proc", "/dev"}} {
		wantCommand := []string{"sh", "--", "-c"}
		args := Command("/croft", wantMountPoints, wantCommand)
		assert.Equal(t, []string{"/croft", "pivot-root"}, args[:2])

		mountPoints, command, err := splitArguments(args[2:])
		require.NoError(t, err)
		assert.Equal(t, wantMountPoints, mountPoints)
		assert.Equal(t, wantCommand, command)
	}
}

func TestACommandLineWithoutACommandIsRefused(t *testing.T) {
	for _, args := range [][]string{nil, {"/proc"}, {"/proc", "--"}} {
		_, _, err := splitArguments(args)
		assert.EqualError(t, err, "there is no command to run", args)
	}
}

func TestMountPointIsMadeThroughTheLinksOfAnImage(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Symlink("data/one", filepath.Join(root, "relative")))
	require.NoError(t, os.Symlink(filepath.Join(root, "data", "two"), filepath.Join(root, "absolute")))

	for mountPoint, wantDir := range map[string]string{
		"plain/croft":    "plain/croft",
		"relative/croft": "data/one/croft",
		"absolute":       "data/two",
	} {
		require.NoError(t, makeDirFollowingLinks(filepath.Join(root, mountPoint)))
		assert.DirExists(t, filepath.Join(root, wantDir))
	}
}

func TestALoopOfLinksIsRefused(t *testing.T) {
	loop := filepath.Join(t.TempDir(), "loop")
	require.NoError(t, os.Symlink("loop", loop))
	assert.Error(t, makeDirFollowingLinks(filepath.Join(loop, "croft")))
}
