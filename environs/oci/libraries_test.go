package oci

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestLibrariesAreReadFromTheListingsOfGlibcAndMusl(t *testing.T) {
	for name, test := range map[string]struct {
		listing string
		want    []string
	}{
		"glibc": {
			listing: `
				linux-vdso.so.1 (0x7f01)
				libseccomp.so.2 => /opt/my tools/bin/../lib/libseccomp.so.2 (0x7f02)
				/lib64/ld.so.2 (0x7f03)`,
			want: []string{"/lib64/ld.so.2", "/opt/my tools/lib/libseccomp.so.2"},
		},
		"musl, whose loader is also its C library": {
			listing: `
				/lib/ld-musl.so.1 (0x7f01)
				libc.musl.so.1 => /lib/ld-musl.so.1 (0x7f01)`,
			want: []string{"/lib/ld-musl.so.1"},
		},
		"a loader behind a link, and a missing library": {
			listing: `
				/lib64/ld.so.2 => /usr/lib64/ld.so.2 (0x7f01)
				libgone.so => not found`,
			want: []string{"/lib64/ld.so.2"},
		},
	} {
		assert.Equal(t, test.want, parseLibraries(test.listing), name)
	}
}

func TestOnlyTheLibrariesThatAContainerDoesNotSeeAreMounted(t *testing.T) {
	libraries := []string{"/lib/libc.so", "/library/libseccomp.so"}
	assert.Equal(t,
		[]specs.Mount{bindReadOnly("/library/libseccomp.so", "/library/libseccomp.so")},
		libraryMounts(local.Instance{Base: "host"}, libraries))
	assert.Equal(t,
		[]specs.Mount{
			bindReadOnly("/lib/libc.so", "/.croft/libraries/lib/libc.so"),
			bindReadOnly("/library/libseccomp.so", "/.croft/libraries/library/libseccomp.so"),
		},
		libraryMounts(local.Instance{Base: "debian"}, libraries))
}

func TestTheHostsLibrariesReplaceNothingOfTheImage(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"libraries/lib/libc.so":       {Data: []byte("host")},
		"libraries/opt/libseccomp.so": {Data: []byte("host")},
		"root/lib/libc.so":            {Data: []byte("image")},
	}))

	// The start of each container does it again.
	for range 2 {
		require.NoError(t, linkMissingLibraries(filepath.Join(dir, "libraries"), filepath.Join(dir, "root")))
	}
	assert.Equal(t, "image", testfiles.Read(t, filepath.Join(dir, "root/lib/libc.so")))
	assert.Equal(t, "host", testfiles.Read(t, filepath.Join(dir, "root/opt/libseccomp.so")))
}
