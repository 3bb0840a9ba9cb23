package durable_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/durable"
)

func TestAWriteLeavesOnePrivateFileWithTheNewContent(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "record")
	require.NoError(t, durable.WriteFile(path, []byte("a longer old content")))
	require.NoError(t, durable.WriteJSON(path, map[string]int{"n": 1}))

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, `{"n":1}`, string(content))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAReplacedFileKeepsItsPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record")
	require.NoError(t, durable.WriteFile(path, nil))
	require.NoError(t, os.Chmod(path, 0o640))
	require.NoError(t, durable.WriteFile(path, nil))

	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o640), info.Mode())
}

func TestAValueThatCannotBeEncodedWritesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record")
	assert.Error(t, durable.WriteJSON(path, make(chan int)))
	assert.NoFileExists(t, path)
}

func TestAMissingDirectoryIsNotCreated(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	assert.ErrorIs(t, durable.WriteFile(filepath.Join(missing, "record"), nil), fs.ErrNotExist)
	assert.ErrorIs(t, durable.Sync(missing), fs.ErrNotExist)
}

func TestOnlyADiskThatDoesNotReportHasPlentyOfRoom(t *testing.T) {
	const exbibyte = int64(1) << 60
	dir := t.TempDir()
	assert.Positive(t, durable.FreeBytes(dir))
	assert.Less(t, durable.FreeBytes(dir), exbibyte)
	assert.Greater(t, durable.FreeBytes(filepath.Join(dir, "missing")), exbibyte)
}
