package safeguard_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/testing/property"
)

// A removalCase is a removal, and the verdict that it must get. Says is a part of the reason.
type removalCase struct {
	removal safeguard.Removal
	action  safeguard.Action
	left    time.Duration
	says    string
}

func checkRemovals(t *testing.T, cases map[string]removalCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			verdict := safeguard.JudgeRemoval(test.removal)
			assert.Equal(t, test.action, verdict.Action)
			assert.Equal(t, test.left, verdict.Left)
			if test.says == "" {
				assert.Empty(t, verdict.Reason)
			}
			assert.Contains(t, verdict.Reason, test.says)
		})
	}
}

// busy returns the removal of a machine that was last seen busy, with a busy-timeout of an hour.
func busy(work safeguard.WorkState, waited time.Duration) safeguard.Removal {
	return safeguard.Removal{Work: work, Busy: true, BusyTimeout: time.Hour, Waited: waited}
}

func asked(removal safeguard.Removal) safeguard.Removal {
	removal.Asked = true
	return removal
}

func forced(removal safeguard.Removal) safeguard.Removal {
	removal.Asked = true
	removal.Forced = true
	return removal
}

func TestOnlyEvidenceForceOrBusyTimeoutEndsABusyMachine(t *testing.T) {
	const wasBusy = "it was last seen busy"
	checkRemovals(t, map[string]removalCase{
		"no work":             {removal: busy(safeguard.NoWork, 0), action: safeguard.Destroy},
		"off":                 {removal: busy(safeguard.PoweredOff, 0), action: safeguard.Destroy},
		"expected":            {removal: asked(busy(safeguard.AgentExpected, 2*time.Hour)), action: safeguard.Wait},
		"expected and forced": {removal: forced(busy(safeguard.AgentExpected, 0)), action: safeguard.Destroy},
		"silent and forced":   {removal: forced(busy(safeguard.AgentSilent, 0)), action: safeguard.Destroy},
		"at busy-timeout":     {removal: busy(safeguard.AgentSilent, time.Hour), action: safeguard.Destroy},
		"silent": {
			removal: busy(safeguard.AgentSilent, time.Hour-1),
			action:  safeguard.Wait, left: 1, says: wasBusy,
		},
		"silent and asked for": {
			removal: asked(busy(safeguard.AgentSilent, time.Minute)),
			action:  safeguard.Wait, left: 59 * time.Minute, says: wasBusy,
		},
		"unlisted": {
			removal: busy(safeguard.Unlisted, 0),
			action:  safeguard.Wait, left: time.Hour, says: wasBusy,
		},
		"silent, with a runner that may have a job": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, RunnerMayWork: true, BusyTimeout: time.Hour},
			action:  safeguard.Wait, left: time.Hour, says: "its runner may have a job",
		},
		"the same at busy-timeout": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, RunnerMayWork: true, BusyTimeout: time.Hour, Waited: time.Hour},
			action:  safeguard.Destroy,
		},
		"silent and idle": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, BusyTimeout: time.Hour},
			action:  safeguard.Destroy,
		},
	})
}

func TestSilenceEndsOnlyAFewMachinesOfAPoolAtOnce(t *testing.T) {
	few := &safeguard.Siblings{Silent: 2, Limit: 2, HealAfter: 5 * time.Minute, Ended: 1}
	many := &safeguard.Siblings{Silent: 3, Limit: 2, HealAfter: 5 * time.Minute}
	roundIsFull := &safeguard.Siblings{Silent: 2, Limit: 2, Ended: 2, RoundLeft: time.Second}

	checkRemovals(t, map[string]removalCase{
		"silent with many": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Siblings: many},
			action:  safeguard.Destroy,
		},
		"unlisted with few": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Siblings: few},
			action:  safeguard.Destroy,
		},
		"unlisted with many": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Siblings: many, Waited: time.Minute},
			action:  safeguard.Wait, left: 4 * time.Minute, says: "the cloud's list may be wrong",
		},
		"unlisted with many, for heal-after": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Siblings: many, Waited: 5 * time.Minute},
			action:  safeguard.Destroy,
		},
		"others have had the turn": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Siblings: roundIsFull},
			action:  safeguard.Wait, left: time.Second, says: "ends only 2 silent machines",
		},
		"a user waits for no turn": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Asked: true, Siblings: roundIsFull},
			action:  safeguard.Destroy,
		},
		"evidence waits for no turn": {
			removal: safeguard.Removal{Work: safeguard.PoweredOff, Siblings: roundIsFull},
			action:  safeguard.Destroy,
		},
	})
}

