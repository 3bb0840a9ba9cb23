package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Running machines have these digests on record. If this test fails, an upgrade would replace
// them all: mend the code, and never the digests.
func TestDefinitionsAreTheSameInEveryRelease(t *testing.T) {
	full := inventory.Kind{
		Spec: machine.Spec{
			Constraints: constraints.Value{Arch: "arm64", Cores: 2, Zones: []string{"a", "b"}},
			Base:        "debian@13",
			Settings:    machine.Overrides{"spot": "true", "profile": "ci"},
		},
		Recipe: work.Recipe{
			Files:            []work.File{{Path: "b", Mode: 0o755, Content: []byte("hi")}, {Path: "a", Mode: 0o644}},
			Setup:            "make && echo <done>",
			Run:              "serve\n",
			User:             "www",
			Env:              map[string]string{"B": "2", "A": "é"},
			Credentials:      []string{"b", "a"},
			SetupCredentials: []string{"c"},
		},
	}

	for _, test := range []struct {
		kind               inventory.Kind
		machine, container inventory.Definition
	}{
		{kind: inventory.Kind{}, machine: "-bTUGD4auuewZp9ohKbN", container: "0TvWXVqJCm9VtcsJu4K4"},
		{kind: full, machine: "GOMIOSRgT8gKvzvbGSnj", container: "3xgFH7D17fgfD49W70De"},
	} {
		pool := inventory.Pool{
			Name:       "web",
			Kind:       test.kind,
			Containers: []inventory.Containers{{Count: 1, Kind: test.kind}},
		}
		pool.MaxSurge.N = 1

		require.NoError(t, pool.Normalize())
		assert.Equal(t, test.machine, pool.Definition)
		assert.Equal(t, test.container, pool.Containers[0].Definition)
	}
}

func TestOnlyTheSpecAndTheRecipeDefineAMachine(t *testing.T) {
	plain := newPool()
	require.NoError(t, plain.Normalize())

	other := newPool(inventory.Containers{Count: 2})
	other.Name = "other"
	other.Count = 9
	other.Teardown = "bye"
	other.BusyTimeout = time.Minute
	other.MaxAge = time.Hour
	require.NoError(t, other.Normalize())

	assert.Equal(t, plain.Definition, other.Definition)
}
