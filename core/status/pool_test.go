package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/work"
)

func outdated(m *status.Member) { m.Membership.Definition = "former" }
func failing(m *status.Member)  { m.Run.Message = "exit 1" }

func failedAgo(d time.Duration) change {
	return func(m *status.Member) {
		m.Agent = inventory.Agent{Status: machine.AgentFailed, Message: "boom", Since: ago(d)}
	}
}

func runningFor(d time.Duration) change {
	return func(m *status.Member) {
		m.Created = ago(d)
		m.Run.Status = machine.RunRunning
		m.RunSince = ago(d)
	}
}

func exitedAfter(d time.Duration) change {
	return func(m *status.Member) {
		m.Run = inventory.Run{Status: machine.RunExited, Final: true}
		m.RunLasted = d
	}
}

func streak(failures int, since time.Duration) func(*scene) {
	return func(s *scene) {
		s.pool.FailureStreaks.Machines = inventory.FailureStreak{Failures: failures, Last: ago(since), Cause: "bad"}
	}
}

func containers(count int, onExit work.OnExit) func(*scene) {
	return func(s *scene) {
		kind := inventory.Kind{RunPolicy: work.RunPolicy{OnExit: onExit}}
		s.pool.Containers = append(s.pool.Containers, inventory.Containers{Count: count, Kind: kind})
	}
}

func leftovers(count int) func(*scene) {
	return func(s *scene) {
		s.summary.Abandoned = map[string]inventory.AbandonedAttempts{"web": {Leftovers: count}}
	}
}

func (s *scene) assess() status.Pool {
	return s.summary.Assess(s.pool, s.members, ago(24*time.Hour), now)
}

// checkPools takes cases whose want is the pool's status, a colon, and its message.
func checkPools(t *testing.T, cases []messageCase) {
	t.Helper()
	for i, test := range cases {
		got := test.given.assess()
		assert.Equal(t, test.want, string(got.Status)+": "+got.Message, "case %d", i)
	}
}

const ready = "ready: "

func TestAPoolCountsWhatWorksAndWhatIsOutdated(t *testing.T) {
	got := newScene(5).and(containers(1, work.Restart)).
		with("0").with("0/oci/0", outdated).
		with("1", outdated).
		with("2", away).
		with("3", dying, outdated).
		assess()

	assert.Equal(t, 5, got.Wanted)
	assert.Equal(t, 2, got.Ready)
	assert.Equal(t, 2, got.Outdated)
}

func TestAPoolThatScalesSaysWhatItWaitsFor(t *testing.T) {
	const keepsOne = "ready: it also keeps 1 silent machine, in case work is going on"
	oneContainer := containers(1, work.Restart)

	checkPools(t, []messageCase{
		{given: newScene(0), want: ready},
		{given: newScene(1).with("0").and(paused), want: ready},
		{given: newScene(3).with("0").with("1", starting), want: "scaling: waiting for 2 machines"},
		{given: newScene(1).with("0", runningFor(time.Second-1)), want: "scaling: waiting for 1 machine"},
		{given: newScene(1).with("0", runningFor(time.Second)), want: ready},
		{given: newScene(1).with("0").with("1").with("2", dying), want: "scaling: removing 2"},
		{given: newScene(1).with("0").with("1", dead, busy), want: "scaling: removing 1"},
		{given: newScene(1).with("0").with("1", dying, down), want: "scaling: removing 1"},
		{
			given: newScene(0).with("0", dying, busy).with("1", dying),
			want:  "scaling: removing 2, of which 1 busy, for at most busy-timeout",
		},
		{
			given: newScene(1).with("0").with("1").and(paused),
			want:  "scaling: 1 that should go stay while the model is paused",
		},
		{given: newScene(1).with("0").with("1", dying, exitedAfter(time.Hour)), want: ready},
		{given: newScene(1).with("0").with("1", dying, busy, down), want: keepsOne},
		{given: newScene(1).with("0").with("1", writtenOff, exitedAfter(time.Hour)), want: keepsOne},
		{given: newScene(2).and(oneContainer).with("0").with("1").with("0/oci/0"), want: "scaling: waiting for 1 container"},
		{given: newScene(1).and(oneContainer).with("0").with("0/oci/0"), want: ready},
	})
}

