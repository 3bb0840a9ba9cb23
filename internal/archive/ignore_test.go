package archive_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-slug"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
)

func writeTree(t *testing.T, ignore string, names ...string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".terraformignore"), []byte(ignore), 0o600))
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	return dir
}

func filesIn(t *testing.T, packed archive.Module) (names []string) {
	dir := t.TempDir()
	require.NoError(t, archive.Unpack(packed.Archive, dir))
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	slices.Sort(names)
	return names
}

func TestAnIgnoreFileLeavesOutWhatTerraformsPackerDoes(t *testing.T) {
	names := []string{
		"main.tf", "notes.md", "a+b", "aab", "$x", "x1", "xy", "{b}", "logs/a.log", "logs/keep.log", "logs/old/b.log",
		"vendor/x/wanted", "vendor/x/other", "mod/main.tf", "mod/vendor/y", "mod/logs/c.log", "docs.md/inside",
	}
	for _, ignore := range []string{
		"", "vendor", "vendor/", "/vendor/", "/vendor", "vendor/*", "vendor/**", "vendor/**/", "**/x/*", "*.md", "logs/*.log", "logs/**/*.log",
		"*", "*\n!*.tf", "*\n!*/\n*.md", "logs/\n!keep.log", "vendor/\n!vendor/x/",
		"vendor\n!vendor/x/wanted", "logs/\n!logs", "mod/*\n!mod/vendor",
		"x?", "x[0-9]", "x[!0-9]", "x[^0-9]", "a+b", `a\+b`, "$x", "{b}", "**.log", "mod**", "# x1\n  xy  \r\n",
	} {
		dir := writeTree(t, ignore, names...)
		meta, err := slug.Pack(dir, io.Discard, false)
		require.NoError(t, err)
		want := slices.DeleteFunc(meta.Files, func(name string) bool { return strings.HasSuffix(name, "/") })
		slices.Sort(want)
		packed, err := archive.PackModule(dir)
		require.NoError(t, err)
		if got := filesIn(t, packed); !slices.Equal(want, got) {
			t.Errorf("%q: %s", ignore, cmp.Diff(want, got))
		}
	}
}

func TestADirectoryThatIsNamedWithoutASlashIsWarnedOf(t *testing.T) {
	for ignore, warnings := range map[string]int{"keys": 1, "keys/": 0, "keys/*": 0, "*": 0} {
		packed, err := archive.PackModule(writeTree(t, ignore, "keys/private"))
		require.NoError(t, err)
		if len(packed.Warnings) != warnings {
			t.Errorf("%q: %q", ignore, packed.Warnings)
		}
	}
}
