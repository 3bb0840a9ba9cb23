package oci

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestLibrariesAreReadFromTheListingsOfGlibcAndMusl(t *testing.T) {
	for listing, want := range map[string][]string{
		"\tlinux-vdso.so.1 (0x7f01)\n\tlibseccomp.so.2 => /opt/my tools/bin/../lib/libseccomp.so.2 (0x7f02)\n\t/lib64/ld.so.2 (0x7f03)\n": {
			"/lib64/ld.so.2", "/opt/my tools/lib/libseccomp.so.2",
		},
		"\t/lib/ld-musl.so.1 (0x7f01)\n\tlibc.musl.so.1 => /lib/ld-musl.so.1 (0x7f01)\n": {"/lib/ld-musl.so.1"},
		"\t/lib64/ld.so.2 => /usr/lib64/ld.so.2 (0x7f01)\n\tlibgone.so => not found\n":   {"/lib64/ld.so.2"},
	} {
		if got := parseLibraries(listing); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", listing, got, want)
		}
	}
}

func TestSpareLibrariesReplaceNothingOfTheImage(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"spare/lib/libc.so":       {Data: []byte("host")},
		"spare/opt/libseccomp.so": {Data: []byte("host")},
		"root/lib/libc.so":        {Data: []byte("image")},
	})
	if err != nil {
		t.Fatal(err)
	}
	// Each container's start does it again.
	for range 2 {
		if err := linkSpareLibraries(filepath.Join(dir, "spare"), filepath.Join(dir, "root")); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{"root/lib/libc.so": "image", "root/opt/libseccomp.so": "host"} {
		if got, err := os.ReadFile(filepath.Join(dir, path)); string(got) != want {
			t.Errorf("%s is from %q, want %q: %v", path, got, want, err)
		}
	}
}
