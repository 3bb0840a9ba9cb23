package archive_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestADigestChangesOnlyWithWhatGitRecords(t *testing.T) {
	dir := t.TempDir()
	file := testfiles.Write(t, filepath.Join(dir, "main.tf"), "a")
	digest := func() string {
		packed, err := archive.PackModule(dir)
		require.NoError(t, err)
		found, err := archive.Digest(packed.Archive)
		require.NoError(t, err)
		return found
	}
	original := digest()

	require.NoError(t, os.Chtimes(file, time.Time{}, time.Unix(1, 0)))
	require.NoError(t, os.Chmod(file, 0o664))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "empty"), 0o700))
	assert.Equal(t, original, digest())

	require.NoError(t, os.Chmod(file, 0o700))
	executable := digest()
	testfiles.Write(t, file, "b")
	edited := digest()
	require.NoError(t, os.Rename(file, filepath.Join(dir, "other.tf")))
	assert.Len(t, map[string]bool{original: true, executable: true, edited: true, digest(): true}, 4)
}
