package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// TestScripts runs the same script without databases, and so on SQLite.
func TestTheUpgradeGuideWorksOnPostgres(t *testing.T) {
	t.Parallel()
	postgres := parts.NewPostgres(t)
	firstDatabase, err := postgres.NewDatabase()
	require.NoError(t, err)
	databaseForGoingBack, err := postgres.NewDatabase()
	require.NoError(t, err)

	params := scriptParams(t, parts.Path())
	params.Files = []string{filepath.Join("testdata", "guide-upgrades.txtar")}
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("FIRST_DATABASE", firstDatabase)
		env.Setenv("DATABASE_URL", databaseForGoingBack)
		return setUp(env)
	}
	testscript.Run(t, params)
}
