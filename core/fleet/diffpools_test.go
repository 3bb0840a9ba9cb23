package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/property"
)

// Each live pool in these tests was created ten hours ago.
var (
	now     = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	created = now.Add(-10 * time.Hour)
)

// livePools returns the pools that exist after a fleet was applied to an empty model.
func livePools(declared fleet.Fleet) []fleet.LivePool {
	stored, _ := declared.DiffPools(nil, false, created)
	return asLive(stored)
}

func asLive(stored []inventory.Pool) []fleet.LivePool {
	var live []fleet.LivePool
	for _, pool := range stored {
		live = append(live, fleet.LivePool{Pool: pool})
	}
	return live
}

// livePool returns the pool "web" with some keys, as it exists.
func livePool(t *testing.T, keys string) fleet.LivePool {
	t.Helper()
	return livePools(mustParse(t, withPool(keys)))[0]
}

// update declares a live pool with other keys. It returns the pool to store, and the change.
func update(t *testing.T, live fleet.LivePool, keys string) (inventory.Pool, fleet.Change) {
	t.Helper()
	stored, changes := mustParse(t, withPool(keys)).DiffPools([]fleet.LivePool{live}, true, now)
	require.Len(t, stored, 1)
	require.Len(t, changes, 1)
	assert.Equal(t, fleet.Update, changes[0].Action)
	assert.Equal(t, fleet.KindPool, changes[0].Kind)
	assert.Equal(t, "web", changes[0].Name)
	return stored[0], changes[0]
}

func TestANewPoolIsSummedUpInOneLine(t *testing.T) {
	detailsByKeys := map[string][]string{
		"":                           {"0 machines"},
		"count: 1":                   {"1 machine"},
		"count: 2, containers: [{}]": {"2 machines, each with 1 container"},
		`containers: [{count: 2, type: oci}, {constraints: mem=1G, settings: {a: b}, base: c, run: "d\ae\nf"}]`: {
			"0 machines, each with 2 containers (oci) and 1 container (mem=1G a=b base=c run: d e)",
		},
		"count: 1, expires: 2030-01-01T13:00:00+01:00": {
			"1 machine", "it has no machines, since it expires at 2030-01-01T12:00:00Z",
		},
	}
	for keys, details := range detailsByKeys {
		stored, changes := mustParse(t, withPool(keys)).DiffPools(nil, false, now)

		assert.Equal(t, []fleet.Change{{Action: fleet.Add, Kind: fleet.KindPool, Name: "web", Details: details}}, changes)
		require.Len(t, stored, 1)
		assert.Equal(t, now, stored[0].Created)
		assert.Zero(t, stored[0].Generation)
	}
}

func TestAPoolThatTheFileLacksIsRemovedOnlyWithPrune(t *testing.T) {
	live := livePools(mustParse(t, "pools: {kept: {}, one: {count: 1}, empty: {}, expired: {count: 2, expires: 1h}}"))
	file := mustParse(t, "pools: {kept: {}}")

	_, changes := file.DiffPools(live, false, now)
	assert.Empty(t, changes)

	stored, changes := file.DiffPools(live, true, now)
	assert.Empty(t, stored)
	assert.Equal(t, []fleet.Change{
		{Action: fleet.Remove, Kind: fleet.KindPool, Name: "one", Details: []string{"1 machine"}, Destroys: true},
		{Action: fleet.Remove, Kind: fleet.KindPool, Name: "empty", Details: []string{"0 machines"}},
		{Action: fleet.Remove, Kind: fleet.KindPool, Name: "expired", Details: []string{"2 machines"}},
	}, changes)
}

func TestAnUpdateKeepsWhatAFileCannotDeclare(t *testing.T) {
	live := livePool(t, "count: 7, containers: [{}]")
	live.Generation = 3
	live.FailureStreaks.Machines.Failures = 2

	stored, _ := update(t, live, "heal-after: 1h, containers: [{}]")
	assert.Equal(t, 7, stored.Count)
	assert.Equal(t, created, stored.Created)
	assert.Equal(t, live.Generation, stored.Generation)
	assert.Equal(t, live.FailureStreaks, stored.FailureStreaks)

	for _, redefined := range []string{"run: mended, containers: [{}]", "containers: [{run: mended}]", ""} {
		stored, _ = update(t, live, redefined)
		assert.Zero(t, stored.FailureStreaks, "a new definition ends the back-off")
	}
}

func TestAPoolThatIsNotRedefinedNeedsNoRecipe(t *testing.T) {
	live := livePool(t, "run: a, count: 1")
	live.Recipe = work.Recipe{}

	_, change := update(t, live, "run: a, count: 2")

	assert.Equal(t, []string{"count: 1 -> 2"}, change.Details)
}

// randomFile returns a valid fleet file with some config and up to three pools.
func randomFile(random *rand.Rand) string {
	oneOf := func(choices ...string) string { return property.Pick(random, choices...) }
	keys := func(all ...string) string { return "{" + strings.Join(all, ", ") + "}" }
	kind := func() string {
		return fmt.Sprintf("constraints: %s, run: %s, env: %s, files: %s",
			oneOf("null", "cores=2"),
			oneOf("null", "a", `"a\nb"`),
			oneOf("null", "{}", "{A: b}"),
			oneOf("null", "{a: ./dir}"),
		)
	}
	containers := func() string {
		var items []string
		for range random.IntN(3) {
			items = append(items, keys("count: "+oneOf("0", "1", "2"), "type: "+oneOf("null", "oci"), kind()))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}

	file := "config: " + oneOf("null", "{harvest-limit: 10}", "{harvest-limit: 3, sweep-interval: 5s}") + "\npools:\n"
	for _, name := range []string{"a", "b", "c"}[:random.IntN(4)] {
		file += "  " + name + ": " + keys(
			"count: "+oneOf("null", "0", "1", "5"),
			"max-age: "+oneOf("null", "1h", "7d"),
			"expires: "+oneOf("null", "1h", "2040-01-01T00:00:00Z"),
			"busy-timeout: "+oneOf("null", "0"),
			"containers: "+containers(),
			kind(),
		) + "\n"
	}
	return file
}

func TestTheDiffOfAFleetWithItselfIsEmpty(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		file := mustParse(t, randomFile(random))

		stored, changes := file.DiffPools(livePools(file), true, now)
		assert.Empty(t, stored)
		assert.Empty(t, changes)

		values, _ := file.DiffConfig(nil, nil)
		_, changes = file.DiffConfig(values, nil)
		assert.Empty(t, changes)
	})
}

func TestOneApplyBringsAnyPoolsToTheFile(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		live := livePools(mustParse(t, randomFile(random)))
		file := mustParse(t, randomFile(random))

		stored, changes := file.DiffPools(live, false, now)
		for _, change := range changes {
			assert.True(t, change.Destroys || !change.Replaces, "whatever replaces also destroys")
		}

		// A later pool of the same name takes the place of an earlier one.
		_, changes = file.DiffPools(append(live, asLive(stored)...), false, now)
		assert.Empty(t, changes)
	})
}
