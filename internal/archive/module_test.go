package archive_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/internal/archive"
)

// writeModule returns a new directory with an ignore file, and with some empty files.
func writeModule(t *testing.T, ignore string, names ...string) string {
	contents := map[string]string{".terraformignore": ignore}
	for _, name := range names {
		contents[name] = ""
	}
	return writeTree(t, contents)
}

func TestAModuleIsPackedWithoutWhatIsIgnored(t *testing.T) {
	const ignore = "\ufeff# note\r\n/only-top\r\ncache/\n*.log\n!keep.log\nvendor/\n!vendor/x/wanted\n{b}\n!*.tfstate"
	kept := []string{
		".terraform.lock.hcl", "a/only-top", "cache", "logs/keep.log", "main.tf", "tfstate.tf", "vendor/x/wanted",
	}
	ignored := []string{"only-top", "a/cache/x", "logs/a.log", "vendor/x/other", "a/{b}"}
	neverPacked := []string{
		".git/HEAD", "a/.git", "a/.terraform/modules/x",
		"terraform.tfstate", "a/b.tfstate.backup", "terraform.tfstate.d/w/terraform.tfstate",
	}
	dir := writeModule(t, ignore, slices.Concat(kept, ignored, neverPacked)...)
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))

	module, err := archive.PackModule(dir)

	require.NoError(t, err)
	assert.ElementsMatch(t, append(kept, ".terraformignore"), filesIn(t, module.Archive))
	assert.Equal(t, []string{"terraform.tfstate"}, module.States)
}

func TestAModuleIsPackedWithoutATokenOfCrofts(t *testing.T) {
	dir := writeTree(t, map[string]string{"ada.token": api.Login{Secret: rand.Text()}.Encode() + "\n", "lexer.token": "IDENT"})

	module, err := archive.PackModule(dir)

	require.NoError(t, err)
	assert.Equal(t, []string{"lexer.token"}, filesIn(t, module.Archive))
	assert.Equal(t, []string{"ada.token holds a token, so it is left out"}, module.Warnings)
}

func TestOnlyADanglingTfvarsMayLinkOutOfAModule(t *testing.T) {
	dir := writeTree(t, map[string]string{"terraform.tfvars.json": "{}"})
	require.NoError(t, os.Symlink("../absent", filepath.Join(dir, "terraform.tfvars")))

	module, err := archive.PackModule(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"terraform.tfvars.json"}, filesIn(t, module.Archive))
	assert.Equal(t, []string{"terraform.tfvars is a link to a file that does not exist, so it sets no variable"},
		module.Warnings)

	require.NoError(t, os.Symlink("../absent", filepath.Join(dir, "other.tfvars")))
	_, err = archive.PackModule(dir)
	assert.ErrorContains(t, err, `the link "other.tfvars"`)
}
