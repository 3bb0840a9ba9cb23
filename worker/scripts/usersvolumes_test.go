package scripts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/parts"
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

func TestAVolumeFollowsItsUserToAnotherID(t *testing.T) {
	parts.Need(t, "root")
	volume := t.TempDir()
	ownersBefore := map[string]int{"mine": 2000, "a service's": 99}
	for name, uid := range ownersBefore {
		require.NoError(t, os.WriteFile(filepath.Join(volume, name), nil, 0o600))
		require.NoError(t, os.Chown(filepath.Join(volume, name), uid, uid))
	}
	require.NoError(t, os.Chown(volume, 2000, 2000))

	require.NoError(t, giveVolumeTo("2001", volume))

	for name, want := range map[string]int{".": 2001, "mine": 2001, "a service's": 99} {
		info, err := os.Stat(filepath.Join(volume, name))
		require.NoError(t, err)
		assert.Equal(t, want, ownerOf(info), name)
	}
}

func TestAVolumeForAnUnknownUserFailsTheSetup(t *testing.T) {
	kit := work.Kit{UsersVolumes: []string{t.TempDir()}}
	kit.User = "studnet"

	assert.ErrorContains(t, NewHost(Dir(t.TempDir())).SetOwners(kit), `no user "studnet"`)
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
