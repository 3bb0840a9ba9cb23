package pool

import (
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
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/property"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return now.Add(-d) }

// A scenario is all that a plan reads. Its pool has the default keys.
type scenario struct {
	inventory.PoolSnapshot
	awake        time.Time
	disconnected []machine.ID
	pauses       healingPauses
}

// newScenario returns a pool that wants count machines, and has none.
func newScenario(count int) *scenario {
	pool := inventory.Pool{
		Name:              "web",
		Count:             count,
		Kind:              inventory.Kind{RunPolicy: work.RunPolicyOptions.Defaults()},
		ReplacementPolicy: inventory.ReplacementOptions.Defaults(),
		Created:           ago(time.Hour),
	}
	return &scenario{
		PoolSnapshot: inventory.PoolSnapshot{Pool: pool, Now: now, Config: config.Default()},
		awake:        ago(24 * time.Hour),
	}
}

// A change makes a member differ from one that is current, and has worked for an hour.
type change func(*inventory.Machine)

// with adds a member to the pool.
func (s *scenario) with(id machine.ID, changes ...change) *scenario {
	made := ago(time.Hour)
	m := inventory.Machine{
		ID:       id,
		Life:     machine.Alive,
		Created:  made,
		Instance: inventory.Instance{ID: "i-" + instance.ID(id), Status: instance.Running, Since: made},
		Agent:    inventory.Agent{Status: machine.AgentStarted, Since: made, Joined: true},
	}
	for _, change := range changes {
		change(&m)
	}
	s.Members = append(s.Members, m)
	return s
}

// wanting has the pool want some more containers on each machine.
func (s *scenario) wanting(count int, definition inventory.Definition) *scenario {
	kind := inventory.Kind{Definition: definition}
	s.Pool.Containers = append(s.Pool.Containers, inventory.Containers{Count: count, Kind: kind})
	return s
}

// and makes any other change to the scenario.
func (s *scenario) and(change func(*scenario)) *scenario {
	change(s)
	return s
}

// plan returns the pool's next step, and keeps the pauses for the plan after it.
func (s *scenario) plan() inventory.PoolStep {
	connected := func(id machine.ID) bool { return !slices.Contains(s.disconnected, id) }
	step, pauses := plan(s.PoolSnapshot, agentPresence{awake: s.awake, connected: connected}, s.pauses)
	s.pauses = pauses
	return step
}

func paused(s *scenario) { s.Paused = true }

func outdated(m *inventory.Machine) { m.Membership.Definition = "former" }
func busy(m *inventory.Machine)     { m.Busy = true }
func dying(m *inventory.Machine)    { m.Life = machine.Dying }

func unstarted(m *inventory.Machine) {
	m.Instance = inventory.Instance{Status: instance.Pending}
	m.Agent = inventory.Agent{Status: machine.AgentPending}
}

func booting(m *inventory.Machine) { m.Agent = inventory.Agent{Status: machine.AgentPending} }

func definedAs(definition inventory.Definition) change {
	return func(m *inventory.Machine) { m.Membership.Definition = definition }
}

func madeAgo(d time.Duration) change {
	return func(m *inventory.Machine) { m.Created = ago(d) }
}

func instanceIs(status instance.Status) change {
	return func(m *inventory.Machine) { m.Instance.Status = status }
}

func agentIs(status machine.AgentStatus, since time.Duration) change {
	return func(m *inventory.Machine) {
		m.Agent.Status = status
		m.Agent.Since = ago(since)
	}
}

func downFor(d time.Duration) change { return agentIs(machine.AgentDown, d) }

func runningFor(d time.Duration) change {
	return func(m *inventory.Machine) {
		m.Run = inventory.Run{Status: machine.RunRunning}
		m.RunSince = ago(d)
	}
}

func exitedAfter(d time.Duration) change {
	return func(m *inventory.Machine) {
		m.Run = inventory.Run{Status: machine.RunExited, Final: true}
		m.RunLasted = d
	}
}

// An outcome is what a step does, in short.
type outcome struct {
	Removed, WrittenOff, Booted []machine.ID
	Added                       int

	// ContainersOn has the host of each container that is added.
	ContainersOn []machine.ID

	// Again is how long it is until the next plan. It is zero if no plan is due within a year.
	Again time.Duration
}

func ids(all ...machine.ID) []machine.ID { return all }

func outcomeOf(step inventory.PoolStep) outcome {
	got := outcome{Booted: step.Boot, Added: step.Add}
	for _, removal := range step.Remove {
		got.Removed = append(got.Removed, removal.Machine)
	}
	for _, removal := range step.WriteOff {
		got.WrittenOff = append(got.WrittenOff, removal.Machine)
	}
	for _, container := range step.AddContainers {
		got.ContainersOn = append(got.ContainersOn, container.Host)
	}
	if wait := step.Again.Sub(now); wait < 365*24*time.Hour {
		got.Again = wait
	}
	return got
}

// A planCase is a scenario, and what its next step must do.
type planCase struct {
	given *scenario
	want  outcome
}

func checkPlans(t *testing.T, cases map[string]planCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, outcomeOf(test.given.plan()))
		})
	}
}

