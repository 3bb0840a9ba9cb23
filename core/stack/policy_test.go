package stack_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/testing/property"
)

func TestAPolicyKeepsTheKeysThatAnEditLeavesOut(t *testing.T) {
	before := stack.Policy{Approvals: 2, Protect: true, CheckEvery: time.Hour}

	after, err := before.With(map[string]string{"protect": "No", "check-every": "never", "auto-apply": "true"})

	require.NoError(t, err)
	assert.Equal(t, stack.Policy{Approvals: 2, AutoApply: true}, after)
}

func TestAPolicyRefusesWhatItCannotObey(t *testing.T) {
	for key, typed := range map[string]string{"check-every": "500ms", "approvals": "-1", "protect": "maybe", "reviewers": "1"} {
		_, err := stack.Policy{}.With(map[string]string{key: typed})
		assert.ErrorContains(t, err, key)
	}
}

func TestOnlyWhatWeakensAReviewIsALoosening(t *testing.T) {
	guarded := stack.Policy{Approvals: 2, Protect: true}
	for next, want := range map[stack.Policy]string{
		{Approvals: 3, Protect: true, AutoApply: true}: "",
		{Approvals: 1, Protect: true}:                  "lower the approvals",
		{Approvals: 2}:                                 "unset protect",
		{Approvals: 2, Protect: true, OpenPlans: true}: "set open-plans",
	} {
		assert.Equal(t, want, guarded.Loosening(next))
	}
}

func TestTheNextCheckIsWithinOneIntervalAndTheOneAfterItAWholeIntervalLater(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		policy := stack.Policy{CheckEvery: property.Pick(random, time.Second, 7*time.Minute, 6*time.Hour, 30*24*time.Hour)}
		id := fmt.Sprint(random.Uint64())
		now := time.Unix(1_800_000_000+random.Int64N(1e8), random.Int64N(1e9))

		next := policy.NextCheck(id, now)

		require.True(t, next.After(now))
		require.LessOrEqual(t, next.Sub(now), policy.CheckEvery)
		require.Equal(t, policy.CheckEvery, policy.NextCheck(id, next).Sub(next))
	})
}

func TestTheChecksOfStacksAreSpreadOverTheInterval(t *testing.T) {
	policy := stack.Policy{CheckEvery: 10 * time.Hour}
	now := time.Unix(1_800_000_000, 0)
	countsByHour := map[time.Duration]int{}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		countsByHour[policy.NextCheck(fmt.Sprint(random.Uint64()), now).Sub(now)/time.Hour]++
	}

	require.Len(t, countsByHour, 10)
	for _, count := range countsByHour {
		assert.InDelta(t, 100, count, 40)
	}
}
