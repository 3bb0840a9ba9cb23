package pool

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
)

var (
	longDown = downFor(time.Hour)
	off      = instanceIs(instance.PoweredOff)
	missing  = instanceIs(instance.Missing)

	replaced = outcome{Removed: ids("0"), Added: 1}
)

func poolOfOne(changes ...change) *scenario { return newScenario(1).with("0", changes...) }

func neverHeals(s *scenario) { s.Pool.HealAfter = option.Never }

func bootedAgo(d time.Duration) change {
	return func(m *inventory.Machine) { m.Instance.Booted = ago(d) }
}

func runFailed(m *inventory.Machine) {
	m.Run = inventory.Run{Status: machine.RunFailed, Final: true, Message: "exit 1"}
}

func TestABrokenMachineIsReplacedAfterHealAfter(t *testing.T) {
	sweepOf := func(owner machine.Owner) func(*scenario) {
		return func(s *scenario) { s.Sweeping = []machine.Owner{owner} }
	}
	waking := func(m *inventory.Machine) { m.Instance.BootWanted = true }
	failed := agentIs(machine.AgentFailed, time.Hour)

	checkPlans(t, map[string]planCase{
		"well":                 {given: poolOfOne()},
		"down briefly":         {given: poolOfOne(downFor(time.Minute)), want: outcome{Again: 4 * time.Minute}},
		"down for heal-after":  {given: poolOfOne(downFor(5 * time.Minute)), want: replaced},
		"failed":               {given: poolOfOne(failed), want: replaced},
		"unable to start":      {given: poolOfOne(instanceIs(instance.Failed)), want: replaced},
		"paused":               {given: poolOfOne(longDown).and(paused)},
		"healing is off":       {given: poolOfOne(longDown).and(neverHeals)},
		"about to be booted":   {given: poolOfOne(longDown, waking), want: outcome{Again: time.Second}},
		"its sweep is due":     {given: poolOfOne(longDown).and(sweepOf("cloud")), want: outcome{Again: time.Second}},
		"another sweep is due": {given: poolOfOne(longDown).and(sweepOf("7/oci")), want: replaced},
		"failed, in a sweep":   {given: poolOfOne(failed).and(sweepOf("cloud")), want: replaced},
		"the controller was away": {
			given: poolOfOne(longDown).and(func(s *scenario) { s.awake = ago(2 * time.Minute) }),
			want:  outcome{Again: 3 * time.Minute},
		},
	})
}

func TestAMissingMachineIsWrittenOffAtOnce(t *testing.T) {
	writtenOff := func(m *inventory.Machine) { m.Removal.WrittenOff = true }

	checkPlans(t, map[string]planCase{
		"missing":            {given: poolOfOne(longDown, missing), want: outcome{WrittenOff: ids("0"), Added: 1}},
		"written off before": {given: poolOfOne(longDown, missing, writtenOff), want: outcome{Added: 1}},
		"healing is off":     {given: poolOfOne(longDown, missing).and(neverHeals)},
	})
}

func TestAMachineThatIsOffIsBootedOnce(t *testing.T) {
	singleUse := func(s *scenario) { s.Pool.OnExit = work.Replace }
	booted := outcome{Booted: ids("0")}

	checkPlans(t, map[string]planCase{
		"off":                     {given: poolOfOne(longDown, off), want: booted},
		"off by a list that lags": {given: poolOfOne(off)},
		"paused":                  {given: poolOfOne(longDown, off).and(paused)},
		"healing is off":          {given: poolOfOne(longDown, off).and(neverHeals)},
		"its agent has failed":    {given: poolOfOne(agentIs(machine.AgentFailed, time.Hour), off), want: replaced},
		"single-use":              {given: poolOfOne(downFor(0), off).and(singleUse), want: replaced},
		"single-use, yet to run":  {given: poolOfOne(booting, off).and(singleUse), want: booted},
		"single-use, only down":   {given: poolOfOne(downFor(0)).and(singleUse), want: outcome{Again: 5 * time.Minute}},
		"off just after a boot":   {given: poolOfOne(longDown, off, bootedAgo(time.Minute)), want: outcome{Again: 4 * time.Minute}},
		"off long after a boot":   {given: poolOfOne(longDown, off, bootedAgo(5*time.Minute)), want: replaced},
		"coming back from a boot": {given: poolOfOne(longDown, bootedAgo(14*time.Minute)), want: outcome{Again: time.Minute}},
		"never back from a boot":  {given: poolOfOne(longDown, bootedAgo(15*time.Minute)), want: replaced},
	})
}

func TestASingleUseMachineIsReplacedEvenIfHealingIsOff(t *testing.T) {
	checkPlans(t, map[string]planCase{
		"did its job": {given: poolOfOne(exitedAfter(time.Hour)).and(neverHeals), want: replaced},
		"ended early": {given: poolOfOne(exitedAfter(0)).and(neverHeals), want: replaced},
		"failed":      {given: poolOfOne(runFailed).and(neverHeals), want: replaced},
	})
}

// poolOfFive returns a pool in which so many machines have been down for an hour. Its
// max-unhealthy allows two.
func poolOfFive(down int64) *scenario {
	s := newScenario(5)
	for n := range int64(5) {
		if n < down {
			s.with(machine.NewID(n), longDown)
		} else {
			s.with(machine.NewID(n))
		}
	}
	return s
}