func TestTheBrakesHoldRemovals(t *testing.T) {
	paused := safeguard.Removal{Brakes: safeguard.Brakes{Paused: true}, Work: safeguard.NoWork}
	restored := safeguard.Removal{Brakes: safeguard.Brakes{Restored: true}, Work: safeguard.NoWork}

	checkRemovals(t, map[string]removalCase{
		"a pause holds a pool":         {removal: paused, action: safeguard.Wait, says: "the model is paused"},
		"a pause does not hold a user": {removal: asked(paused), action: safeguard.Destroy},
		"a restore holds even force":   {removal: forced(restored), action: safeguard.Wait, says: "restored from a backup"},
	})
}

func TestAKeptContainerKeepsItsHostsInstance(t *testing.T) {
	kept := []instance.ID{"c-1"}
	ended := safeguard.Removal{Work: safeguard.NoWork, Kept: kept}

	checkRemovals(t, map[string]removalCase{
		"unforced": {removal: ended, action: safeguard.Keep, says: "it holds the kept container c-1"},
		"forced":   {removal: forced(ended), action: safeguard.Keep, says: "c-1"},
		"the agent is still awaited": {
			removal: safeguard.Removal{Work: safeguard.AgentExpected, Kept: kept},
			action:  safeguard.Wait,
		},
	})
}

func randomRemoval(random *rand.Rand) safeguard.Removal {
	rarely := func() bool { return random.IntN(4) == 0 }
	minutes := func() time.Duration { return time.Duration(random.IntN(4)) * time.Minute }

	removal := safeguard.Removal{
		Brakes:      safeguard.Brakes{Paused: property.Bool(random), Restored: rarely()},
		Asked:       property.Bool(random),
		Work:        safeguard.WorkState(random.IntN(int(safeguard.NoWork) + 1)),
		Busy:        property.Bool(random),
		BusyTimeout: minutes(),
		Waited:      minutes(),
	}
	removal.Forced = removal.Asked && property.Bool(random)
	if property.Bool(random) {
		removal.Siblings = &safeguard.Siblings{
			Silent:    random.IntN(4),
			Limit:     1 + random.IntN(2),
			HealAfter: minutes(),
			Ended:     random.IntN(3),
			RoundLeft: time.Second,
		}
	}
	if rarely() {
		removal.Kept = []instance.ID{"c-1"}
	}
	return removal
}

func TestNoWorkLostOnDoubtWhateverTheFacts(t *testing.T) {
	property.Check(t, 20_000, func(random *rand.Rand) {
		r := randomRemoval(random)
		verdict := safeguard.JudgeRemoval(r)
		if verdict.Action != safeguard.Destroy {
			explained := verdict.Reason != "" || r.Work == safeguard.AgentExpected
			require.True(t, explained, "%+v is spared without a reason", r)
			return
		}

		held := r.Restored || (r.Paused && !r.Asked)
		require.False(t, held, "%+v is destroyed under the brakes", r)
		require.Empty(t, r.Kept, "%+v is destroyed with a kept container", r)

		if r.Work.Silence() && !r.Forced {
			require.False(t, r.Busy && r.Waited < r.BusyTimeout, "%+v is destroyed before busy-timeout", r)
			outOfTurn := !r.Asked && r.Siblings != nil && r.Siblings.Ended >= r.Siblings.Limit
			require.False(t, outOfTurn, "%+v is destroyed out of turn", r)
		}
	})
}

func TestEveryWaitOnSilenceEndsOnceTimeHasPassed(t *testing.T) {
	property.Check(t, 20_000, func(random *rand.Rand) {
		r := randomRemoval(random)
		if r.Work == safeguard.AgentExpected {
			return
		}
		r.Brakes = safeguard.Brakes{}
		r.Waited = time.Hour
		if r.Siblings != nil {
			r.Siblings.Ended = 0
		}
		require.NotEqual(t, safeguard.Wait, safeguard.JudgeRemoval(r).Action, "%+v waits for ever", r)
	})
}
