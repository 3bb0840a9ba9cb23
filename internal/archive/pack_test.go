package archive_test

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/testing/testfiles"
)

// writeTree returns a new directory with some files, given their contents by path.
func writeTree(t *testing.T, contents map[string]string) string {
	dir := t.TempDir()
	for name, content := range contents {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	}
	return dir
}

func lstat(t *testing.T, dir, name string) fs.FileInfo {
	info, err := os.Lstat(filepath.Join(dir, name))
	require.NoError(t, err)
	return info
}

// filesIn returns the sorted paths of what an archive has, but for its directories.
func filesIn(t *testing.T, packed []byte) []string {
	dir := t.TempDir()
	require.NoError(t, archive.Unpack(packed, dir))

	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	require.NoError(t, err)
	slices.Sort(names)
	return names
}

func takeAll(string, fs.FileInfo) archive.Choice {
	return archive.Take
}

func TestContentModesTimesAndLinksSurviveARoundTrip(t *testing.T) {
	modified := time.Date(2020, time.January, 2, 3, 4, 5, 0, time.UTC)
	from := writeTree(t, map[string]string{"bin/run": "content"})
	require.NoError(t, os.Chmod(filepath.Join(from, "bin/run"), 0o751))
	require.NoError(t, os.Chtimes(filepath.Join(from, "bin/run"), modified, modified))
	require.NoError(t, os.Symlink("../bin/run", filepath.Join(from, "bin/link")))
	require.NoError(t, os.Symlink("absent", filepath.Join(from, "dangling")))
	require.NoError(t, os.Mkdir(filepath.Join(from, "empty"), 0o700))

	packed, err := archive.Pack(from, 1<<20, takeAll)
	require.NoError(t, err)
	to := t.TempDir()
	require.NoError(t, archive.Unpack(packed, to))

	assert.Equal(t, "content", testfiles.Read(t, filepath.Join(to, "bin/link")))
	assert.Equal(t, fs.FileMode(0o751), lstat(t, to, "bin/run").Mode())
	assert.Equal(t, modified, lstat(t, to, "bin/run").ModTime().UTC())
	assert.Equal(t, fs.ModeSymlink, lstat(t, to, "dangling").Mode().Type())
	assert.True(t, lstat(t, to, "empty").IsDir())
}

func TestOnlyAPrunedDirectoryLosesItsContent(t *testing.T) {
	dir := writeTree(t, map[string]string{"a-pruned": "", "passed/a": "", "pruned/a": "", "taken/a": ""})
	choices := map[string]archive.Choice{"a-pruned": archive.Prune, "passed": archive.Pass, "pruned": archive.Prune}

	packed, err := archive.Pack(dir, 1<<20, func(name string, _ fs.FileInfo) archive.Choice {
		if choice, ok := choices[name]; ok {
			return choice
		}
		return archive.Take
	})

	require.NoError(t, err)
	assert.Equal(t, []string{"passed/a", "taken/a"}, filesIn(t, packed))
}

func TestAnArchiveMayFillItsLimitAndNoMore(t *testing.T) {
	dir := writeTree(t, map[string]string{"a": "content"})
	packed, err := archive.Pack(dir, 1<<20, takeAll)
	require.NoError(t, err)

	_, err = archive.Pack(dir, len(packed), takeAll)
	assert.NoError(t, err)
	_, err = archive.Pack(dir, len(packed)-1, takeAll)
	assert.ErrorContains(t, err, "the archive has more than")
}

func TestTheFileThatBreaksTheLimitIsNamed(t *testing.T) {
	noise := make([]byte, 2<<20)
	_, _ = rand.Read(noise) // It never fails.

	_, err := archive.Pack(writeTree(t, map[string]string{"noise": string(noise)}), 1<<20, takeAll)

	assert.EqualError(t, err, `at "noise": the archive has more than 1 MiB, compressed`)
}

func TestWhatCannotBeUnpackedSafelyIsNotPacked(t *testing.T) {
	withLink := t.TempDir()
	require.NoError(t, os.Symlink("../x", filepath.Join(withLink, "out")))
	_, err := archive.Pack(withLink, 1<<20, takeAll)
	assert.EqualError(t, err, `the link "out", to "../x", does not stay inside the directory`)

	withPipe := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(withPipe, "pipe"), 0o600))
	_, err = archive.Pack(withPipe, 1<<20, takeAll)
	assert.EqualError(t, err, `"pipe" is not a file, a directory or a link`)
}

func TestAFileThatChangesItsSizeMeanwhileIsRefused(t *testing.T) {
	for _, newContent := range []string{"1", "123"} {
		dir := writeTree(t, map[string]string{"a": "12"})

		// Pack has the file's size by the time that it asks about the file.
		_, err := archive.Pack(dir, 1<<20, func(name string, _ fs.FileInfo) archive.Choice {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(newContent), 0o600))
			return archive.Take
		})

		assert.EqualError(t, err, `"a" changed while it was read`)
	}
}