func TestAPoolKeepsItsCount(t *testing.T) {
	expiresAfter := func(d time.Duration) func(*scenario) {
		return func(s *scenario) { s.Pool.Expires = option.Deadline{After: d} }
	}

	checkPlans(t, map[string]planCase{
		"empty":             {given: newScenario(3), want: outcome{Added: 3}},
		"complete":          {given: newScenario(2).with("0").with("1", unstarted)},
		"one is dying":      {given: newScenario(2).with("0").with("1", dying), want: outcome{Added: 1}},
		"too large":         {given: newScenario(1).with("0").with("1"), want: outcome{Removed: ids("1")}},
		"too large, paused": {given: newScenario(1).with("0").with("1").and(paused)},
		"too small, paused": {given: newScenario(2).with("0").and(paused), want: outcome{Added: 1}},
		"about to expire": {
			given: newScenario(1).with("0").and(expiresAfter(time.Hour + time.Second)),
			want:  outcome{Again: time.Second},
		},
		"expired": {
			given: newScenario(3).with("0").with("1", outdated).and(expiresAfter(time.Hour)),
			want:  outcome{Removed: ids("0", "1")},
		},
	})
}

func TestEachRemovalSaysWhy(t *testing.T) {
	expired := func(s *scenario) { s.Pool.Expires = option.Deadline{At: now} }

	for want, given := range map[string]*scenario{
		"the pool has more than it needs": newScenario(0).with("0"),
		"it is outdated":                  newScenario(0).with("0", outdated),
		"the pool has expired":            newScenario(1).with("0").and(expired),
		"its agent is down":               newScenario(1).with("0", downFor(time.Hour)),
		"exit 1":                          newScenario(1).with("0", runFailed, downFor(0)),
		"its run has ended":               newScenario(1).with("0", exitedAfter(time.Hour)),
		"its run exited with 0 within min-ready, and never made its busy file": newScenario(1).
			with("0", exitedAfter(0)),
		"its instance is powered off, and its run cannot start again": newScenario(1).
			with("0", downFor(0), instanceIs(instance.PoweredOff)).and(singleUse),
	} {
		assert.Equal(t, []inventory.PoolRemoval{{Machine: "0", Reason: want}}, given.plan().Remove)
	}
}

func TestEachWorkingHostKeepsItsContainers(t *testing.T) {
	host := func(changes ...change) *scenario { return newScenario(1).wanting(2, "").with("0", changes...) }

	checkPlans(t, map[string]planCase{
		"complete":   {given: host().with("0/oci/0").with("0/oci/1")},
		"one lacks":  {given: host().with("0/oci/0"), want: outcome{ContainersOn: ids("0")}},
		"both lack":  {given: host(booting), want: outcome{ContainersOn: ids("0", "0")}},
		"a new host": {given: newScenario(1).wanting(2, ""), want: outcome{Added: 1}},
		"one too many": {
			given: host().with("0/oci/0", booting).with("0/oci/1").with("0/oci/2"),
			want:  outcome{Removed: ids("0/oci/0")},
		},
		"one too many, paused": {given: host().with("0/oci/0").with("0/oci/1").with("0/oci/2").and(paused)},
		"one is broken": {
			given: host().with("0/oci/0").with("0/oci/1", downFor(time.Hour)),
			want:  outcome{Removed: ids("0/oci/1"), ContainersOn: ids("0")},
		},
		"the host is down": {
			given: host(downFor(time.Minute)).with("0/oci/0", downFor(time.Hour)),
			want:  outcome{Again: 4 * time.Minute},
		},
		"the host has failed": {
			given: host(agentIs(machine.AgentFailed, time.Minute)),
			want:  outcome{Again: 4 * time.Minute},
		},
		"the host goes": {
			given: newScenario(0).wanting(2, "").with("0"),
			want:  outcome{Removed: ids("0")},
		},
	})
}

