package safeguard_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/safeguard"
)

func TestJudgeRemoval(t *testing.T) {
	paused := safeguard.Brakes{Paused: true}
	restored := safeguard.Brakes{Paused: true, Restored: true}
	kept := []instance.ID{"c-1"}
	lone := &safeguard.Peers{Silent: 1, Limit: 1, HealAfter: 5 * time.Minute}
	many := &safeguard.Peers{Silent: 3, Limit: 2, HealAfter: 5 * time.Minute}
	turnTaken := &safeguard.Peers{Silent: 2, Limit: 2, Ended: 2, RoundLeft: time.Second}

	for name, c := range map[string]struct {
		removal safeguard.Removal
		action  safeguard.Action
		left    time.Duration
	}{
		"no work": {
			removal: safeguard.Removal{Work: safeguard.NoWork},
			action:  safeguard.Destroy,
		},
		"an agent that is expected": {
			removal: safeguard.Removal{Work: safeguard.AgentExpected, Asked: true},
			action:  safeguard.Wait,
		},
		"force waits for no agent": {
			removal: safeguard.Removal{Work: safeguard.AgentExpected, Asked: true, Forced: true, Busy: true, BusyTimeout: time.Hour},
			action:  safeguard.Destroy,
		},
		"off, though last seen busy": {
			removal: safeguard.Removal{Work: safeguard.PoweredOff, Busy: true, BusyTimeout: time.Hour, Peers: turnTaken},
			action:  safeguard.Destroy,
		},
		"silent and idle": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Peers: many},
			action:  safeguard.Destroy,
		},
		"silent and busy": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Busy: true, BusyTimeout: time.Hour, Waited: time.Minute},
			action:  safeguard.Wait,
			left:    59 * time.Minute,
		},
		"silent, busy and asked for": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Asked: true, Busy: true, BusyTimeout: time.Hour},
			action:  safeguard.Wait,
			left:    time.Hour,
		},
		"silent at busy-timeout": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Busy: true, BusyTimeout: time.Hour, Waited: time.Hour},
			action:  safeguard.Destroy,
		},
		"unlisted and busy": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Busy: true, BusyTimeout: time.Hour, Peers: lone},
			action:  safeguard.Wait,
			left:    time.Hour,
		},
		"unlisted alone": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Peers: lone},
			action:  safeguard.Destroy,
		},
		"unlisted with many": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Peers: many, Waited: time.Minute},
			action:  safeguard.Wait,
			left:    4 * time.Minute,
		},
		"unlisted with many, for long": {
			removal: safeguard.Removal{Work: safeguard.Unlisted, Peers: many, Waited: 5 * time.Minute},
			action:  safeguard.Destroy,
		},
		"others have had the turn": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Peers: turnTaken},
			action:  safeguard.Wait,
			left:    time.Second,
		},
		"a user waits for no turn": {
			removal: safeguard.Removal{Work: safeguard.AgentSilent, Asked: true, Peers: turnTaken},
			action:  safeguard.Destroy,
		},
		"a pause holds a pool": {
			removal: safeguard.Removal{Brakes: paused, Work: safeguard.NoWork},
			action:  safeguard.Wait,
		},
		"a pause does not hold a user": {
			removal: safeguard.Removal{Brakes: paused, Work: safeguard.NoWork, Asked: true},
			action:  safeguard.Destroy,
		},
		"a restore holds even force": {
			removal: safeguard.Removal{Brakes: restored, Work: safeguard.NoWork, Asked: true, Forced: true},
			action:  safeguard.Wait,
		},
		"a kept container keeps it": {
			removal: safeguard.Removal{Work: safeguard.NoWork, Kept: kept},
			action:  safeguard.Keep,
		},
		"force gives up no container": {
			removal: safeguard.Removal{Work: safeguard.NoWork, Asked: true, Forced: true, Kept: kept},
			action:  safeguard.Keep,
		},
		"a kept container ends no wait": {
			removal: safeguard.Removal{Work: safeguard.AgentExpected, Kept: kept},
			action:  safeguard.Wait,
		},
	} {
		if got := safeguard.JudgeRemoval(c.removal); got.Action != c.action || got.Left != c.left {
			t.Errorf("%s: the verdict is %+v, and not action %d with %v left", name, got, c.action, c.left)
		}
	}
}

func randomRemoval(random *rand.Rand) safeguard.Removal {
	flip := func() bool { return random.IntN(2) == 0 }
	rarely := func() bool { return random.IntN(4) == 0 }
	minutes := func() time.Duration { return time.Duration(random.IntN(4)) * time.Minute }
	r := safeguard.Removal{
		Brakes:      safeguard.Brakes{Paused: flip(), Restored: rarely()},
		Asked:       flip(),
		Work:        safeguard.WorkState(random.IntN(int(safeguard.NoWork) + 1)),
		Busy:        flip(),
		BusyTimeout: minutes(),
		Waited:      minutes(),
	}
	r.Forced = r.Asked && flip()
	if flip() {
		r.Peers = &safeguard.Peers{Silent: random.IntN(4), Limit: 1 + random.IntN(2), HealAfter: minutes(), Ended: random.IntN(3), RoundLeft: time.Second}
	}
	if rarely() {
		r.Kept = []instance.ID{"c-1"}
	}
	return r
}

func TestNoWorkLostOnDoubtWhateverTheFacts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		r := randomRemoval(random)
		verdict := safeguard.JudgeRemoval(r)
		if verdict.Action != safeguard.Destroy {
			if verdict.Reason == "" && r.Work != safeguard.AgentExpected {
				t.Fatalf("%+v is spared without a reason", r)
			}
			continue
		}
		silent := r.Work.Silence() && !r.Forced
		switch {
		case r.Restored || (r.Paused && !r.Asked):
			t.Fatalf("%+v is destroyed under the brakes", r)
		case len(r.Kept) > 0:
			t.Fatalf("%+v is destroyed with a kept container", r)
		case silent && r.Busy && r.Waited < r.BusyTimeout:
			t.Fatalf("%+v is destroyed before busy-timeout", r)
		case silent && !r.Asked && r.Peers != nil && r.Peers.Ended >= r.Peers.Limit:
			t.Fatalf("%+v is destroyed out of turn", r)
		}
	}
}

func TestEveryWaitEndsOnSilenceOnceTimeHasPassed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		r := randomRemoval(random)
		r.Brakes = safeguard.Brakes{}
		r.Waited = time.Hour
		if r.Peers != nil {
			r.Peers.Ended = 0
		}
		if r.Work != safeguard.AgentExpected && safeguard.JudgeRemoval(r).Action == safeguard.Wait {
			t.Fatalf("%+v waits for ever", r)
		}
	}
}
