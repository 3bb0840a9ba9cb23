package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/testing/testfiles"
)

// archiveOf returns an archive of entries that have no content.
func archiveOf(t *testing.T, headers ...*tar.Header) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	writer := tar.NewWriter(compressor)
	for _, header := range headers {
		require.NoError(t, writer.WriteHeader(header))
	}
	_ = writer.Close() // This fails if a header has promised content, and the archive is then cut short.
	require.NoError(t, compressor.Close())
	return packed.Bytes()
}

func fileEntry(name string) *tar.Header {
	return &tar.Header{Name: name, Typeflag: tar.TypeReg}
}

func linkEntry(name, target string) *tar.Header {
	return &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func TestAnEntryThatLeavesTheDirectoryIsRefusedByName(t *testing.T) {
	outside := t.TempDir()
	entriesByRefusedName := map[string][]*tar.Header{
		"../x":         {fileEntry("../x")},
		"a/../../x":    {fileEntry("a/../../x")},
		outside + "/x": {fileEntry(outside + "/x")},
		"up":           {linkEntry("up", "..")},
		"abs":          {linkEntry("abs", outside)},
		"up/x":         {linkEntry("up", ".."), fileEntry("up/x")},
		"up/link":      {linkEntry("up", ".."), linkEntry("up/link", "x")},
		"up/dir":       {linkEntry("up", ".."), {Name: "up/dir", Typeflag: tar.TypeDir}},
		"two":          {linkEntry("two", "d/one/.."), linkEntry("d/one", "..")},
		"dangling":     {linkEntry("d/one", ".."), linkEntry("dangling", "d/one/../x")},
		"hard":         {{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../x"}},
		"device":       {{Name: "device", Typeflag: tar.TypeChar}},
	}
	for name, entries := range entriesByRefusedName {
		dir := filepath.Join(outside, "in")
		require.NoError(t, os.Mkdir(dir, 0o700))

		assert.ErrorContains(t, archive.Unpack(archiveOf(t, entries...), dir), strconv.Quote(name))

		require.NoError(t, os.RemoveAll(dir))
		written, err := os.ReadDir(outside)
		require.NoError(t, err)
		require.Empty(t, written, name)
	}
}

func TestAnArchiveBeyondALimitIsRefused(t *testing.T) {
	// A comment counts as an entry, and costs no work on the disk.
	comments := slices.Repeat([]*tar.Header{{Typeflag: tar.TypeXGlobalHeader}}, 20_000)
	assert.NoError(t, archive.Unpack(archiveOf(t, comments...), t.TempDir()))

	tooMany := archiveOf(t, append(comments, fileEntry("a"))...)
	assert.EqualError(t, archive.Unpack(tooMany, t.TempDir()), "there are more than 20000 files and directories")

	tooLarge := archiveOf(t, &tar.Header{Name: "a", Typeflag: tar.TypeReg, Size: 512<<20 + 1})
	assert.EqualError(t, archive.Unpack(tooLarge, t.TempDir()), `with "a" the files have more than 512 MiB`)
}

func TestADamagedArchiveIsRefused(t *testing.T) {
	whole := archiveOf(t, fileEntry("a"))
	withoutContent := archiveOf(t, &tar.Header{Name: "a", Typeflag: tar.TypeReg, Size: 1})

	assert.ErrorContains(t, archive.Unpack([]byte("just some text"), t.TempDir()), "not compressed with gzip")
	assert.ErrorContains(t, archive.Unpack(whole[:20], t.TempDir()), "the archive is damaged")
	assert.ErrorContains(t, archive.Unpack(whole[:len(whole)-4], t.TempDir()), "the archive is damaged")
	assert.ErrorContains(t, archive.Unpack(withoutContent, t.TempDir()), `cannot unpack the entry "a"`)
}

func TestAFileReplacesALinkAndDoesNotWriteThroughIt(t *testing.T) {
	dir := writeTree(t, map[string]string{"target": "kept"})
	require.NoError(t, os.Symlink("target", filepath.Join(dir, "link")))
	replacement := &tar.Header{Name: "link", Typeflag: tar.TypeReg, Mode: 0o600}

	require.NoError(t, archive.Unpack(archiveOf(t, replacement), dir))

	assert.Equal(t, "kept", testfiles.Read(t, filepath.Join(dir, "target")))
	assert.Empty(t, testfiles.Read(t, filepath.Join(dir, "link")))
}

func TestSpecialBitsAreDroppedAndADirectoryStaysWritable(t *testing.T) {
	dir := t.TempDir()
	packed := archiveOf(t,
		&tar.Header{Name: "dir", Typeflag: tar.TypeDir, Mode: 0o050},
		&tar.Header{Name: "dir/file", Typeflag: tar.TypeReg, Mode: 0o4755},
	)

	require.NoError(t, archive.Unpack(packed, dir))

	assert.Equal(t, fs.ModeDir|0o750, lstat(t, dir, "dir").Mode())
	assert.Equal(t, fs.FileMode(0o755), lstat(t, dir, "dir/file").Mode())
}
