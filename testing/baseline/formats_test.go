package baseline_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/baseline"
)

func TestKeysKeepWorking(t *testing.T) {
	facts := fleetFacts("fleet file ", fleet.JSONSchema())
	for _, key := range config.Keys() {
		facts = append(facts, fmt.Sprintf("model config %s default %q", key, key.Default()))
	}
	for _, pair := range strings.Fields("arch=arm64 cores=2 mem=4GB root-disk=1.5t instance-type=a,b zones=a,b") {
		parsed, _ := constraints.Parse(pair) // what it refuses is then empty
		facts = append(facts, fmt.Sprintf("constraint %s means %s", pair, parsed))
	}
	baseline.Check(t, "keys", facts)
}

func fleetFacts(path string, s fleet.Schema) (facts []string) {
	for name, below := range s.Properties {
		facts = append(append(facts, fmt.Sprintf("%s.%s default %q", path, name, below.Default)), fleetFacts(path+"."+name, below)...)
	}
	for _, other := range s.AnyOf {
		facts = append(facts, fleetFacts(path, other)...)
	}
	if s.Items != nil {
		facts = append(facts, fleetFacts(path+"[]", *s.Items)...)
	}
	if each, ok := s.Others.(fleet.Schema); ok {
		facts = append(facts, fleetFacts(path+".NAME", each)...)
	}
	return facts
}

// A database that has had a migration never runs it again.
func TestMigrationsKeepTheirText(t *testing.T) {
	var facts []string
	paths, _ := filepath.Glob("../../state/migrations/*") // the pattern is well formed
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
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
		baseline.StoredJSON[inventory.FailureStreaks]("inventory.Setbacks"),
	))
}