func TestAPoolIsExpiredOnceItsLastMachineHasGone(t *testing.T) {
	expired := func(s *scene) { s.pool.Expires = option.Deadline{After: time.Hour} }

	checkPools(t, []messageCase{
		{given: newScene(1).and(expired), want: "expired: it expired at 2030-01-01T12:00:00Z"},
		{given: newScene(1).and(expired).with("0"), want: "scaling: removing 1"},
		{given: newScene(1).and(expired).with("0", dying), want: "scaling: removing 1"},
		{
			given: newScene(1).and(expired).with("0", writtenOff),
			want:  "ready: it also keeps 1 silent machine, in case work is going on",
		},
	})
}

func TestARollSaysWhatIsLeftOrWhyItIsStuck(t *testing.T) {
	const (
		oneToGo  = "rolling: 1 outdated machine to go"
		makeRoom = "; make room for machine 1, or let an old one go first with max-unavailable: 1"
	)
	roll := func(changes ...change) *scene { return newScene(1).with("0", outdated).with("1", changes...) }
	rolledByHand := func(s *scene) { s.pool.Generation = 1 }
	ofThisRoll := func(m *status.Member) { m.Membership.Generation = 1 }

	checkPools(t, []messageCase{
		{given: roll(unstarted), want: oneToGo},
		{given: roll(starting).and(full), want: oneToGo},
		{given: newScene(1).with("0", outdated, failedAgo(0)), want: oneToGo},
		{given: roll().and(paused), want: "scaling: 1 that should go stay while the model is paused"},
		{given: roll(unstarted).and(full), want: "rolling: the roll is blocked: the model is at max-instances" + makeRoom},
		{
			given: roll(starting, instanceIs(instance.Allocating, "no capacity in zone a")),
			want:  "rolling: the roll is blocked: no capacity in zone a" + makeRoom,
		},
		{
			given: roll(failing),
			want:  "degraded: the roll has stopped, and keeps 1 old machine (the earlier file undoes it): machine 1: exit 1",
		},
		{given: roll(down), want: "degraded: machine 1: its agent is down"},
		{
			given: newScene(1).and(rolledByHand).with("0").with("1", ofThisRoll, failedAgo(0)),
			want: "error: the roll has stopped, and keeps 1 old machine: machine 1: boom; " +
				"it is replaced at 2030-01-01T12:05:00Z, or try again with: croft machine retry --all",
		},
		{
			given: newScene(1).and(full, containers(1, work.Restart)).with("0").
				with("0/oci/0", outdated).with("0/oci/1", unstarted),
			want: "rolling: 1 outdated container to go",
		},
	})
}

func TestAPoolIsInErrorOnlyIfNothingIsTriedWithinAMinute(t *testing.T) {
	const retry = "try again with: croft machine retry --all"
	neverHeals := func(s *scene) { s.pool.HealAfter = option.Never }
	backOffUntil := func(clock string) string {
		return "bad; after 6 failures in a row, the next machine waits until 2030-01-01T" + clock +
			"Z, or for: croft machine retry --all"
	}

	checkPools(t, []messageCase{
		{
			given: newScene(1).with("0", failedAgo(4*time.Minute)),
			want:  "error: machine 0: boom; it is replaced at 2030-01-01T12:01:00Z, or " + retry,
		},
		{given: newScene(1).with("0", failedAgo(4*time.Minute+1)), want: "degraded: machine 0: boom"},
		{given: newScene(1).with("0", failedAgo(time.Hour)).and(neverHeals), want: "error: machine 0: boom; " + retry},
		{
			given: newScene(3).with("10", failedAgo(time.Minute)).with("9", failedAgo(0)).with("11", failedAgo(time.Minute)),
			want:  "error: machine 9: boom; it is replaced at 2030-01-01T12:05:00Z, or " + retry,
		},
		{given: newScene(1).with("0").with("1", failedAgo(0)), want: "scaling: removing 1"},

		// The sixth failure in a row has a back-off of 80 s.
		{given: newScene(1).and(streak(6, 19*time.Second)), want: "error: " + backOffUntil("12:01:01")},
		{given: newScene(1).and(streak(6, 20*time.Second)), want: "degraded: " + backOffUntil("12:01:00")},
		{given: newScene(1).and(streak(6, 0)).with("0"), want: ready},
	})
}

