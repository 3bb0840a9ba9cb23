package safeguard

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
)

// WorkState is what Croft knows about the work on an instance.
type WorkState int

const (
	// AgentExpected means that the agent is connected, or has not been away for long. It ends
	// the work itself, and says when it has.
	AgentExpected WorkState = iota

	// AgentSilent means that the agent has been away for agent-stop-timeout. That is silence:
	// the work may be going on.
	AgentSilent

	// Unlisted means that the agent is away, and that the cloud's lists lack the instance.
	// That is silence too, since a list can be wrong.
	Unlisted

	// PoweredOff means that the agent is away, and that the cloud shows the instance off.
	PoweredOff

	// NoWork means that no agent ever joined, or that the machine has already been ended.
	NoWork
)

// Silence reports whether the knowledge is only that nothing has been heard.
func (k WorkState) Silence() bool { return k == AgentSilent || k == Unlisted }

// Removal is all that decides whether an instance may go now.
type Removal struct {
	Brakes

	// Asked is set if a user asked for this removal, and Forced if the user would not wait.
	Asked, Forced bool

	Work WorkState

	// Busy is set if the machine, or one that it holds or is held by, was last seen busy.
	Busy        bool
	BusyTimeout time.Duration

	// Waited is how long the controller has run since the removal began.
	Waited time.Duration

	// Peers is nil unless the machine belongs to a pool.
	Peers *Peers

	// Kept are the kept containers inside the instance that no user has given up.
	Kept []instance.ID
}

// Peers are the other machines of a pool, as far as silence concerns them.
type Peers struct {
	// Silent counts those whose agents are down, with the machine itself. More than Limit
	// point to a fault in the network or in the cloud's list.
	Silent, Limit int

	// HealAfter is how long such a fault gets to pass.
	HealAfter time.Duration

	// Ended counts those that silence has ended in the present round, which lasts for RoundLeft.
	Ended     int
	RoundLeft time.Duration
}

// Action is what becomes of an instance.
type Action int

const (
	// Wait leaves the machine and its instance as they are.
	Wait Action = iota

	// Keep ends the machine, and lists its instance as kept.
	Keep

	// Destroy ends the machine, and lets its instance be destroyed.
	Destroy
)

// Verdict is the answer to a Removal.
type Verdict struct {
	Action Action

	// Reason tells a user why the instance waits or is kept.
	Reason string

	// Left is how long it waits, if time alone ends the wait.
	Left time.Duration
}

// JudgeRemoval is the one rule for destroying. Evidence ends a machine at once. Silence ends
// one that was last seen busy only after its busy-timeout, and ends only a few of a pool's
// machines at a time.
func JudgeRemoval(r Removal) Verdict {
	if reason, held := r.Hold(r.Asked); held {
		return Verdict{Action: Wait, Reason: reason}
	}
	if !r.Forced {
		if verdict, doubtful := r.doubt(); doubtful {
			return verdict
		}
	}
	if len(r.Kept) > 0 {
		return Verdict{Action: Keep, Reason: "it holds the kept container " + text.Join(r.Kept)}
	}
	return Verdict{Action: Destroy}
}

// doubt reports whether work may be going on that the removal must wait for.
func (r Removal) doubt() (Verdict, bool) {
	switch {
	case r.Work == AgentExpected:
		return Verdict{Action: Wait}, true
	case !r.Work.Silence():
		return Verdict{}, false
	case r.Busy && r.Waited < r.BusyTimeout:
		return Verdict{
			Action: Wait,
			Reason: "it was last seen busy, and stays until it is idle or off, or busy-timeout has passed",
			Left:   r.BusyTimeout - r.Waited,
		}, true
	case r.Asked || r.Peers == nil:
		return Verdict{}, false
	case r.Work == Unlisted && r.Peers.Silent > r.Peers.Limit && r.Waited < r.Peers.HealAfter:
		return Verdict{
			Action: Wait,
			Reason: "many of its pool are silent at once, so the cloud's list may be wrong; it stays for heal-after",
			Left:   r.Peers.HealAfter - r.Waited,
		}, true
	case r.Peers.Ended >= r.Peers.Limit:
		return Verdict{
			Action: Wait,
			Reason: fmt.Sprintf("it waits its turn, since its pool ends only %d silent machines in each agent-stop-timeout", r.Peers.Limit),
			Left:   r.Peers.RoundLeft,
		}, true
	}
	return Verdict{}, false
}
