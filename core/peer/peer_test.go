package peer_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/croftworks/croft/core/peer"
)

func TestSpreadIsEvenKeepsBoundModelsAndThenMovesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]peer.Name{"", "", "a", "b", "c", "d"})
		live := rapid.SliceOfNDistinct(rapid.SampledFrom([]peer.Name{"a", "b", "c", "d"}), 1, 4, rapid.ID).Draw(t, "live")
		models := rapid.SliceOf(rapid.Custom(func(t *rapid.T) peer.Assignment {
			return peer.Assignment{Holder: name.Draw(t, "holder"), Bound: name.Draw(t, "bound")}
		})).Draw(t, "models")

		holders, load := peer.Spread(models, live), map[peer.Name]int{}
		for _, holder := range holders {
			load[holder]++
		}
		for i, m := range models {
			want := cmp.Or(m.Bound, holders[i])
			if !slices.Contains(live, want) {
				want = ""
			}
			uneven := slices.ContainsFunc(live, func(other peer.Name) bool { return load[holders[i]] > load[other]+1 })
			if holders[i] != want || (m.Bound == "" && (want == "" || uneven)) {
				t.Fatalf("model %d went to %q, in %v", i, holders[i], holders)
			}
			models[i].Holder = holders[i]
		}
		if again := peer.Spread(models, live); !slices.Equal(again, holders) {
			t.Fatalf("%v became %v", holders, again)
		}
	})
}
