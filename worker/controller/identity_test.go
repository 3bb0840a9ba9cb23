package controller

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANameIsOneDNSLabelThatFollowsTheHosts(t *testing.T) {
	for hostname, prefix := range map[string]string{
		"Build-7.example.com":   "build-7",
		"_-x":                   "x",
		"":                      "croft",
		strings.Repeat("a", 31): strings.Repeat("a", 30),
	} {
		assert.Regexp(t, "^"+prefix+"-[a-z2-7]{4}$", newName(hostname))
	}
}

func TestAFirstStartThatWasCutShortKeepsItsIdentity(t *testing.T) {
	dir := Dir(t.TempDir())
	first, err := dir.loadIdentity(t.Context(), "")
	require.NoError(t, err)
	assert.True(t, first.keysAreNew)

	second, err := dir.loadIdentity(t.Context(), "")
	require.NoError(t, err)
	assert.False(t, second.keysAreNew)
	assert.Equal(t, first.name, second.name)
	assert.Equal(t, first.key, second.key)
	assert.Equal(t, first.ca.CertPEM(), second.ca.CertPEM())
}

func TestAControllerThatHasRunDoesNotStartWithoutItsDatabase(t *testing.T) {
	dir := Dir(t.TempDir())
	id, err := dir.loadIdentity(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, dir.confirmIdentity(id))

	_, err = dir.loadIdentity(t.Context(), "")
	require.ErrorContains(t, err, "is missing or empty, and this controller has run before")
	require.NoFileExists(t, dir.path(sqliteFile))

	require.NoError(t, os.WriteFile(dir.path(sqliteFile), nil, 0o600))
	_, err = dir.loadIdentity(t.Context(), "")
	require.ErrorContains(t, err, "is missing or empty")
}

func TestNoNewKeyIsMadeForAnExistingDatabase(t *testing.T) {
	dir := Dir(t.TempDir())
	require.NoError(t, os.WriteFile(dir.path(sqliteFile), []byte("data"), 0o600))

	_, err := dir.loadIdentity(t.Context(), "")
	require.ErrorContains(t, err, dir.path(keyFile)+" is missing, and the database is of no use without it")
	assert.NoFileExists(t, dir.path(keyFile))
}

func TestExportedKeysPrepareAnEmptyDirectoryOnly(t *testing.T) {
	const database = "postgres://croft:password@db.example/croft"
	first := Dir(t.TempDir())
	_, err := first.loadIdentity(t.Context(), "")
	require.NoError(t, err)
	_, err = first.ExportKeys()
	require.ErrorContains(t, err, "there is no controller on PostgreSQL")

	require.NoError(t, first.rememberDatabase(database))
	exported, err := first.ExportKeys()
	require.NoError(t, err)

	second := Dir(filepath.Join(t.TempDir(), "controller"))
	for _, damaged := range []string{"", exported[1:], exported[:len(exported)-4], exportedKeysPrefix + "e30"} {
		require.ErrorContains(t, second.ImportKeys(damaged), "this is not the whole output")
	}
	require.NoDirExists(t, string(second))

	require.NoError(t, second.ImportKeys(exported+"\n"))
	again, err := second.ExportKeys()
	require.NoError(t, err)
	assert.Equal(t, exported, again)
	assert.ErrorContains(t, second.ImportKeys(exported), "has a controller already")
}
