package job

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/property"
)

var (
	earlier = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now     = earlier.Add(time.Hour)

	allEvents = []Event{
		TurnCame, Claimed, ApplyBegun, Reported, AgentsAwaited, Concluded, Withdrawn,
		CancelAsked, ExecutorLost, StateUndeliverable, Unlocked, StateArrivedLate,
	}
)

// jobAfter returns a job that some events have happened to, an hour ago.
func jobAfter(t *testing.T, events ...Event) Job {
	t.Helper()
	j := Job{ID: 1, Status: Pending}
	for _, event := range events {
		_, err := j.Advance(Change{Event: event, Outcome: Succeeded}, earlier)
		require.NoError(t, err)
	}
	return j
}

func TestEachStepOfAJobsLife(t *testing.T) {
	var (
		queued    = []Event{}
		planning  = []Event{Claimed}
		applying  = []Event{Claimed, ApplyBegun}
		joining   = []Event{Claimed, ApplyBegun, AgentsAwaited}
		abandoned = []Event{Claimed, ExecutorLost}
		stateLost = []Event{Claimed, ApplyBegun, ExecutorLost}
	)
	release := func(outcome Status) Effect { return Effect{Stack: ReleaseStack, Outcome: outcome} }

	for name, test := range map[string]struct {
		history []Event
		change  Change
		phase   Phase
		status  Status
		stop    Stop
		effect  Effect
	}{
		"a claim starts a job": {
			history: queued, change: Change{Event: Claimed},
			phase: PhasePlanning, status: Running,
		},
		"a queued job is canceled at once": {
			history: queued, change: Change{Event: CancelAsked, Stop: Kill},
			phase: PhaseEnded, status: Canceled, effect: release(Canceled),
		},
		"a queued job that lacks something fails": {
			history: queued, change: Change{Event: Withdrawn},
			phase: PhaseEnded, status: Failed, effect: release(Failed),
		},
		"the controller can end a queued job": {
			history: queued, change: Change{Event: Concluded, Outcome: Canceled},
			phase: PhaseEnded, status: Canceled, effect: release(Canceled),
		},
		"a plan ends with its report": {
			history: planning, change: Change{Event: Reported, Outcome: Succeeded},
			phase: PhaseEnded, status: Succeeded, effect: release(Succeeded),
		},
		"a running job is only asked to stop": {
			history: planning, change: Change{Event: CancelAsked, Stop: Kill},
			phase: PhasePlanning, status: Running, stop: Kill,
		},
		"a job that is lost before it applies frees its stack, and is told to stop": {
			history: planning, change: Change{Event: ExecutorLost},
			phase: PhaseAbandoned, status: Lost, stop: Interrupt, effect: release(Lost),
		},
		"a job that gives way to another is told to stop": {
			history: planning, change: Change{Event: Concluded, Outcome: Failed},
			phase: PhaseAbandoned, status: Failed, stop: Interrupt, effect: release(Failed),
		},
		"permission to apply can be asked for twice": {
			history: applying, change: Change{Event: ApplyBegun},
			phase: PhaseApplying, status: Running,
		},
		"an apply ends with its report": {
			history: applying, change: Change{Event: Reported, Outcome: Failed},
			phase: PhaseEnded, status: Failed, effect: release(Failed),
		},
		"an apply that is canceled keeps its stack until it reports": {
			history: applying, change: Change{Event: CancelAsked, Stop: Interrupt},
			phase: PhaseApplying, status: Running, stop: Interrupt,
		},
		"an apply that is lost locks its stack, and may go on": {
			history: applying, change: Change{Event: ExecutorLost},
			phase: PhaseStateLost, status: Lost, effect: Effect{Stack: LockStack, Outcome: Lost},
		},
		"a state that cannot be delivered locks the stack": {
			history: applying, change: Change{Event: StateUndeliverable},
			phase: PhaseStateLost, status: Lost, effect: Effect{Stack: LockStack, Outcome: Lost},
		},
		"an apply keeps its stack while it waits for agents": {
			history: applying, change: Change{Event: AgentsAwaited},
			phase: PhaseJoining, status: Running,
		},
		"the last agent ends an apply": {
			history: joining, change: Change{Event: Concluded, Outcome: Succeeded},
			phase: PhaseEnded, status: Succeeded, effect: release(Succeeded),
		},
		"the wait for agents is canceled at once": {
			history: joining, change: Change{Event: CancelAsked, Stop: Interrupt},
			phase: PhaseEnded, status: Canceled, effect: release(Canceled),
		},
		"the report of an abandoned job leaves the stack to the next": {
			history: abandoned, change: Change{Event: Reported, Outcome: Succeeded},
			phase: PhaseEnded, status: Lost, stop: Interrupt, effect: Effect{Outcome: Succeeded},
		},
		"a lost apply stays lost, and its stack gets the real outcome": {
			history: stateLost, change: Change{Event: Reported, Outcome: Succeeded},
			phase: PhaseEnded, status: Lost, effect: release(Succeeded),
		},
		"an unlock fails the stack, and stops the executor if it comes back": {
			history: stateLost, change: Change{Event: Unlocked},
			phase: PhaseStateLost, status: Lost, stop: Interrupt, effect: release(Failed),
		},
		"a late state takes the stack back": {
			history: stateLost, change: Change{Event: StateArrivedLate},
			phase: PhaseStateLost, status: Lost, effect: Effect{Stack: RetakeStack},
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := jobAfter(t, test.history...)
			effect, err := j.Advance(test.change, now)
			require.NoError(t, err)
			assert.Equal(t, test.phase, j.Phase())
			assert.Equal(t, test.status, j.Status)
			assert.Equal(t, test.stop, j.Stop)
			assert.Equal(t, test.effect, effect)
		})
	}
}

