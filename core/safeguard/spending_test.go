package safeguard_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
)

func TestJudgeStart(t *testing.T) {
	// Its known bound is 5, and its total bound 35.
	pool := func(machines, leftovers, unknown int) safeguard.Spending {
		return safeguard.Spending{MaxInstances: config.Unlimited, Pool: &safeguard.PoolSpending{
			Size: 2, Surge: 1, Machines: machines, AbandonedAttempts: inventory.AbandonedAttempts{Leftovers: leftovers, Unknown: unknown},
		}}
	}
	paused := safeguard.Spending{Brakes: safeguard.Brakes{Paused: true}, MaxInstances: config.Unlimited}

	for name, c := range map[string]struct {
		start    safeguard.Start
		spending safeguard.Spending
		count    int
		says     string
	}{
		"no limit":                          {safeguard.FirstAttempt, safeguard.Spending{MaxInstances: config.Unlimited}, math.MaxInt, ""},
		"below max-instances":               {safeguard.FirstAttempt, safeguard.Spending{Instances: 1, MaxInstances: 3}, 2, ""},
		"at max-instances":                  {safeguard.FirstAttempt, safeguard.Spending{Instances: 3, MaxInstances: 3}, 0, "max-instances (3)"},
		"a further attempt needs room too":  {safeguard.FurtherAttempt, safeguard.Spending{Instances: 4, MaxInstances: 3}, 0, "max-instances (3)"},
		"a record costs nothing":            {safeguard.NewMachine, safeguard.Spending{Instances: 3, MaxInstances: 3}, math.MaxInt, ""},
		"a pause holds attempts":            {safeguard.FirstAttempt, paused, 0, "paused"},
		"a pause holds no record":           {safeguard.NewMachine, paused, math.MaxInt, ""},
		"a pool with room":                  {safeguard.NewMachine, pool(2, 1, 0), 2, ""},
		"a pool at its bound":               {safeguard.NewMachine, pool(5, 0, 0), 0, "bound of 5 instances"},
		"leftovers fill the bound":          {safeguard.NewMachine, pool(1, 6, 0), 0, "bound of 5 instances"},
		"unknown starts fill the total":     {safeguard.NewMachine, pool(1, 0, 34), 0, "34 failed starts"},
		"a machine has its place":           {safeguard.FirstAttempt, pool(5, 0, 30), math.MaxInt, ""},
		"it may retry at the known bound":   {safeguard.FurtherAttempt, pool(5, 0, 29), 1, ""},
		"it may not retry at the total":     {safeguard.FurtherAttempt, pool(5, 0, 30), 0, "bound of 35 instances"},
		"it may not retry beyond the known": {safeguard.FurtherAttempt, pool(5, 1, 0), 0, "bound of 5 instances"},
	} {
		if got := safeguard.JudgeStart(c.start, c.spending); got.Count != c.count || !strings.Contains(got.Reason, c.says) {
			t.Errorf("%s: the leave is %+v, and not for %d with %q", name, got, c.count, c.says)
		}
	}
}

func TestTallyCountsAllThatMayBeCostingMoney(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	c := config.Default()
	missingFor := func(d time.Duration) *inventory.Machine {
		return &inventory.Machine{Life: machine.Alive, Instance: inventory.Instance{Status: instance.Missing, Since: now.Add(-d)}}
	}
	members := []*inventory.Machine{
		{Life: machine.Alive, Place: inventory.Membership{PoolSize: 100}},
		{Life: machine.Dying, Place: inventory.Membership{PoolSize: 7}},
		{Life: machine.Dead, Place: inventory.Membership{PoolSize: 100}},
		missingFor(c.ProvisionTimeout - time.Second),
		missingFor(c.ProvisionTimeout),
	}
	got := safeguard.Tally(inventory.ReplacementOptions.Defaults(), 2, slices.Values(members), c, now)
	if want := (safeguard.PoolSpending{Size: 7, Surge: 1, Machines: 4, RetryCount: c.RetryCount}); *got != want {
		t.Errorf("the tally is %+v, and not %+v", *got, want)
	}
}

// Whatever becomes of its machines and attempts, a pool that asks first stays within its bound.
func TestBoundedSpendWhateverHappens(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		p := &safeguard.PoolSpending{Size: random.IntN(4), Surge: random.IntN(3), RetryCount: random.IntN(15)}
		spending := safeguard.Spending{MaxInstances: config.Unlimited, Pool: p}
		for range 500 {
			switch event := random.IntN(8); {
			case event < 2 && safeguard.JudgeStart(safeguard.NewMachine, spending).Count > 0:
				if p.Machines++; p.Machines+p.Leftovers > p.KnownBound() {
					t.Fatalf("%+v has added a machine beyond its bound", *p)
				}
			case event < 6 && p.Machines > 0 && safeguard.JudgeStart(safeguard.FurtherAttempt, spending).Count > 0:
				p.Unknown++
			case event == 6 && p.Machines > 0:
				p.Machines--
				p.Unknown++
			case event == 7 && p.Unknown > 0:
				p.Unknown--
				p.Leftovers += random.IntN(2)
			}
			if p.Machines+p.Leftovers+p.Unknown > p.TotalBound() {
				t.Fatalf("%+v is beyond its total bound", *p)
			}
		}
	}
}
