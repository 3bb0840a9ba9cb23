package scripts

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode()
}

func kitOf(files []work.File) work.Kit {
	var kit work.Kit
	kit.Files = files
	return kit
}

func TestFilesArePlacedOnlyOnce(t *testing.T) {
	host := NewHost(Dir(t.TempDir()))
	absolute := filepath.Join(t.TempDir(), "etc", "config")
	files := []work.File{{Path: "bin/tool", Mode: 0o755}, {Path: absolute, Mode: 0o640}}

	require.NoError(t, host.WriteFiles(kitOf(files)))
	assert.Equal(t, fs.FileMode(0o755), modeOf(t, filepath.Join(host.WorkDir(), "bin/tool")))
	assert.Equal(t, fs.FileMode(0o640), modeOf(t, absolute))

	require.NoError(t, os.Remove(absolute))
	require.NoError(t, NewHost(host.Dir).WriteFiles(kitOf(files)))
	assert.NoFileExists(t, absolute)
}

func TestADestinationThatIsADirectoryChangesNothing(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "dir")
	link := filepath.Join(root, "link")
	other := filepath.Join(root, "other")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.Symlink(dir, link))

	for _, destination := range []string{dir, link} {
		err := NewHost(Dir(t.TempDir())).WriteFiles(kitOf([]work.File{{Path: other, Mode: 0o644}, {Path: destination, Mode: 0o644}}))

		assert.ErrorContains(t, err, "it is a directory")
		assert.Equal(t, fs.ModeDir|0o700, modeOf(t, destination))
		assert.NoFileExists(t, other)
	}
}

func TestAFileThatCannotBeWrittenIsNamedAsTheUserGaveIt(t *testing.T) {
	err := NewHost(Dir(t.TempDir())).WriteFiles(kitOf([]work.File{{Path: "a", Mode: 0o644}, {Path: "a/b", Mode: 0o644}}))
	assert.EqualError(t, err, "cannot write a/b: not a directory")
}

func TestAUserMayReadAndRunSharedFilesButNotWriteThem(t *testing.T) {
	for mode, want := range map[fs.FileMode]fs.FileMode{
		0o600: 0o640,
		0o700: 0o750,
		0o666: 0o644,
		0o777: 0o755,
		0o200: 0o200,
	} {
		assert.Equal(t, want, sharedMode(mode))
	}
}

func TestAUserWhoCannotReachTheAgentsDirectoryIsRefused(t *testing.T) {
	private := t.TempDir()
	require.NoError(t, os.Chmod(private, 0o700))

	err := NewHost(Dir(filepath.Join(private, "agent"))).GrantAccess("987654321", nil)

	assert.ErrorContains(t, err, "user 987654321 cannot enter "+private)
}
