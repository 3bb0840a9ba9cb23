package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
)

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, and should have %s", err, want)
	}
}

func tarOf(headers ...*tar.Header) []byte {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	entries := tar.NewWriter(compressor)
	for _, header := range headers {
		_ = entries.WriteHeader(header)
	}
	_, _ = entries.Close(), compressor.Close()
	return out.Bytes()
}

func file(name string) *tar.Header { return &tar.Header{Name: name, Typeflag: tar.TypeReg} }

func link(name, target string) *tar.Header {
	return &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func TestAnEntryThatLeavesTheDirectoryIsRefusedByName(t *testing.T) {
	outside := t.TempDir()
	for name, headers := range map[string][]*tar.Header{
		"../x":         {file("../x")},
		"a/../../x":    {file("a/../../x")},
		outside + "/x": {file(outside + "/x")},
		"up":           {link("up", "..")},
		"abs":          {link("abs", outside)},
		"up/x":         {link("up", ".."), file("up/x")},
		"two":          {link("two", "d/one/.."), link("d/one", "..")},
		"dangling":     {link("d/one", ".."), link("dangling", "d/one/../x")},
		"hard":         {{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../x"}},
		"device":       {{Name: "device", Typeflag: tar.TypeChar}},
		"bomb":         {{Name: "bomb", Typeflag: tar.TypeReg, Size: archive.MaxUnpacked + 1}},
	} {
		dir := filepath.Join(outside, "in")
		require.NoError(t, os.Mkdir(dir, 0o700))
		refused(t, archive.Unpack(tarOf(headers...), dir), fmt.Sprintf("%q", name))
		require.NoError(t, os.RemoveAll(dir))
		if left, _ := os.ReadDir(outside); len(left) > 0 {
			t.Fatalf("%s wrote %v", name, left)
		}
	}
}

func TestNothingIsCutShortSilently(t *testing.T) {
	many := make([]*tar.Header, archive.MaxEntries+1)
	for i := range many {
		many[i] = &tar.Header{Name: "d", Typeflag: tar.TypeDir}
	}
	refused(t, archive.Unpack(tarOf(many...), t.TempDir()), "more than 20000 files")
	whole := tarOf(file("a"))
	refused(t, archive.Unpack(whole[:len(whole)-4], t.TempDir()), "damaged")

	dir, noise := t.TempDir(), make([]byte, 2<<20)
	_, _ = rand.Read(noise)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "noise"), noise, 0o600))
	_, err := archive.Pack(dir, 1<<20, func(string, fs.FileInfo) archive.Choice { return archive.Take })
	refused(t, err, "more than 1 MiB")
	require.NoError(t, os.Symlink("../x", filepath.Join(dir, "out")))
	_, err = archive.PackModule(dir)
	refused(t, err, `the link "out"`)
}

func TestAModuleIsPackedWithoutWhatIsIgnored(t *testing.T) {
	kept := []string{".terraform.lock.hcl", ".terraformignore", "a/only-top", "cache", "logs/keep.log", "main.tf", "tfstate.tf", "vendor/x/wanted"}
	left := []string{
		".git/HEAD", "a/.git", "a/.terraform/modules/x", "terraform.tfstate", "a/b.tfstate.backup", "terraform.tfstate.d/w/terraform.tfstate",
		"only-top", "a/cache/x", "logs/a.log", "vendor/x/other", "a/{b}",
	}
	const ignore = "\ufeff# note\r\n/only-top\r\ncache/\n*.log\n!keep.log\nvendor/\n!vendor/x/wanted\n{b}\n!*.tfstate"
	from, to := t.TempDir(), t.TempDir()
	for _, name := range append(left, kept...) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(from, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(from, name), []byte(ignore), 0o640))
	}
	packed, err := archive.PackModule(from)
	require.NoError(t, err)
	require.NoError(t, archive.Unpack(packed.Archive, to))
	var got []string
	require.NoError(t, fs.WalkDir(os.DirFS(to), ".", func(name string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); info.Mode() == 0o640 {
			got = append(got, name)
		}
		return err
	}))
	if diff := cmp.Diff([][]string{kept, {"terraform.tfstate"}}, [][]string{got, packed.States}); diff != "" {
		t.Error(diff)
	}
}
