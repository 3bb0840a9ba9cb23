package baseline_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/baseline"
)

// A database never runs a migration twice, so a change to one would not reach the databases that exist.
func TestMigrationsKeepTheirText(t *testing.T) {
	paths, err := filepath.Glob("../../state/migrations/*")
	require.NoError(t, err)

	var facts []string
	for _, path := range paths {
		script, err := os.ReadFile(path)
		require.NoError(t, err)
		facts = append(facts, fmt.Sprintf("%s %x", filepath.Base(path), sha256.Sum256(script)))
	}
	baseline.Check(t, "migrations", facts)
}

// These values are stored as JSON, most under the names of their fields in Go.
func TestStoredFieldsKeepTheirNames(t *testing.T) {
	baseline.Check(t, "stored", slices.Concat(
		baseline.StoredJSON[job.Order]("job.Order"),
		baseline.StoredJSON[job.Result]("job.Result"),
		baseline.StoredJSON[job.Line]("job.Line"),
		baseline.StoredJSON[job.Executor]("job.Executor"),
		baseline.StoredJSON[stack.Settings]("stack.Settings"),
		baseline.StoredJSON[stack.Version]("stack.Version"),
		baseline.StoredJSON[work.Recipe]("work.Recipe"),
		baseline.StoredJSON[launch.Agent]("launch.Agent"),

		// A label is part of each recorded fact, so it can differ from the name of its type.
		baseline.StoredJSON[inventory.FailureStreaks]("inventory.Setbacks"),
	))
}