// randomScenario returns a pool with machines in any state.
func randomScenario(random *rand.Rand) *scenario {
	s := newScenario(random.IntN(6))
	s.Pool.MaxSurge.N = random.IntN(3)
	s.Pool.MaxUnavailable.N = random.IntN(3)

	nothing := func(*inventory.Machine) {}
	for n := range random.Int64N(9) {
		state := property.Pick(random,
			nothing, nothing, busy, unstarted, booting, dying, runningFor(time.Second), exitedAfter(time.Hour),
			downFor(time.Minute), downFor(time.Hour), instanceIs(instance.Missing), instanceIs(instance.Failed))
		s.with(machine.NewID(n), state, property.Pick(random, nothing, outdated))
	}
	return s
}

// apply does to the snapshot what the backend does with a step. New machines have not started.
func (s *scenario) apply(step inventory.PoolStep) {
	done := outcomeOf(step)
	for i := range s.Members {
		m := &s.Members[i]
		if slices.Contains(done.Removed, m.ID) {
			m.Life = machine.Dying
		}
		if slices.Contains(done.WrittenOff, m.ID) {
			m.Removal.WrittenOff = true
		}
	}
	for range step.Add {
		s.with(machine.NewID(int64(len(s.Members))), unstarted, madeAgo(0))
	}
	s.Pool.FailureStreaks = step.FailureStreaks
}

// count returns how many of the members that the pool counts on meet a condition.
func (s *scenario) count(condition func(*inventory.Machine) bool) int {
	count := 0
	for i := range s.Members {
		m := &s.Members[i]
		if m.Life == machine.Alive && !m.Removal.WrittenOff && condition(m) {
			count++
		}
	}
	return count
}

func anyMember(*inventory.Machine) bool { return true }

func TestAStepLeavesNothingToDoAndStaysWithinTheBudget(t *testing.T) {
	working := func(m *inventory.Machine) bool { return m.Serving() && !m.HasFinishedRun() }

	property.Check(t, 3000, func(random *rand.Rand) {
		s := randomScenario(random)
		surge, unavailable := s.Pool.Budget(s.Pool.Count)
		mustWork := min(s.count(working), s.Pool.Count-unavailable)
		anyDown := s.count((*inventory.Machine).Down) > 0

		s.apply(s.plan())
		require.LessOrEqual(t, s.count(anyMember), s.Pool.Count+surge)
		require.GreaterOrEqual(t, s.count(working), mustWork)

		// Removing some that are down can end the pause of healing, which then has more to do.
		if !anyDown {
			require.True(t, s.plan().Idle(s.Pool))
		}
	})
}

func TestAPausedPoolRemovesAndBootsNothing(t *testing.T) {
	property.Check(t, 1000, func(random *rand.Rand) {
		s := randomScenario(random).and(paused)
		step := s.plan()

		require.Empty(t, step.Remove)
		require.Empty(t, step.WriteOff)
		require.Empty(t, step.Boot)
		require.LessOrEqual(t, step.Add, max(0, s.Pool.Count-s.count(anyMember)))
	})
}

func TestAPlanDoesNotChangeItsSnapshot(t *testing.T) {
	property.Check(t, 300, func(random *rand.Rand) {
		s := randomScenario(random)
		before := slices.Clone(s.Members)
		s.plan()
		require.Equal(t, before, s.Members)
	})
}
