package image

import (
	"archive/tar"
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildImage returns an image. Each layer is given as its entries, with spaces between them: NAME
// for a file, NAME/ for a directory, NAME->TARGET for a symbolic link, and NAME=>TARGET for a hard
// one.
func buildImage(t *testing.T, layers ...string) v1.Image {
	img := empty.Image
	for _, layer := range layers {
		var headers []*tar.Header
		for entry := range strings.FieldsSeq(layer) {
			headers = append(headers, parseEntry(entry))
		}
		img = appendLayer(t, img, headers...)
	}
	return img
}

func parseEntry(entry string) *tar.Header {
	if name, target, ok := strings.Cut(entry, "->"); ok {
		return &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
	}
	if name, target, ok := strings.Cut(entry, "=>"); ok {
		return &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
	}
	return &tar.Header{Name: entry, Mode: 0o755}
}

func appendLayer(t *testing.T, img v1.Image, headers ...*tar.Header) v1.Image {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, header := range headers {
		require.NoError(t, archive.WriteHeader(header))
	}
	require.NoError(t, archive.Close())
	img, err := mutate.AppendLayers(img, static.NewLayer(content.Bytes(), types.OCIUncompressedLayer))
	require.NoError(t, err)
	return img
}

// unpackToTemp returns the root directory into which it has unpacked an image, and the owner that
// each file was given.
func unpackToTemp(t *testing.T, img v1.Image) (root string, owners map[string]int, err error) {
	config, err := img.ConfigFile()
	require.NoError(t, err)
	root = filepath.Join(t.TempDir(), "root")
	recorded := newRecordedOwners(root)
	err = unpack(t.Context(), img, config, root, recorded)
	return root, recorded.users, err
}

// recordedOwners notes what each file below root is given, since only root could really give it.
type recordedOwners struct {
	root         string
	users        map[string]int
	capabilities map[string]string
}

func newRecordedOwners(root string) recordedOwners {
	return recordedOwners{root: root, users: map[string]int{}, capabilities: map[string]string{}}
}

func (r recordedOwners) Chown(path string, uid, _ int) error {
	r.users[strings.TrimPrefix(path, r.root)] = uid
	return nil
}

func (recordedOwners) Finish(context.Context, string) error { return nil }

func (r recordedOwners) SetCapabilities(path string, attribute []byte) error {
	r.capabilities[strings.TrimPrefix(path, r.root)] = string(attribute)
	return nil
}

func TestOfAFilesAttributesOnlyItsCapabilitiesAreKept(t *testing.T) {
	img := appendLayer(t, empty.Image,
		&tar.Header{Name: "ping", PAXRecords: map[string]string{capabilitiesRecord: "raw"}},
		&tar.Header{Name: "trick", PAXRecords: map[string]string{"SCHILY.xattr.user.overlay.redirect": "/"}},
	)
	config, err := img.ConfigFile()
	require.NoError(t, err)
	recorded := newRecordedOwners(filepath.Join(t.TempDir(), "root"))

	require.NoError(t, unpack(t.Context(), img, config, recorded.root, recorded))
	assert.Equal(t, map[string]string{"/ping": "raw"}, recorded.capabilities)
}

// filesBelow returns the names of all in a tree but its directories, with spaces between them.
func filesBelow(t *testing.T, dir string) string {
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	}))
	return strings.Join(names, " ")
}

func TestLayersAreLaidOnEachOther(t *testing.T) {
	for name, test := range map[string]struct {
		layers []string
		want   string
	}{
		"a whiteout hides what is below":           {layers: []string{"a b d/x", ".wh.a .wh.d"}, want: "b"},
		"a whiteout spares its own layer":          {layers: []string{"d/old", "d/new .wh.d"}, want: "d/new"},
		"an opaque directory has only its own":     {layers: []string{"d/a d/e/a", "d/e/b d/.wh..wh..opq"}, want: "d/e/b"},
		"directories are merged":                   {layers: []string{"d/a", "./ d/ d/b"}, want: "d/a d/b"},
		"a file takes the place of a directory":    {layers: []string{"d/x", "d"}, want: "d"},
		"a directory takes the place of a file":    {layers: []string{"d", "d/ d/x"}, want: "d/x"},
		"a link is followed as in the container":   {layers: []string{"u/ bin->/u", "bin/sh"}, want: "bin u/sh"},
		"a hard link reaches into a layer below":   {layers: []string{"a", "b=>a"}, want: "a b"},
		"a name cannot climb out of the directory": {layers: []string{"../../a"}, want: "a"},
	} {
		root, _, err := unpackToTemp(t, buildImage(t, test.layers...))
		require.NoError(t, err, name)
		assert.Equal(t, test.want, filesBelow(t, root), name)
	}
}

func TestAWhiteoutMustNameAFile(t *testing.T) {
	for _, entry := range []string{"d/.wh.", "d/.wh..", "d/.wh..."} {
		_, _, err := unpackToTemp(t, buildImage(t, "d/a", entry))
		assert.ErrorContains(t, err, "layer 2: \""+entry+"\": it is a whiteout of nothing")
	}
}

func TestFilesGetTheirOwnerModeAndTimeAndDevicesAreLeftOut(t *testing.T) {
	built := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	root, owners, err := unpackToTemp(t, appendLayer(t, empty.Image,
		&tar.Header{Name: "locked/", Mode: 0o055, Uid: 1},
		&tar.Header{Name: "implied/file", Mode: 0o440, Uid: 2, ModTime: built},
		&tar.Header{Name: "pipe", Mode: 0o620, Uid: 3, Typeflag: tar.TypeFifo},
		&tar.Header{Name: "link", Linkname: "pipe", Uid: 4, Typeflag: tar.TypeSymlink},
		&tar.Header{Name: "null", Typeflag: tar.TypeChar},
	))
	require.NoError(t, err)

	assert.Equal(t, "implied/file link pipe", filesBelow(t, root))
	wantOwners := map[string]int{"": 0, "/locked": 1, "/implied": 0, "/implied/file": 2, "/pipe": 3, "/link": 4}
	assert.Equal(t, wantOwners, owners)
	for name, wantMode := range map[string]fs.FileMode{
		"locked":       fs.ModeDir | 0o755,
		"implied":      fs.ModeDir | 0o755,
		"implied/file": 0o440,
		"pipe":         fs.ModeNamedPipe | 0o620,
	} {
		info, err := os.Lstat(filepath.Join(root, name))
		require.NoError(t, err)
		assert.Equal(t, wantMode, info.Mode(), name)
	}
	info, err := os.Stat(filepath.Join(root, "implied/file"))
	require.NoError(t, err)
	assert.Equal(t, built, info.ModTime().UTC())
}

func TestAnImageTouchesNothingOutsideItself(t *testing.T) {
	outside := t.TempDir()
	theirs := filepath.Join(outside, "theirs")
	require.NoError(t, os.WriteFile(theirs, []byte("precious"), 0o600))
	linksOut := "out->" + outside + " file->" + theirs

	for _, secondLayer := range []string{
		"out/new", "out/.wh.theirs", "out/.wh..wh..opq", "file", "hard=>out/theirs hard",
	} {
		// It does not matter whether the layer is refused.
		_, _, _ = unpackToTemp(t, buildImage(t, linksOut, secondLayer))

		require.Equal(t, "theirs", filesBelow(t, outside), secondLayer)
		content, err := os.ReadFile(theirs)
		require.NoError(t, err)
		require.Equal(t, "precious", string(content), secondLayer)
	}
}
