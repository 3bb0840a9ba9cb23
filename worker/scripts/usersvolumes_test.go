package scripts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

// rebuildWith writes one of a user's files into a volume, as a new machine does.
func rebuildWith(t *testing.T, volume, name string) {
	t.Helper()
	file := work.File{Path: filepath.Join(volume, name), Mode: 0o644, Content: []byte("declared"), Owner: "dev"}
	kit := kitOf([]work.File{file})
	kit.UsersVolumes = []string{volume}
	require.NoError(t, NewHost(Dir(t.TempDir())).WriteFiles(kit))
}

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func TestAUsersLinkLeadsNoFileOutOfItsVolume(t *testing.T) {
	volume, system := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(system, filepath.Join(volume, "bin")))

	rebuildWith(t, volume, "bin/env.sh")

	assert.NoFileExists(t, filepath.Join(system, "env.sh"))
	assert.Equal(t, "declared", contentOf(t, volume, "bin/env.sh"))
	target, err := os.Readlink(filepath.Join(volume, "bin.croft-old"))
	require.NoError(t, err)
	assert.Equal(t, system, target)
}

func TestAUsersLinkWithinItsVolumeStays(t *testing.T) {
	volume := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(volume, "dotfiles"), 0o700))
	require.NoError(t, os.Symlink("dotfiles", filepath.Join(volume, "config")))

	rebuildWith(t, volume, "config/app")

	assert.Equal(t, "declared", contentOf(t, volume, "dotfiles/app"))
}

func TestEachEditOfAUserOutlastsEveryRebuild(t *testing.T) {
	volume := t.TempDir()
	for _, edit := range []string{"first", "declared", "second"} {
		require.NoError(t, os.WriteFile(filepath.Join(volume, "app"), []byte(edit), 0o600))
		rebuildWith(t, volume, "app")
	}

	assert.Equal(t, "declared", contentOf(t, volume, "app"))
	assert.Equal(t, "first", contentOf(t, volume, "app.croft-old"))
	assert.Equal(t, "second", contentOf(t, volume, "app.croft-old.2"))
	assert.NoFileExists(t, filepath.Join(volume, "app.croft-old.3"))
}
