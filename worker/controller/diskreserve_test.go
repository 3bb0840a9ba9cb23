package controller

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADirectoryWithoutAWALGetsNoReserve(t *testing.T) {
	reserve := diskReserve{dir: Dir(t.TempDir())}
	require.NoError(t, reserve.refill())
	assert.NoDirExists(t, reserve.dir.path(reserveDir))
}

func TestRefillingRestoresTheSpareFilesAndFollowsANewWAL(t *testing.T) {
	reserve := diskReserve{dir: Dir(t.TempDir())}
	walPath := reserve.dir.path(walFile)
	for _, content := range []string{"the first log", "the next log"} {
		require.NoError(t, os.WriteFile(walPath, []byte(content), 0o600))
		require.NoError(t, reserve.refill())
		assert.Equal(t, maxSpareFiles, reserve.countSpareFiles())

		linked, err := os.ReadFile(reserve.dir.path(walLink))
		require.NoError(t, err)
		assert.Equal(t, content, string(linked))

		require.NoError(t, os.Remove(walPath))
		require.NoError(t, os.Remove(reserve.spareFilePath(maxSpareFiles-1)))
		assert.Equal(t, maxSpareFiles-1, reserve.countSpareFiles())
	}
}

func TestAnOpenIsNotRetriedWhileTheDiskHasSpace(t *testing.T) {
	tries := 0
	err := diskReserve{dir: Dir(t.TempDir())}.retryOpen(func() error {
		tries++
		return assert.AnError
	})
	assert.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, 1, tries)
}
