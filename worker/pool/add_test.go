package pool

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// failedAgo gives the pool's machines a failure streak.
func failedAgo(failures int, d time.Duration) func(*scenario) {
	return func(s *scenario) {
		s.Pool.FailureStreaks.Machines = inventory.FailureStreak{Failures: failures, Last: ago(d)}
	}
}

func TestAPoolThatAwaitsAnOutputAddsNoMachine(t *testing.T) {
	awaiting := func(s *scenario) { s.Pool.MissingOutput = "the output net.id has no value" }

	checkPlans(t, map[string]planCase{
		"with its outputs": {given: newScenario(2), want: outcome{Added: 2}},
		"without one":      {given: newScenario(2).and(awaiting)},
	})
}

func TestAFailureStreakSlowsNewMachines(t *testing.T) {
	wary := func() *scenario { return newScenario(3).and(failedAgo(3, time.Minute)) }
	trial := madeAgo(30 * time.Second)

	checkPlans(t, map[string]planCase{
		"one failure":          {given: newScenario(3).and(failedAgo(1, 0)), want: outcome{Added: 3}},
		"two, in the back-off": {given: newScenario(3).and(failedAgo(2, time.Second)), want: outcome{Again: 4 * time.Second}},
		"two, after it":        {given: newScenario(3).and(failedAgo(2, 5*time.Second)), want: outcome{Added: 3}},
		"three, after it":      {given: wary(), want: outcome{Added: 1}},
		"an earlier machine is no trial": {
			given: wary().with("0"),
			want:  outcome{Added: 1},
		},
		"the trial is coming": {given: wary().with("0", trial, booting)},
		"the trial is up":     {given: wary().with("0", trial, runningFor(9*time.Second)), want: outcome{Again: time.Second}},
		"the trial is trusted": {
			given: wary().with("0", trial, runningFor(10*time.Second)),
			want:  outcome{Added: 2, Again: 290 * time.Second},
		},
	})
}

func TestAStreakEndsOnceANewMachineHasBeenUpForFiveMinutes(t *testing.T) {
	streak := func() *scenario { return newScenario(2).and(failedAgo(4, 2*time.Hour)).with("0", booting) }

	for name, test := range map[string]struct {
		given    *scenario
		failures int
	}{
		"for five minutes": {given: streak().with("1", runningFor(5*time.Minute))},
		"for less":         {given: streak().with("1", runningFor(5*time.Minute-1)), failures: 4},
		"an earlier one":   {given: streak().with("1", madeAgo(3*time.Hour)), failures: 4},
		"an outdated one":  {given: streak().with("1", outdated), failures: 4},
		"not connected":    {given: streak().with("1").and(func(s *scenario) { s.disconnected = ids("1") }), failures: 4},
	} {
		assert.Equal(t, test.failures, test.given.plan().FailureStreaks.Machines.Failures, name)
	}
}

func TestLackingContainersTakeTurnsInALongStreak(t *testing.T) {
	threeHosts := func(failures int) *scenario {
		s := newScenario(3).wanting(1, "").with("0").with("1").with("2")
		s.Pool.FailureStreaks.Containers = inventory.FailureStreak{Failures: failures, Last: ago(10 * time.Minute)}
		return s
	}

	checkPlans(t, map[string]planCase{
		"two failures":   {given: threeHosts(2), want: outcome{ContainersOn: ids("0", "1", "2")}},
		"three failures": {given: threeHosts(3), want: outcome{ContainersOn: ids("0")}},
		"four failures":  {given: threeHosts(4), want: outcome{ContainersOn: ids("1")}},
		"none lacks":     {given: threeHosts(4).with("0/oci/0").with("1/oci/0").with("2/oci/0")},
	})

	recovered := threeHosts(4).with("0/oci/0", madeAgo(9*time.Minute)).plan()
	assert.Zero(t, recovered.FailureStreaks)
	assert.Len(t, recovered.AddContainers, 2)
}

// A pool of one, with a surge of one, may have three machines and leftover instances.
func TestAPoolAddsNothingBeyondItsBound(t *testing.T) {
	draining := func() *scenario { return newScenario(1).with("0", dying).with("1", dying) }
	leftovers := func(count int) func(*scenario) {
		return func(s *scenario) { s.Abandoned.Leftovers = count }
	}
	missingFor := func(d time.Duration) change {
		return func(m *inventory.Machine) {
			missing(m)
			m.Instance.Since = ago(d)
		}
	}
	host := func() *scenario { return poolOfOne().wanting(1, "").with("0/oci/0", dying).with("0/oci/1", dying) }

	checkPlans(t, map[string]planCase{
		"below it":            {given: draining(), want: outcome{Added: 1}},
		"at it":               {given: draining().with("2", dying)},
		"with a leftover":     {given: draining().and(leftovers(1))},
		"one is missing":      {given: draining().with("2", dying, missingFor(9*time.Minute)), want: outcome{Again: time.Minute}},
		"one is long missing": {given: draining().with("2", dying, missingFor(10*time.Minute)), want: outcome{Added: 1}},
		"containers below it": {given: host().and(leftovers(9)), want: outcome{ContainersOn: ids("0")}},
		"containers at it":    {given: host().with("0/oci/2", dying)},
	})
}

func TestOneStepAddsAtMost5000Records(t *testing.T) {
	assert.Equal(t, 5000, newScenario(6000).plan().Add)
	assert.Equal(t, 1000, newScenario(6000).wanting(4, "").plan().Add)

	s := newScenario(51).wanting(100, "")
	for n := range int64(51) {
		s.with(machine.NewID(n))
	}
	assert.Equal(t, 5000, len(s.plan().AddContainers))
}
