package remove

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDirectoriesWithoutPermissionsAreRemoved(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	inner := filepath.Join(root, "outer", "inner")
	require.NoError(t, os.MkdirAll(inner, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(inner, "file"), nil, 0o400))
	require.NoError(t, os.Chmod(inner, 0o500))
	require.NoError(t, os.Chmod(filepath.Dir(inner), 0))

	require.NoError(t, All(root))
	assert.NoDirExists(t, root)
	assert.NoError(t, All(root), "what is already gone is no error")
}

func TestPermissionsAreRestoredInsideTheTreeAndNotBehindItsLinks(t *testing.T) {
	root := t.TempDir()
	inside := filepath.Join(root, "inside")
	require.NoError(t, os.Mkdir(inside, 0))
	outside := t.TempDir()
	require.NoError(t, os.Chmod(outside, 0o750))
	require.NoError(t, os.Symlink(outside, filepath.Join(root, "link")))

	restorePermissions(root)
	for dir, want := range map[string]fs.FileMode{inside: 0o700, outside: 0o750} {
		info, err := os.Stat(dir)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), dir)
	}
}
