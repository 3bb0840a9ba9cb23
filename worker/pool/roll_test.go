package pool

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/property"
)

func budget(surge, unavailable int) func(*scenario) {
	return func(s *scenario) {
		s.Pool.MaxSurge.N = surge
		s.Pool.MaxUnavailable.N = unavailable
	}
}

func inZone(zone string) change {
	return func(m *inventory.Machine) { m.Instance.Zone = zone }
}

func TestARollStaysWithinItsBudget(t *testing.T) {
	threeOld := func() *scenario { return newScenario(3).with("0", outdated).with("1", outdated).with("2", outdated) }

	checkPlans(t, map[string]planCase{
		"it begins with a surge": {given: threeOld(), want: outcome{Added: 1}},
		"a larger surge":         {given: threeOld().and(budget(2, 0)), want: outcome{Added: 2}},
		"no more than count":     {given: threeOld().and(budget(9, 0)), want: outcome{Added: 3}},
		"no surge":               {given: threeOld().and(budget(0, 1)), want: outcome{Removed: ids("2"), Added: 1}},
		"both":                   {given: threeOld().and(budget(1, 2)), want: outcome{Removed: ids("1", "2"), Added: 3}},
		"paused":                 {given: threeOld().and(paused)},
		"a new one is coming":    {given: threeOld().with("3", booting)},
		"a new one is trusted":   {given: threeOld().with("3"), want: outcome{Removed: ids("2"), Added: 1}},
		"too many are coming": {
			given: threeOld().with("3", booting).with("4", unstarted),
			want:  outcome{Removed: ids("4")},
		},
		"an old one never started": {
			given: newScenario(2).with("0", outdated, booting).with("1", outdated),
			want:  outcome{Removed: ids("0"), Added: 2},
		},
		"an old one that is down may be working": {
			given: newScenario(1).with("0", outdated, downFor(time.Minute)),
			want:  outcome{Added: 1, Again: 4 * time.Minute},
		},
		"rolled by hand": {
			given: newScenario(1).with("0").and(func(s *scenario) { s.Pool.Generation = 1 }),
			want:  outcome{Added: 1},
		},
	})
}

func TestAnOldMachineGoesOnlyOnceItsReplacementIsTrusted(t *testing.T) {
	replacement := func(changes ...change) *scenario { return newScenario(1).with("0", outdated).with("1", changes...) }
	failing := func(m *inventory.Machine) { m.Run.Message = "exit 1" }
	singleUse := func(s *scenario) { s.Pool.Containers[0].OnExit = work.Replace }
	// The old host has its containers, so that only the new host's matter.
	withContainers := func() *scenario { return replacement().wanting(2, "").with("0/oci/0").with("0/oci/1") }
	oldGoes := outcome{Removed: ids("0")}

	checkPlans(t, map[string]planCase{
		"before min-ready": {given: replacement(runningFor(9 * time.Second)), want: outcome{Again: time.Second}},
		"at min-ready":     {given: replacement(runningFor(10 * time.Second)), want: oldGoes},
		"its run fails":    {given: replacement(runningFor(time.Hour), failing)},
		"it is not connected": {
			given: replacement().and(func(s *scenario) { s.disconnected = ids("1") }),
			want:  outcome{Again: time.Second},
		},
		"its containers are trusted": {given: withContainers().with("1/oci/0").with("1/oci/1"), want: oldGoes},
		"one container is not":       {given: withContainers().with("1/oci/0").with("1/oci/1", booting)},
		"one single-use container is": {
			given: withContainers().and(singleUse).with("1/oci/0").with("1/oci/1", booting),
			want:  oldGoes,
		},
		"no single-use container is": {given: withContainers().and(singleUse).with("1/oci/0", booting).with("1/oci/1", booting)},
		"a single-use container did its job": {
			given: withContainers().and(singleUse).with("1/oci/0", exitedAfter(time.Hour)).with("1/oci/1", booting),
			want:  outcome{Removed: ids("0", "1/oci/0"), ContainersOn: ids("1")},
		},
	})
}