func TestHealingPausesWhileTooManyAreDown(t *testing.T) {
	firstIs := func(change change) func(*scenario) {
		return func(s *scenario) { change(&s.Members[0]) }
	}

	checkPlans(t, map[string]planCase{
		"two of five":    {given: poolOfFive(2), want: outcome{Removed: ids("0", "1"), Added: 2}},
		"three of five":  {given: poolOfFive(3)},
		"one is off":     {given: poolOfFive(4).and(firstIs(off)), want: outcome{Booted: ids("0")}},
		"one is missing": {given: poolOfFive(4).and(firstIs(missing)), want: outcome{WrittenOff: ids("0"), Added: 1}},
		"two containers of six": {
			given: newScenario(2).wanting(3, "").with("0").with("1").
				with("0/oci/0", longDown).with("0/oci/1", longDown).with("0/oci/2").
				with("1/oci/0").with("1/oci/1").with("1/oci/2"),
			want: outcome{Removed: ids("0/oci/0", "0/oci/1"), ContainersOn: ids("0", "0")},
		},
		"two containers of three": {
			given: newScenario(1).wanting(3, "").with("0").
				with("0/oci/0", longDown).with("0/oci/1", longDown).with("0/oci/2"),
		},
	})
}

func TestAgentsHaveTimeToReturnAfterAnOutage(t *testing.T) {
	afterOutage := func(s *scenario) { s.pauses = poolOfFive(3).and(func(s *scenario) { s.plan() }).pauses }
	afterPause := func(s *scenario) { s.pauses = newScenario(0).and(paused).and(func(s *scenario) { s.plan() }).pauses }
	healsQuickly := func(s *scenario) { s.Pool.HealAfter = 10 * time.Second }
	outageEnded := func(d time.Duration) func(*scenario) {
		return func(s *scenario) { s.pauses.machines.ended = ago(d) }
	}

	checkPlans(t, map[string]planCase{
		"of the network":        {given: poolOfOne(longDown).and(afterOutage), want: outcome{Again: 30 * time.Second}},
		"of the model":          {given: poolOfOne(longDown).and(afterPause), want: outcome{Again: 30 * time.Second}},
		"at most heal-after":    {given: poolOfOne(longDown).and(afterOutage).and(healsQuickly), want: outcome{Again: 10 * time.Second}},
		"until the time is up":  {given: poolOfOne(longDown).and(outageEnded(30 * time.Second)), want: replaced},
		"not if one has failed": {given: poolOfOne(agentIs(machine.AgentFailed, time.Hour)).and(afterOutage), want: replaced},
		"of a container's host": {
			given: newScenario(1).wanting(1, "").
				with("0", agentIs(machine.AgentStarted, 10*time.Second)).with("0/oci/0", longDown),
			want: outcome{Again: 20 * time.Second},
		},
	})
}

func TestOnlyTheFailureOfAReplacementLengthensAStreak(t *testing.T) {
	before := inventory.FailureStreak{Failures: 1, Last: ago(10 * time.Minute), Cause: "earlier"}
	replacement := madeAgo(10 * time.Minute)
	second := func(cause string) inventory.FailureStreak {
		return inventory.FailureStreak{Failures: 2, Last: now, Cause: cause}
	}
	mild := second("machine 0: its run exited with 0 within min-ready, and never made its busy file")
	mild.Mild = true

	for name, test := range map[string]struct {
		given *scenario
		want  inventory.FailureStreak
	}{
		"a replacement is down":    {given: poolOfOne(replacement, longDown), want: second("machine 0: its agent is down")},
		"a replacement is missing": {given: poolOfOne(replacement, missing), want: second("machine 0: ")},
		"its run fails":            {given: poolOfOne(replacement, runFailed), want: second("machine 0: exit 1")},
		"its run ends early":       {given: poolOfOne(replacement, exitedAfter(time.Second)), want: mild},
		"two fail side by side": {
			given: newScenario(2).with("0", replacement, runFailed).with("1", replacement, runFailed),
			want:  second("machine 1: exit 1"),
		},
		"it is only booted":        {given: poolOfOne(replacement, longDown, off), want: before},
		"an earlier machine fails": {given: poolOfOne(runFailed), want: before},
		"an outdated one fails":    {given: poolOfOne(replacement, outdated, runFailed), want: before},
		"an outdated one succeeds": {given: poolOfOne(outdated, exitedAfter(time.Hour)), want: before},
		"a run ends well":          {given: poolOfOne(exitedAfter(10 * time.Second))},
	} {
		test.given.Pool.FailureStreaks.Machines = before
		assert.Equal(t, inventory.FailureStreaks{Machines: test.want}, test.given.plan().FailureStreaks, name)
	}
}

func TestContainersHaveAStreakOfTheirOwn(t *testing.T) {
	step := poolOfOne().wanting(1, "").with("0/oci/0", runFailed).plan()

	want := inventory.FailureStreak{Failures: 1, Last: now, Cause: "machine 0/oci/0: exit 1"}
	assert.Equal(t, inventory.FailureStreaks{Containers: want}, step.FailureStreaks)
}
