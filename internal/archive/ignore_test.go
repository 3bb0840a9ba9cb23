package archive_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-slug"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/archive"
)

func TestAnIgnoreFileLeavesOutWhatTerraformsPackerDoes(t *testing.T) {
	dir := writeModule(t, "",
		"main.tf", "notes.md", "a+b", "aab", "$x", "x1", "xy", "{b}", "docs.md/inside",
		"logs/a.log", "logs/keep.log", "logs/old/b.log", "vendor/x/wanted", "vendor/x/other",
		"mod/main.tf", "mod/vendor/y", "mod/logs/c.log",
	)
	ignoreFiles := []string{
		// Directories
		"", "vendor", "vendor/", "/vendor/", "/vendor", "vendor/*", "vendor/**", "vendor/**/", "**/x/*",

		// Wildcards
		"*", "*.md", "logs/*.log", "logs/**/*.log", "**.log", "mod**", "x?",

		// Negations
		"*\n!*.tf", "*\n!*/\n*.md", "logs/\n!keep.log", "vendor/\n!vendor/x/",
		"vendor\n!vendor/x/wanted", "logs/\n!logs", "mod/*\n!mod/vendor",

		// Characters that are special in a regular expression
		"x[0-9]", "x[!0-9]", "x[^0-9]", "a+b", `a\+b`, "$x", "{b}",

		// Comments and white space
		"# x1\n  xy  \r\n",
	}
	for _, ignore := range ignoreFiles {
		require.NoError(t, os.WriteFile(filepath.Join(dir, ".terraformignore"), []byte(ignore), 0o600))
		byTerraform, err := slug.Pack(dir, io.Discard, false)
		require.NoError(t, err)
		want := slices.DeleteFunc(byTerraform.Files, func(name string) bool { return strings.HasSuffix(name, "/") })

		module, err := archive.PackModule(dir)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, filesIn(t, module.Archive), "%q", ignore)
	}
}

func TestADirectoryThatIsNamedWithoutASlashIsWarnedOf(t *testing.T) {
	warningsByIgnoreFile := map[string]int{"keys": 1, "keys/": 0, "keys/*": 0, "*": 0}
	for ignore, warnings := range warningsByIgnoreFile {
		module, err := archive.PackModule(writeModule(t, ignore, "keys/private"))
		require.NoError(t, err)
		assert.Len(t, module.Warnings, warnings, ignore)
	}
}

func TestAnIgnoreFileThatCannotBeReadIsRefused(t *testing.T) {
	_, err := archive.PackModule(writeModule(t, "a\n![b"))
	assert.EqualError(t, err, `.terraformignore:2: "![b" is not a pattern`)

	_, err = archive.PackModule(writeModule(t, "\xff"))
	assert.ErrorContains(t, err, ".terraformignore: the file is not text")
}