func TestMaxAgeTakesTheOldestFirstAndAfterThoseOfAnEarlierDefinition(t *testing.T) {
	aged := func(count int) *scenario {
		return newScenario(count).and(budget(0, 1)).and(func(s *scenario) { s.Pool.MaxAge = 2 * time.Hour })
	}

	checkPlans(t, map[string]planCase{
		"not yet": {given: aged(1).with("0"), want: outcome{Again: time.Hour}},
		"the oldest": {
			given: aged(2).with("0", madeAgo(4*time.Hour)).with("1", madeAgo(3*time.Hour)),
			want:  outcome{Removed: ids("0"), Added: 1},
		},
		"an earlier definition": {
			given: aged(2).with("0", outdated, madeAgo(3*time.Hour)).with("1", madeAgo(4*time.Hour)),
			want:  outcome{Removed: ids("0"), Added: 1},
		},
		"never a busy one first": {
			given: aged(2).with("0", busy, madeAgo(4*time.Hour)).with("1", madeAgo(3*time.Hour)),
			want:  outcome{Removed: ids("1"), Added: 1},
		},
		"among equals, zones stay even": {
			given: aged(3).with("0", outdated, inZone("a")).with("1", outdated, inZone("a")).with("2", outdated, inZone("b")),
			want:  outcome{Removed: ids("1"), Added: 1, Again: time.Hour},
		},
	})
}

func TestTheContainersOfEachHostRollByThemselves(t *testing.T) {
	host := func(changes ...change) *scenario { return newScenario(1).wanting(1, "new").with("0", changes...) }

	checkPlans(t, map[string]planCase{
		"it begins with a surge": {given: host().with("0/oci/0"), want: outcome{ContainersOn: ids("0")}},
		"the new one is coming":  {given: host().with("0/oci/0").with("0/oci/1", definedAs("new"), booting)},
		"the new one is trusted": {
			given: host().with("0/oci/0").with("0/oci/1", definedAs("new")),
			want:  outcome{Removed: ids("0/oci/0")},
		},
		"not on an outdated host": {given: host(outdated).with("0/oci/0"), want: outcome{Added: 1}},
	})
}

func TestAPoolThatShrinksGivesUpFirstWhatItMissesLeast(t *testing.T) {
	worstFirst := []change{
		agentIs(machine.AgentFailed, 0),
		unstarted,
		booting,
		downFor(0),
		func(m *inventory.Machine) { m.Run = inventory.Run{Status: machine.RunPending} },
		runningFor(time.Second),
		runningFor(time.Hour),
		busy,
	}
	for i, worse := range worstFirst {
		for j, better := range worstFirst[i+1:] {
			// Among equals the higher id would go.
			step := newScenario(1).with("0", worse).with("1", better).plan()
			assert.Equal(t, ids("0"), outcomeOf(step).Removed, "grades %d and %d", i, i+1+j)
		}
	}
}

func TestBusyCountsForAHostThatIsReady(t *testing.T) {
	failing := func(m *inventory.Machine) { m.Run.Message = "exit 1" }

	checkPlans(t, map[string]planCase{
		"by its container": {
			given: newScenario(1).wanting(1, "").with("0").with("0/oci/0").with("1").with("1/oci/0", busy),
			want:  outcome{Removed: ids("0")},
		},
		"though its run is failing": {
			given: newScenario(1).with("0").with("1", busy, failing),
			want:  outcome{Removed: ids("0")},
		},
		"not while it is down": {
			given: newScenario(1).with("0", busy, downFor(time.Minute)).with("1"),
			want:  outcome{Removed: ids("0"), Again: 4 * time.Minute},
		},
	})
}

func TestAPoolThatShrinksKeepsItsZonesEven(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		s := newScenario(random.IntN(10))
		for n := range random.Int64N(12) {
			s.with(machine.NewID(n), inZone(property.Pick(random, "a", "b", "c")))
		}
		removed := outcomeOf(s.plan()).Removed

		left := map[string]int{}
		for _, m := range s.Members {
			if !slices.Contains(removed, m.ID) {
				left[m.Instance.Zone]++
			}
		}
		for _, m := range s.Members {
			if slices.Contains(removed, m.ID) {
				for _, inOtherZone := range left {
					require.LessOrEqual(t, inOtherZone, left[m.Instance.Zone]+1)
				}
			}
		}
	})
}

func TestEveryRollEnds(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		s := newScenario(1 + random.IntN(6)).and(budget(random.IntN(3), random.IntN(3)))
		for n := range int64(s.Pool.Count) {
			s.with(machine.NewID(n), outdated)
		}

		// In each round the new machines start, and the removed ones stop counting against the bound.
		for range s.Pool.Count + 1 {
			s.apply(s.plan())
			members := s.Members
			s.Members = nil
			for n, m := range members {
				if m.Life == machine.Alive {
					s.with(machine.NewID(int64(len(s.Members))), definedAs(members[n].Membership.Definition))
				}
			}
		}

		require.Len(t, s.Members, s.Pool.Count)
		require.Zero(t, s.count(s.Pool.Superseded))
	})
}