func TestAJobRecordsWhenAndWhyItEnded(t *testing.T) {
	j := jobAfter(t, Claimed)
	j.Percent = 40

	_, err := j.Advance(Change{Event: CancelAsked, Reason: "canceled by admin"}, now)
	require.NoError(t, err)
	assert.Empty(t, j.Error, "a job that still runs has no error")
	assert.Zero(t, j.Ended)

	_, err = j.Advance(Change{Event: ExecutorLost, Reason: "it went\nsilent"}, now)
	require.NoError(t, err)
	_, err = j.Advance(Change{Event: Reported, Outcome: Succeeded}, now.Add(time.Hour))
	require.NoError(t, err)
	assert.Equal(t, "it went silent", j.Error)
	assert.Equal(t, earlier, j.Started)
	assert.Equal(t, now, j.Ended)
	assert.Equal(t, 40, j.Percent)

	assert.Equal(t, 100, jobAfter(t, Claimed, Reported).Percent)
}

func TestAJobCannotEndWithoutAFinalStatus(t *testing.T) {
	for _, outcome := range []Status{"", Pending, Running} {
		j := jobAfter(t, Claimed)
		_, err := j.Advance(Change{Event: Reported, Outcome: outcome}, now)
		require.ErrorContains(t, err, "is not how a job ends")
		assert.Equal(t, jobAfter(t, Claimed), j)
	}
}

func TestAWaitingJobCannotBeClaimedBeforeItsTurn(t *testing.T) {
	j := Job{ID: 2, Status: Pending, Waiting: true, Behind: 1}
	assert.False(t, j.Allows(Claimed))

	_, err := j.Advance(Change{Event: TurnCame}, now)

	require.NoError(t, err)
	assert.Equal(t, Job{ID: 2, Status: Pending}, j)
}

func TestNoTwoRowsOfTheLifeCycleOverlap(t *testing.T) {
	for i, step := range lifeCycle {
		first := slices.IndexFunc(lifeCycle, func(other transition) bool {
			return other.from == step.from && other.event == step.event
		})
		assert.Equal(t, i, first, "%s, %s", step.from, step.event)
	}
}

func TestAnyOrderOfEventsKeepsTheRules(t *testing.T) {
	property.Check(t, 500, func(random *rand.Rand) {
		j := Job{ID: 1, Status: Pending, Waiting: property.Bool(random)}
		for range 20 {
			before := j
			change := Change{
				Event:   property.Pick(random, allEvents...),
				Outcome: property.Pick(random, Succeeded, Failed, Canceled),
				Stop:    property.Pick(random, NoStop, Interrupt, Kill),
			}
			effect, err := j.Advance(change, now)
			require.Equal(t, before.Allows(change.Event), err == nil)
			if err != nil {
				require.Equal(t, before, j, "a refused event changes nothing")
				continue
			}

			step, _ := before.transitionOn(change.Event)
			require.Equal(t, step.to, j.Phase())
			require.NotEqual(t, PhaseEnded, before.Phase(), "nothing happens to a job that has ended")
			require.GreaterOrEqual(t, j.Stop, before.Stop, "a stop is never taken back")
			if before.Status.Final() {
				require.Equal(t, before.Status, j.Status, "a final status stays")
				require.Equal(t, before.Applying, j.Applying, "a job that was given up never begins to apply")
			}
			if j.Held && !before.Held {
				require.Equal(t, PhaseQueued, before.Phase(), "a job is handed out only once")
			}
			if effect.Stack == ReleaseStack && j.Held && j.Applying {
				require.Equal(t, Unlocked, change.Event, "only a user frees a stack whose state may be out of date")
			}
		}
	})
}
