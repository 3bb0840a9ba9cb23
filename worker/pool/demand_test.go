package pool

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/property"
)

// demandLasts is how long the demand of a scenario holds.
const demandLasts = time.Hour

// following returns a pool that has a scale with the default idle-timeout, and no machines.
func following(limits scale.Limits) *scenario {
	s := newScenario(0)
	s.Pool.Scale = &scale.Policy{Limits: limits, IdleTimeout: 5 * time.Minute}
	return s
}

func upTo(most int) *scenario { return following(scale.Limits{Max: most}) }

// waiting says that some jobs wait for the pool.
func (s *scenario) waiting(jobs int) *scenario {
	s.Pool.Demand = scale.Demand{Jobs: jobs, Until: now.Add(demandLasts)}
	return s
}

func singleUse(s *scenario) { s.Pool.OnExit = work.Replace }

func idleFor(d time.Duration) change {
	return func(m *inventory.Machine) {
		m.WasBusy = true
		m.BusyUntil = ago(d)
	}
}

func TestAPoolGrowsWithDemand(t *testing.T) {

	failed := agentIs(machine.AgentFailed, time.Minute)
	lapsed := func(s *scenario) { s.Pool.Demand.Until = now }

	checkPlans(t, map[string]planCase{
		"nothing waits":     {given: upTo(5)},
		"jobs wait":         {given: upTo(5).waiting(3), want: outcome{Added: 3, Again: demandLasts}},
		"more than max":     {given: upTo(5).waiting(9), want: outcome{Added: 5, Again: demandLasts}},
		"the figure lapsed": {given: upTo(5).waiting(3).and(lapsed)},
		"min":               {given: following(scale.Limits{Min: 2, Max: 5}), want: outcome{Added: 2}},
		"a spare beside a busy one": {
			given: following(scale.Limits{Max: 5, Spare: 1}).with("0", busy),
			want:  outcome{Added: 1},
		},
		"one that is starting will take the job": {
			given: upTo(5).waiting(1).with("0", booting),
			want:  outcome{Again: demandLasts},
		},
		"one that is down cannot": {
			given: upTo(5).waiting(1).with("0", downFor(time.Minute)),
			want:  outcome{Added: 1, Again: 4 * time.Minute},
		},
		"nor can two, while healing is paused": {
			given: upTo(5).waiting(1).with("0", idleFor(0), downFor(time.Hour)).with("1", idleFor(0), downFor(time.Hour)),
			want:  outcome{Added: 1, Again: demandLasts},
		},
		"if new ones keep failing, it does not grow to its max": {
			given: upTo(5).waiting(1).with("0", failed).with("1", failed),
			want:  outcome{Again: 4 * time.Minute},
		},
		"nor can a single-use one that has had a job": {
			given: upTo(5).waiting(1).with("0", runningFor(time.Hour), idleFor(0)).and(singleUse),
			want:  outcome{Added: 1, Again: demandLasts},
		},
	})
}

func TestAPoolGivesUpOnlyMachinesThatHaveBeenIdleForLong(t *testing.T) {
	justAwake := func(s *scenario) { s.awake = ago(time.Minute) }

	checkPlans(t, map[string]planCase{
		"idle for long":  {given: upTo(5).with("0", idleFor(5*time.Minute)), want: outcome{Removed: ids("0")}},
		"idle of late":   {given: upTo(5).with("0", idleFor(time.Minute)), want: outcome{Again: 4 * time.Minute}},
		"busy":           {given: upTo(5).with("0", busy)},
		"busy container": {given: upTo(5).wanting(1, "").with("0").with("0/oci/0", busy)},
		"starting":       {given: upTo(5).with("0", booting)},
		"no instance":    {given: upTo(5).with("0", unstarted), want: outcome{Removed: ids("0")}},
		"paused":         {given: upTo(5).with("0").and(paused)},
		"down, and perhaps working": {
			given: upTo(5).with("0", downFor(time.Minute)),
			want:  outcome{Again: 4 * time.Minute},
		},
		"failed, which healing must count": {
			given: upTo(5).with("0", agentIs(machine.AgentFailed, time.Minute)),
			want:  outcome{Again: 4 * time.Minute},
		},
		"a new container is no job": {
			given: upTo(5).wanting(1, "").with("0").with("0/oci/0", madeAgo(0)),
			want:  outcome{Removed: ids("0")},
		},
		"single-use, and its run goes on after its job": {
			given: upTo(5).with("0", runningFor(time.Hour), idleFor(time.Hour)).and(singleUse),
			want:  outcome{Removed: ids("0")},
		},
		"beyond max, with a busy one that is down": {
			given: upTo(1).with("0", idleFor(0)).with("1", busy, downFor(time.Minute)),
			want:  outcome{Removed: ids("0"), Again: 4 * time.Minute},
		},
		"the controller was away": {
			given: upTo(5).with("0").and(justAwake),
			want:  outcome{Again: 4 * time.Minute},
		},
		"beyond max": {
			given: upTo(1).with("0", idleFor(0)).with("1", busy),
			want:  outcome{Removed: ids("0")},
		},
	})
}

func TestARollDrainsNoMoreBusyMachinesThanItHasReplaced(t *testing.T) {
	replaced := func() *scenario { return upTo(9).with("0", outdated, busy).with("1", outdated, busy).with("3") }

	assert.Equal(t, ids("2"), outcomeOf(replaced().with("2", outdated, busy).plan()).Removed)
	assert.Empty(t, outcomeOf(replaced().with("2", outdated, busy, dying).plan()).Removed)
	assert.Equal(t, ids("1"), outcomeOf(replaced().plan()).Removed)
}

func TestAPausedPoolCountsItsOutdatedMachines(t *testing.T) {
	assert.Equal(t, new(2), upTo(5).with("0", outdated).with("1").and(paused).plan().NewCount)
}

func TestAPoolStoresHowManyMachinesItKeeps(t *testing.T) {
	s := upTo(5).with("0", busy).with("1", idleFor(0)).with("2")
	require.Equal(t, new(2), s.plan().NewCount)

	s.Pool.Count = 2
	assert.Nil(t, s.plan().NewCount)
}

func TestDemandNeverRemovesABusyMachineOrExceedsMax(t *testing.T) {
	property.Check(t, 2000, func(random *rand.Rand) {
		most := 1 + random.IntN(8)
		s := following(scale.Limits{Min: random.IntN(most), Max: most, Spare: random.IntN(3)}).waiting(random.IntN(6))
		isBusy := map[machine.ID]bool{}
		for n := range random.Int64N(int64(most) + 1) {
			id := machine.NewID(n)
			s.with(id, property.Pick(random, busy, idleFor(0), idleFor(time.Hour), unstarted, booting, downFor(time.Minute)))
			s.Members[n].Busy = s.Members[n].Busy || (s.Members[n].Down() && property.Bool(random))
			isBusy[id] = s.Members[n].Busy
		}

		got := outcomeOf(s.plan())

		for _, id := range got.Removed {
			require.False(t, isBusy[id], "machine %s is busy", id)
		}
		alive := len(s.Members) - len(got.Removed) + got.Added
		require.LessOrEqual(t, alive, most)
		require.GreaterOrEqual(t, alive, s.Pool.Scale.Min)
	})
}
