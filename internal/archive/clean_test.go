package archive_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/internal/archive"
)

func TestAnEnginesUploadLosesItsStatesAndTokens(t *testing.T) {
	dir := writeTree(t, map[string]string{
		"main.tf":                         "",
		"prod.auto.tfvars":                "",
		"lexer.token":                     "IDENT",
		"ada.token":                       api.Login{Secret: "secret"}.Encode(),
		"terraform.tfstate":               "{}",
		"terraform.tfstate.d/prod/x.json": "{}",
		"envs/errored.tfstate":            "{}",
		".terraform/modules/modules.json": "{}",
	})
	packed, err := archive.Pack(dir, 1<<20, func(string, fs.FileInfo) archive.Choice { return archive.Take })
	require.NoError(t, err)

	cleaned, err := archive.CleanModule(packed)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"lexer.token", "main.tf", "prod.auto.tfvars"}, filesIn(t, cleaned))

	_, err = archive.CleanModule(packed[:len(packed)-4])
	assert.ErrorContains(t, err, "damaged")
}
