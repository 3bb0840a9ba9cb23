package safeguard_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/testing/property"
)

const unlimited = math.MaxInt

// A startCase is some spending, and the allowance that it must leave. Says is a part of the reason.
type startCase struct {
	spending safeguard.Spending
	count    int
	says     string
}

func checkStarts(t *testing.T, start safeguard.Start, cases map[string]startCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			allowance := safeguard.JudgeStart(start, test.spending)
			assert.Equal(t, test.count, allowance.Count)
			assert.Contains(t, allowance.Reason, test.says)
		})
	}
}

// poolOfTwo returns the spending of a pool whose known bound is 5, and whose total bound is 35.
func poolOfTwo(machines, leftovers, unknown int) safeguard.Spending {
	return safeguard.Spending{
		MaxInstances: config.Unlimited,
		Pool: &safeguard.PoolSpending{
			Size:              2,
			Surge:             1,
			Machines:          machines,
			AbandonedAttempts: inventory.AbandonedAttempts{Leftovers: leftovers, Unknown: unknown},
		},
	}
}

// modelOfThree returns the spending of a model whose max-instances is 3.
func modelOfThree(instances int, pool *safeguard.PoolSpending) safeguard.Spending {
	return safeguard.Spending{Instances: instances, MaxInstances: 3, Pool: pool}
}

var pausedModel = safeguard.Spending{Brakes: safeguard.Brakes{Paused: true}, MaxInstances: config.Unlimited}

func TestOnlyItsPoolsBoundLimitsANewMachine(t *testing.T) {
	checkStarts(t, safeguard.NewMachine, map[string]startCase{
		"at max-instances":              {spending: modelOfThree(3, nil), count: unlimited},
		"paused":                        {spending: pausedModel, count: unlimited},
		"a pool with room":              {spending: poolOfTwo(2, 1, 0), count: 2},
		"a pool at its bound":           {spending: poolOfTwo(5, 0, 0), says: "bound of 5 instances"},
		"leftovers fill the bound":      {spending: poolOfTwo(1, 6, 0), says: "bound of 5 instances"},
		"unknown starts fill the total": {spending: poolOfTwo(1, 0, 34), says: "34 failed starts"},
		"beyond the total":              {spending: poolOfTwo(1, 0, 40), says: "bound of 35 instances"},
		"at both bounds":                {spending: poolOfTwo(5, 0, 30), says: "bound of 35 instances"},
	})
}

func TestOnlyTheModelLimitsAFirstAttempt(t *testing.T) {
	checkStarts(t, safeguard.FirstAttempt, map[string]startCase{
		"no limit":            {spending: safeguard.Spending{MaxInstances: config.Unlimited}, count: unlimited},
		"below max-instances": {spending: modelOfThree(1, nil), count: 2},
		"at max-instances":    {spending: modelOfThree(3, nil), says: "max-instances (3)"},
		"paused":              {spending: pausedModel, says: "paused"},
		"a pool at its bound": {spending: poolOfTwo(5, 0, 30), count: unlimited},
	})
}

func TestTheTightestLimitHoldsAFurtherAttempt(t *testing.T) {
	checkStarts(t, safeguard.FurtherAttempt, map[string]startCase{
		"beyond max-instances":   {spending: modelOfThree(4, nil), says: "max-instances (3)"},
		"paused":                 {spending: pausedModel, says: "paused"},
		"at the known bound":     {spending: poolOfTwo(5, 0, 29), count: 1},
		"at the total bound":     {spending: poolOfTwo(5, 0, 30), says: "bound of 35 instances"},
		"beyond the known bound": {spending: poolOfTwo(5, 1, 0), says: "bound of 5 instances"},
		"the model is tighter":   {spending: modelOfThree(2, poolOfTwo(2, 0, 0).Pool), count: 1, says: "max-instances"},
		"both are full":          {spending: modelOfThree(3, poolOfTwo(5, 0, 30).Pool), says: "bound of 35"},
	})
}

func TestTheTotalBoundAllowsAtLeastTenRetriesForEachMachine(t *testing.T) {
	for retries, want := range map[int]int{0: 8 + 50, 10: 8 + 50, 11: 8 + 55} {
		pool := safeguard.PoolSpending{Size: 3, Surge: 2, RetryCount: retries}
		assert.Equal(t, 8, pool.KnownBound())
		assert.Equal(t, want, pool.TotalBound())
	}
}

func TestTallyCountsAllThatMayBeCostingMoney(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	modelConfig := config.Default()
	missingFor := func(d time.Duration) *inventory.Machine {
		return &inventory.Machine{
			Life:     machine.Alive,
			Instance: inventory.Instance{Status: instance.Missing, Since: now.Add(-d)},
		}
	}
	members := []*inventory.Machine{
		{Life: machine.Alive, Membership: inventory.Membership{PoolSize: 100}},
		{Life: machine.Dying, Membership: inventory.Membership{PoolSize: 7}},
		{Life: machine.Dying, Membership: inventory.Membership{PoolSize: 1}},
		{Life: machine.Dead, Membership: inventory.Membership{PoolSize: 100}},
		missingFor(modelConfig.ProvisionTimeout - 1),
		missingFor(modelConfig.ProvisionTimeout),
	}
	policy := inventory.ReplacementPolicy{MaxSurge: option.Share{N: 50, Percent: true}}

	got := safeguard.Tally(policy, 2, slices.Values(members), modelConfig, now)
	assert.Equal(t, &safeguard.PoolSpending{Size: 7, Surge: 4, Machines: 5, RetryCount: 10}, got)
}

// Whatever becomes of its machines and attempts, a pool that asks first stays within its bound.
func TestBoundedSpendWhateverHappens(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		pool := &safeguard.PoolSpending{Size: random.IntN(4), Surge: random.IntN(3), RetryCount: random.IntN(15)}
		allowed := func(start safeguard.Start) bool {
			spending := safeguard.Spending{MaxInstances: config.Unlimited, Pool: pool}
			return safeguard.JudgeStart(start, spending).Count > 0
		}

		for range 500 {
			switch event := random.IntN(8); {
			case event < 2 && allowed(safeguard.NewMachine):
				pool.Machines++
				require.LessOrEqual(t, pool.Machines+pool.Leftovers, pool.KnownBound())
			case event < 6 && pool.Machines > 0 && allowed(safeguard.FurtherAttempt):
				pool.Unknown++
			case event == 6 && pool.Machines > 0: // A machine is removed during its start.
				pool.Machines--
				pool.Unknown++
			case event == 7 && pool.Unknown > 0: // A list shows what an attempt did.
				pool.Unknown--
				pool.Leftovers += random.IntN(2)
			}
			require.LessOrEqual(t, pool.Machines+pool.Leftovers+pool.Unknown, pool.TotalBound())
		}
	})
}
