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
		"no limit":                          {start: safeguard.FirstAttempt, spending: safeguard.Spending{MaxInstances: config.Unlimited}, count: math.MaxInt, says: ""},
		"below max-instances":               {start: safeguard.FirstAttempt, spending: safeguard.Spending{Instances: 1, MaxInstances: 3}, count: 2, says: ""},
		"at max-instances":                  {start: safeguard.FirstAttempt, spending: safeguard.Spending{Instances: 3, MaxInstances: 3}, count: 0, says: "max-instances (3)"},
		"a further attempt needs room too":  {start: safeguard.FurtherAttempt, spending: safeguard.Spending{Instances: 4, MaxInstances: 3}, count: 0, says: "max-instances (3)"},
		"a record costs nothing":            {start: safeguard.NewMachine, spending: safeguard.Spending{Instances: 3, MaxInstances: 3}, count: math.MaxInt, says: ""},
		"a pause holds attempts":            {start: safeguard.FirstAttempt, spending: paused, count: 0, says: "paused"},
		"a pause holds no record":           {start: safeguard.NewMachine, spending: paused, count: math.MaxInt, says: ""},
		"a pool with room":                  {start: safeguard.NewMachine, spending: pool(2, 1, 0), count: 2, says: ""},
		"a pool at its bound":               {start: safeguard.NewMachine, spending: pool(5, 0, 0), count: 0, says: "bound of 5 instances"},
		"leftovers fill the bound":          {start: safeguard.NewMachine, spending: pool(1, 6, 0), count: 0, says: "bound of 5 instances"},
		"unknown starts fill the total":     {start: safeguard.NewMachine, spending: pool(1, 0, 34), count: 0, says: "34 failed starts"},
		"a machine has its place":           {start: safeguard.FirstAttempt, spending: pool(5, 0, 30), count: math.MaxInt, says: ""},
		"it may retry at the known bound":   {start: safeguard.FurtherAttempt, spending: pool(5, 0, 29), count: 1, says: ""},
		"it may not retry at the total":     {start: safeguard.FurtherAttempt, spending: pool(5, 0, 30), count: 0, says: "bound of 35 instances"},
		"it may not retry beyond the known": {start: safeguard.FurtherAttempt, spending: pool(5, 1, 0), count: 0, says: "bound of 5 instances"},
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
