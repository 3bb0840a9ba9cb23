package stack_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/testing/property"
)

func TestACycleIsNamedWithoutTheStacksThatLeadToIt(t *testing.T) {
	assert.Equal(t, []string{"b", "c", "b"}, stack.Graph{"a": {"b"}, "b": {"c"}, "c": {"b"}}.Cycle())
	assert.Equal(t, []string{"a", "a"}, stack.Graph{"a": {"a"}}.Cycle())
	assert.Nil(t, stack.Graph{"a": {"b", "c"}, "b": {"d"}, "c": {"d"}, "d": nil}.Cycle())
}

func TestAStackIsAppliedAfterItsSourcesAndDestroyedBeforeThem(t *testing.T) {
	property.Check(t, 100, func(random *rand.Rand) {
		graph := stack.Graph{}
		var earlier []string
		for _, number := range random.Perm(12) {
			name := fmt.Sprint("s", number)
			graph[name] = slices.DeleteFunc(slices.Clone(earlier), func(string) bool { return random.IntN(4) > 0 })
			earlier = append(earlier, name)
		}

		applies := graph.Order()
		destroys := graph.Reversed().Order()

		require.Nil(t, graph.Cycle())
		require.ElementsMatch(t, earlier, applies)
		require.ElementsMatch(t, earlier, destroys)
		for name, sources := range graph {
			for _, source := range sources {
				require.Less(t, slices.Index(applies, source), slices.Index(applies, name))
				require.Less(t, slices.Index(destroys, name), slices.Index(destroys, source))
			}
		}
	})
}
