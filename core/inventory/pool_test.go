package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
)

// newPool returns a pool of three machines with the default keys, made at minute 0.
func newPool(containers ...inventory.Containers) inventory.Pool {
	return inventory.Pool{
		Name:              "web",
		Count:             3,
		Kind:              inventory.Kind{RunPolicy: work.RunPolicyOptions.Defaults()},
		ReplacementPolicy: inventory.ReplacementOptions.Defaults(),
		Containers:        containers,
		Created:           at(0),
	}
}

func TestAPoolThatMakesNoSenseIsRefused(t *testing.T) {
	withContainers := func(counts ...int) func(*inventory.Pool) {
		return func(p *inventory.Pool) {
			for _, count := range counts {
				p.Containers = append(p.Containers, inventory.Containers{Count: count})
			}
		}
	}

	for name, test := range map[string]struct {
		change  func(*inventory.Pool)
		refusal string
	}{
		"no machines":         {change: func(p *inventory.Pool) { p.Count = 0 }},
		"the most machines":   {change: func(p *inventory.Pool) { p.Count = 100_000 }},
		"too many machines":   {change: func(p *inventory.Pool) { p.Count = 100_001 }, refusal: "from 0 to 100000"},
		"a negative count":    {change: func(p *inventory.Pool) { p.Count = -1 }, refusal: "from 0 to 100000"},
		"a bad name":          {change: func(p *inventory.Pool) { p.Name = "1" }, refusal: "not a valid pool name"},
		"the most containers": {change: withContainers(0, 40, 60)},
		"too many containers": {change: withContainers(41, 60), refusal: "from 0 to 100 containers"},
		"negative containers": {change: withContainers(2, -1), refusal: "from 0 to 100 containers"},
		"no way to roll":      {change: func(p *inventory.Pool) { p.MaxSurge.N = 0 }, refusal: "could never roll"},
		"a roll without a surge": {change: func(p *inventory.Pool) {
			p.MaxSurge.N = 0
			p.MaxUnavailable.N = 1
		}},
		"single use with a run": {change: func(p *inventory.Pool) {
			p.OnExit = work.Replace
			p.Recipe.Run = "job"
		}},
		"single use without a run": {
			change:  func(p *inventory.Pool) { p.OnExit = work.Replace },
			refusal: `pool "web": on-exit: replace needs a script in run`,
		},
		"a bad recipe": {
			change:  func(p *inventory.Pool) { p.Recipe.User = "a b" },
			refusal: `pool "web": user "a b"`,
		},
		"a bad credential": {
			change:  func(p *inventory.Pool) { p.Recipe.SetupCredentials = []string{"a b"} },
			refusal: "not a valid credential name",
		},
		"containers that differ only in their policy": {
			change: func(p *inventory.Pool) {
				withContainers(1, 1)(p)
				p.Containers[1].Teardown = "bye"
			},
			refusal: "differ only in keys that replace none; tell them apart with env",
		},
	} {
		pool := newPool()
		test.change(&pool)
		if test.refusal == "" {
			assert.NoError(t, pool.Normalize(), name)
		} else {
			assert.ErrorContains(t, pool.Normalize(), test.refusal, name)
		}
	}
}

func TestAnExpiredPoolWantsNoMachines(t *testing.T) {
	pool := newPool()
	assert.Equal(t, 3, pool.Wanted(at(1_000_000)))

	pool.Expires = option.Deadline{After: time.Hour}
	assert.Equal(t, 3, pool.Wanted(at(60).Add(-1)))
	assert.Equal(t, 0, pool.Wanted(at(60)))
}

func TestAMachineIsOutdatedByItsDefinitionGenerationOrAge(t *testing.T) {
	pool := newPool()
	pool.MaxAge = time.Hour
	madeFrom := func(place inventory.Membership) change {
		return func(m *inventory.Machine) { m.Membership = place }
	}

	assert.False(t, pool.Outdated(newMachine(), at(60).Add(-1)))
	assert.True(t, pool.Outdated(newMachine(), at(60)))
	assert.True(t, pool.Outdated(newMachine(agentIs(machine.AgentDown)), at(60)))
	assert.False(t, pool.Outdated(newMachine(agentIs(machine.AgentPending)), at(60)), "it has never started")
	assert.True(t, pool.Outdated(newMachine(madeFrom(inventory.Membership{Definition: "other"})), at(1)))
	assert.True(t, pool.Outdated(newMachine(madeFrom(inventory.Membership{Generation: 1})), at(1)))
}

func TestEachKindSaysForItselfWhetherItIsUsedOnce(t *testing.T) {
	pool := newPool(containersOf(1, "", "job"), containersOf(1, "", "cache"))
	assert.False(t, pool.SingleUse())

	pool.Containers[0].OnExit = work.Replace
	assert.True(t, pool.SingleUse())
	assert.True(t, pool.UsedOnce(container("0/oci/0", "job")))
	assert.False(t, pool.UsedOnce(container("0/oci/1", "cache")))
	assert.False(t, pool.UsedOnce(newMachine()))

	pool.OnExit = work.Replace
	assert.True(t, pool.UsedOnce(newMachine()))
	assert.False(t, pool.UsedOnce(container("0/oci/1", "cache")))
}

func TestAStepIsIdleOnlyIfItChangesNothing(t *testing.T) {
	pool := newPool()
	assert.True(t, inventory.PoolStep{Again: at(1)}.Idle(pool))

	for _, step := range []inventory.PoolStep{
		{Add: 1},
		{AddContainers: make([]inventory.MissingContainer, 1)},
		{Remove: make([]inventory.PoolRemoval, 1)},
		{WriteOff: make([]inventory.PoolRemoval, 1)},
		{Boot: []machine.ID{"0"}},
		{FailureStreaks: inventory.FailureStreaks{Containers: inventory.FailureStreak{Failures: 1}}},
	} {
		assert.False(t, step.Idle(pool), "%+v", step)
	}
}