func TestAPoolIsDegradedByTroubleThatMayPass(t *testing.T) {
	const tryingAgain = "degraded: trying again after 2 failures in a row; bad"
	twoFailures := streak(2, time.Minute)

	checkPools(t, []messageCase{
		{given: newScene(2).with("0").with("1", failing), want: "degraded: machine 1: exit 1"},
		{given: newScene(2).with("0").with("1", down), want: "degraded: machine 1: its agent is down"},
		{
			given: newScene(2).with("0", down).with("1", down),
			want: "degraded: healing is paused: 2 machines are down, which is more than max-unhealthy (40%); " +
				"mend their network, raise that, or remove them",
		},
		{given: newScene(0).with("0", down).with("1", down), want: "degraded: machine 0: its agent is down"},
		{
			given: newScene(1).and(containers(1, work.Restart)).with("0", down).with("0/oci/0", failedAgo(0)),
			want:  "degraded: machine 0: its agent is down",
		},
		{given: newScene(1).and(streak(1, time.Minute)), want: "scaling: waiting for 1 machine"},
		{given: newScene(1).and(twoFailures), want: tryingAgain},
		{given: newScene(2).and(twoFailures).with("0"), want: tryingAgain},
		{given: newScene(1).and(twoFailures).with("0", outdated, runningFor(10*time.Second)), want: tryingAgain},
		{given: newScene(2).and(twoFailures).with("0", runningFor(9*time.Second)), want: tryingAgain},
		{given: newScene(2).and(twoFailures).with("0", runningFor(10*time.Second)), want: "scaling: waiting for 1 machine"},
	})
}

func TestAPoolIsDegradedByWhatItPaysForAndCannotGetRidOf(t *testing.T) {
	const atBound = "degraded: no machine is added: the pool is at its bound of 3 instances, " +
		"with those that are not yet destroyed"

	checkPools(t, []messageCase{
		{
			given: newScene(0).with("0", dead, instanceIs(instance.Destroying, "locked")),
			want:  "degraded: cannot destroy the instance of machine 0: locked",
		},
		{given: newScene(0).with("0", dead, instanceIs(instance.Destroying, "")), want: "scaling: removing 1"},
		{given: newScene(1).with("0", dead).with("1", dead).with("2", dead), want: atBound},
		{given: newScene(1).and(leftovers(3)), want: atBound + "; see 3 leftover instances with: croft harvest"},
		{given: newScene(1).and(leftovers(2)), want: "scaling: waiting for 1 machine"},
		{given: newScene(1).and(leftovers(3)).with("0"), want: ready},
	})
}

func TestOneWorkingMemberIsEnoughWhereTheyAreUsedOnce(t *testing.T) {
	singleUse := func(count int) *scene {
		return newScene(count).and(func(s *scene) { s.pool.OnExit = work.Replace })
	}
	const waitsForTwo = "scaling: waiting for 2 machines"

	checkPools(t, []messageCase{
		{given: singleUse(2).with("0"), want: ready},
		{given: singleUse(1).with("0").with("1", dying), want: ready},
		{given: singleUse(2).with("0", dying, exitedAfter(time.Hour)), want: ready},
		{given: singleUse(2).with("0").with("1", failing), want: "ready: machine 1: exit 1"},
		{
			given: singleUse(1).with("0").with("1", dying, busy),
			want:  "ready: removing 1, of which 1 busy, for at most busy-timeout",
		},
		{given: singleUse(2).with("0", starting), want: waitsForTwo},
		{given: singleUse(2).with("0", exitedAfter(time.Second)), want: waitsForTwo},
		{given: singleUse(2).with("0", dying, outdated, exitedAfter(time.Hour)), want: waitsForTwo},
		{given: singleUse(2).with("0").with("1", outdated), want: "rolling: 1 outdated machine to go"},
		{given: singleUse(1).with("0").with("1"), want: "scaling: removing 1"},
		{given: singleUse(0).with("0", dying, exitedAfter(time.Hour)).with("1", dying), want: "scaling: removing 1"},
		{given: singleUse(2).with("0").and(streak(1, time.Minute)), want: "scaling: waiting for 1 machine"},
		{given: singleUse(2).with("0", runningFor(10*time.Second)).and(streak(1, time.Minute)), want: ready},
		{
			given: singleUse(1).with("0").with("1", dead, instanceIs(instance.Destroying, "locked")),
			want:  "degraded: cannot destroy the instance of machine 1: locked",
		},
		{given: singleUse(1).and(containers(2, work.Restart)).with("0"), want: "scaling: waiting for 2 containers"},
		{given: singleUse(1).and(containers(2, work.Restart)).with("0").with("0/oci/0"), want: ready},
	})
}

func TestOneSingleUseContainerIsEnoughBesideAllThatLast(t *testing.T) {
	twoHosts := func() *scene {
		return newScene(2).and(containers(1, work.Restart), containers(2, work.Replace)).
			with("0").with("0/oci/0").with("1").with("1/oci/0")
	}

	checkPools(t, []messageCase{
		{given: twoHosts(), want: "scaling: waiting for 4 containers"},
		{given: twoHosts().with("0/oci/1"), want: ready},
	})
}
