// Package property runs a test on many generated inputs. The inputs come from fixed seeds,
// so a failure names its seed and can be repeated.
package property

import (
	"math/rand/v2"
	"testing"
)

// Check calls test once for each seed from 1 to runs, and stops at the first that fails.
func Check(t *testing.T, runs int, test func(random *rand.Rand)) {
	t.Helper()
	for seed := 1; seed <= runs && !t.Failed(); seed++ {
		checkSeed(t, uint64(seed), test)
	}
}

func checkSeed(t *testing.T, seed uint64, test func(random *rand.Rand)) {
	t.Helper()
	// This is deferred, because a test that fails may end its goroutine or panic.
	passed := false
	defer func() {
		if !passed {
			t.Logf("the property fails for seed %d", seed)
		}
	}()
	test(rand.New(rand.NewPCG(seed, 0)))
	passed = !t.Failed()
}

// Pick returns one of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// Bool returns true half of the time.
func Bool(random *rand.Rand) bool {
	return random.IntN(2) == 0
}
