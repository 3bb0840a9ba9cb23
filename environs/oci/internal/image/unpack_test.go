package image

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

// writeLayout writes an image whose layers each have entries, with spaces between them:
// NAME for a file, NAME/ for a directory, NAME->TARGET for a link, and NAME=>TARGET for a hard one.
func writeLayout(t *testing.T, layers ...string) string {
	built := empty.Image
	for _, layer := range layers {
		var content bytes.Buffer
		archive := tar.NewWriter(&content)
		for entry := range strings.FieldsSeq(layer) {
			header := &tar.Header{Name: entry, Mode: 0o755}
			if name, target, ok := strings.Cut(entry, "->"); ok {
				header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeSymlink
			} else if name, target, ok := strings.Cut(entry, "=>"); ok {
				header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeLink
			}
			require.NoError(t, archive.WriteHeader(header))
		}
		require.NoError(t, archive.Close())
		var err error
		built, err = mutate.AppendLayers(built, static.NewLayer(content.Bytes(), types.OCIUncompressedLayer))
		require.NoError(t, err)
	}
	dir, err := layout.Write(t.TempDir(), empty.Index)
	require.NoError(t, err)
	require.NoError(t, dir.AppendImage(built))
	return string(dir)
}

func newStore(t *testing.T, users map[string]bool) Store {
	return Store{Dir: t.TempDir(), Own: func(string, int, int) error { return nil }, Exists: func(user string) bool { return users[user] }}
}

// filesBelow names all but the directories.
func filesBelow(t *testing.T, dir string) string {
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return strings.Join(names, " ")
}

func TestLayersAreLaidOnEachOther(t *testing.T) {
	for name, c := range map[string]struct {
		layers []string
		want   string
	}{
		"a whiteout hides what is below":           {layers: []string{"a b d/x", ".wh.a .wh.d"}, want: "b"},
		"a whiteout spares its own layer":          {layers: []string{"d/old", "d/new .wh.d"}, want: "d/new"},
		"an opaque directory has only its own":     {layers: []string{"d/old d/e/old", "d/e/new d/.wh..wh..opq"}, want: "d/e/new"},
		"a file takes the place of a directory":    {layers: []string{"d/x", "d"}, want: "d"},
		"a link is followed as in the container":   {layers: []string{"usr/bin/ bin->/usr/bin", "bin/sh"}, want: "bin usr/bin/sh"},
		"a hard link reaches into a layer below":   {layers: []string{"a", "b=>a"}, want: "a b"},
		"a name cannot climb out of the directory": {layers: []string{"../../a"}, want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore(t, nil)
			id, err := store.Acquire(t.Context(), writeLayout(t, c.layers...), nil, "user")
			require.NoError(t, err)
			if diff := cmp.Diff(c.want, filesBelow(t, Files(store.path(string(id))))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnImageTouchesNothingOutsideItself(t *testing.T) {
	outside := t.TempDir()
	theirs := filepath.Join(outside, "theirs")
	require.NoError(t, os.WriteFile(theirs, []byte("precious"), 0o600))
	for _, second := range []string{"out/new", "out/.wh.theirs", "out/.wh..wh..opq", "file", "hard=>out/theirs hard"} {
		_, _ = newStore(t, nil).Acquire(t.Context(), writeLayout(t, "out->"+outside+" file->"+theirs, second), nil, "user")
		if content, _ := os.ReadFile(theirs); string(content) != "precious" || filesBelow(t, outside) != "theirs" {
			t.Fatalf("%q has changed what is outside", second)
		}
	}
}

func TestAnImageIsCollectedOnlyWithoutUsers(t *testing.T) {
	users := map[string]bool{"a": true, "b": true}
	store, base := newStore(t, users), writeLayout(t, "file")
	var id ID
	for user := range users {
		var err error
		id, err = store.Acquire(t.Context(), base, nil, user)
		require.NoError(t, err)
	}
	for _, gone := range []string{"", "a", "b"} {
		delete(users, gone)
		require.NoError(t, store.Collect(0))
		if _, err := os.Stat(Files(store.path(string(id)))); (err == nil) != (len(users) > 0) {
			t.Fatalf("with the users %v, looking for the image gives %v", users, err)
		}
	}
	_, err := store.Acquire(t.Context(), base, nil, "c")
	require.NoError(t, err)
}
