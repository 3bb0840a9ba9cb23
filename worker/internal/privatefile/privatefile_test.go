package privatefile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/worker/internal/privatefile"
)

func TestAFileIsCreatedOnceAndIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	for _, offered := range []string{"first", "second"} {
		content, err := privatefile.ReadOrCreate(path, func() ([]byte, error) { return []byte(offered), nil })
		require.NoError(t, err)
		assert.Equal(t, "first", string(content))
	}

	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}

func TestAFailureToCreateLeavesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	_, err := privatefile.ReadOrCreate(path, func() ([]byte, error) { return nil, assert.AnError })
	require.ErrorIs(t, err, assert.AnError)
	assert.NoFileExists(t, path)
}
