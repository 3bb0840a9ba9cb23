package inventory_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/property"
)

func containersOf(count int, kind machine.ContainerType, definition inventory.Definition) inventory.Containers {
	return inventory.Containers{Count: count, Type: kind, Kind: inventory.Kind{Definition: definition}}
}

func container(id machine.ID, definition inventory.Definition) *inventory.Machine {
	return &inventory.Machine{ID: id, Membership: inventory.Membership{Definition: definition}}
}

func TestAContainerIsAMisfitUnlessAWantedKindHasItsDefinitionAndType(t *testing.T) {
	pool := newPool(containersOf(1, "", "any"), containersOf(1, "oci", "typed"), containersOf(0, "", "unwanted"))

	assert.False(t, pool.IsUnwantedKind(container("0/lxd/0", "any")))
	assert.False(t, pool.IsUnwantedKind(container("0/oci/0", "typed")))
	assert.True(t, pool.IsUnwantedKind(container("0/lxd/0", "typed")))
	assert.True(t, pool.IsUnwantedKind(container("0/oci/0", "unwanted")))
	assert.True(t, pool.IsUnwantedKind(container("0/oci/0", "former")))
}

func TestAKindWithATypeIsMatchedBeforeAKindThatTakesAny(t *testing.T) {
	pool := newPool(containersOf(1, "", "a"), containersOf(1, "oci", "a"))

	lacking, unmatched := pool.Match([]*inventory.Machine{container("0/oci/0", "a"), container("0/lxd/0", "a")})
	assert.Empty(t, lacking)
	assert.Empty(t, unmatched)
}

func TestMatchNamesEachLackingContainerAndLeavesTheLastOver(t *testing.T) {
	pool := newPool(containersOf(1, "", "a"), containersOf(2, "", "b"))
	have := []*inventory.Machine{container("0/oci/0", "a"), container("0/oci/1", "a"), container("0/oci/2", "former")}

	lacking, unmatched := pool.Match(have)
	assert.Equal(t, []*inventory.Containers{&pool.Containers[1], &pool.Containers[1]}, lacking)
	assert.Equal(t, have[1:], unmatched)
}

func TestMatchAccountsForEveryContainer(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		pool := newPool()
		for range random.IntN(4) {
			kind := property.Pick[machine.ContainerType](random, "", "oci", "lxd")
			definition := property.Pick[inventory.Definition](random, "a", "b")
			pool.Containers = append(pool.Containers, containersOf(random.IntN(3), kind, definition))
		}
		var have []*inventory.Machine
		for n := range random.Int64N(6) {
			id := machine.ID("0").Container(property.Pick[machine.ContainerType](random, "oci", "lxd"), n)
			have = append(have, container(id, property.Pick[inventory.Definition](random, "a", "b", "c")))
		}

		lacking, unmatched := pool.Match(have)
		require.Equal(t, pool.PerHost()-len(lacking), len(have)-len(unmatched))
		for _, kind := range lacking {
			require.False(t, slices.ContainsFunc(unmatched, kind.Fits), "a container that fits was left over")
		}
	})
}
