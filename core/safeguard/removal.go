package safeguard

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
)

// WorkState is what Croft knows about the work on an instance.
//
// The rule tells evidence from silence. Evidence shows that no work is going on. Silence is only
// the lack of word: a lost connection, or an id that a list lacks.
type WorkState int

const (
	// AgentExpected means that the agent is connected, or has not been away for long. The agent
	// ends the work itself, and says when it has.
	AgentExpected WorkState = iota

	// AgentSilent means that the agent has been away for agent-stop-timeout. That is silence:
	// the work may be going on.
	AgentSilent

	// Unlisted means that the agent is away, and that the cloud's lists lack the instance.
	// That is silence too, since a list can be wrong.
	Unlisted

	// PoweredOff means that the agent is away, and that the cloud shows the instance off.
	// That is evidence.
	PoweredOff

	// NoWork means that no agent ever joined, or that the machine has already been ended.
	NoWork
)

// Silence reports whether all that is known is that nothing has been heard.
func (w WorkState) Silence() bool {
	return w == AgentSilent || w == Unlisted
}

// Removal has all the facts that decide whether an instance may go now.
type Removal struct {
	Brakes

	// Asked is set if a user asked for this removal.
	Asked bool

	// Forced is set if the user would not wait for the work to end.
	Forced bool

	Work WorkState

	// Busy is set if the machine was last seen busy, or its host was, or one of its containers.
	Busy bool

	// RunnerMayWork is set if the machine's forge could have given its runner a job that nobody has heard of.
	RunnerMayWork bool

	// BusyTimeout is the longest that a removal waits for a busy machine.
	BusyTimeout time.Duration

	// Waited is how long the controller has run since the removal began.
	Waited time.Duration

	// Siblings is nil unless the machine belongs to a pool.
	Siblings *Siblings

	// Kept lists the kept containers inside the instance that no user has given up. They would be
	// destroyed with it.
	Kept []instance.ID
}

// Siblings describes the silence among the machines of one pool. When many are silent at once, the
// fault is more likely in the network or in the cloud's list than in the machines.
type Siblings struct {
	// Silent counts the pool's machines whose agents are down, with the machine that is judged.
	Silent int

	// Limit is how many machines can be silent, each for a reason of its own. It is also how many
	// may be ended on silence in one round.
	Limit int

	// HealAfter is how long a wrong list of the cloud is given to right itself.
	HealAfter time.Duration

	// Ended counts the machines that have been ended on silence in the present round. A round
	// lasts for agent-stop-timeout, and RoundLeft is what remains of it.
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

	// Reason tells a user why the instance waits or is kept. It is empty in a wait for the agent.
	Reason string

	// Left is how much longer the removal waits, if time alone ends the wait.
	Left time.Duration
}

// JudgeRemoval is the one rule for destroying. Evidence ends a machine at once. Silence ends
// a machine that was last seen busy only after its busy-timeout, and ends only a few of a pool's
// machines at a time.
func JudgeRemoval(removal Removal) Verdict {
	if reason, held := removal.Hold(removal.Asked); held {
		return Verdict{Action: Wait, Reason: reason}
	}
	if verdict, mustWait := removal.judgeWork(); mustWait {
		return verdict
	}
	if len(removal.Kept) > 0 {
		return Verdict{Action: Keep, Reason: "it holds the kept container " + text.Join(removal.Kept)}
	}
	return Verdict{Action: Destroy}
}

// judgeWork reports whether the removal must wait because work may be going on.
func (r Removal) judgeWork() (verdict Verdict, mustWait bool) {
	if r.Forced {
		return Verdict{}, false
	}
	if r.Work == AgentExpected {
		return Verdict{Action: Wait}, true
	}
	if !r.Work.Silence() {
		return Verdict{}, false
	}

	if r.Busy && r.Waited < r.BusyTimeout {
		return Verdict{
			Action: Wait,
			Reason: "it was last seen busy, and stays until it is idle or off, or busy-timeout has passed",
			Left:   r.BusyTimeout - r.Waited,
		}, true
	}

	if r.RunnerMayWork && r.Waited < r.BusyTimeout {
		return Verdict{
			Action: Wait,
			Reason: "its runner may have a job, so it stays until its forge says otherwise, or busy-timeout has passed",
			Left:   r.BusyTimeout - r.Waited,
		}, true
	}

	// Only the removals that a pool begins by itself are rationed.
	if r.Asked || r.Siblings == nil {
		return Verdict{}, false
	}
	return r.judgeSiblings()
}

// judgeSiblings reports whether the removal of a silent machine must wait because others of its pool
// are silent too.
func (r Removal) judgeSiblings() (verdict Verdict, mustWait bool) {
	siblings := r.Siblings

	listIsSuspect := r.Work == Unlisted && siblings.Silent > siblings.Limit
	if listIsSuspect && r.Waited < siblings.HealAfter {
		return Verdict{
			Action: Wait,
			Reason: "many of its pool are silent at once, so the cloud's list may be wrong; it stays for heal-after",
			Left:   siblings.HealAfter - r.Waited,
		}, true
	}

	if siblings.Ended >= siblings.Limit {
		const format = "it waits its turn, since its pool ends only %d silent machines in each agent-stop-timeout"
		return Verdict{
			Action: Wait,
			Reason: fmt.Sprintf(format, siblings.Limit),
			Left:   siblings.RoundLeft,
		}, true
	}
	return Verdict{}, false
}
