package peer_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/testing/property"
)

func heldBy(holders ...peer.Name) []peer.Assignment {
	var models []peer.Assignment
	for _, holder := range holders {
		models = append(models, peer.Assignment{Holder: holder})
	}
	return models
}

func TestSpreadMovesOnlyWhatItMust(t *testing.T) {
	tests := map[string]struct {
		models     []peer.Assignment
		live, want []peer.Name
	}{
		"no controller is live": {
			models: heldBy("a"),
			want:   []peer.Name{""},
		},
		"one model more is even enough": {
			models: heldBy("b", "b", "a"),
			live:   []peer.Name{"a", "b"},
			want:   []peer.Name{"b", "b", "a"},
		},
		"a new controller takes from the most loaded one": {
			models: heldBy("a", "a", "b", "b", "b"),
			live:   []peer.Name{"a", "b", "c"},
			want:   []peer.Name{"a", "a", "c", "b", "b"},
		},
		"the models of a dead controller go to the least loaded": {
			models: heldBy("dead", "a", "dead"),
			live:   []peer.Name{"a", "b"},
			want:   []peer.Name{"b", "a", "a"},
		},
		"a bound model runs on its controller or nowhere": {
			models: []peer.Assignment{{Bound: "a", Holder: "b"}, {Bound: "a"}, {Bound: "dead", Holder: "b"}},
			live:   []peer.Name{"a", "b"},
			want:   []peer.Name{"a", "a", ""},
		},
	}
	for name, test := range tests {
		assert.Equal(t, test.want, peer.Spread(test.models, test.live), name)
	}
}

func TestSpreadIsEvenKeepsBoundModelsAndThenMovesNothing(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		live := []peer.Name{"c", "a", "d", "b"}[:1+random.IntN(4)]
		randomName := func() peer.Name { return property.Pick[peer.Name](random, "", "", "", "a", "b", "c", "d") }
		models := make([]peer.Assignment, random.IntN(20))
		for i := range models {
			models[i] = peer.Assignment{Holder: randomName(), Bound: randomName()}
		}

		holders := peer.Spread(models, live)

		load := map[peer.Name]int{}
		for _, holder := range holders {
			load[holder]++
		}
		for i, model := range models {
			switch {
			case model.Bound == "":
				assert.Contains(t, live, holders[i])
				for _, other := range live {
					assert.LessOrEqual(t, load[holders[i]], load[other]+1)
				}
			case slices.Contains(live, model.Bound):
				assert.Equal(t, model.Bound, holders[i])
			default:
				assert.Empty(t, holders[i])
			}
			models[i].Holder = holders[i]
		}
		assert.Equal(t, holders, peer.Spread(models, live), "a second spread")
	})
}
