package state

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
)

// This file gathers the facts for safeguard.JudgeRemoval, and carries out its verdict. A machine
// that has an instance becomes dead only here, or by the word of its own agent.

// agentAbsence says whether a dying machine's agent has been away for agent-stop-timeout.
type agentAbsence bool

const (
	agentNotOverdue agentAbsence = false
	agentOverdue    agentAbsence = true
)

// workStateOf says what the row tells about the work on a machine.
func workStateOf(m *machineRow, absence agentAbsence) safeguard.WorkState {
	switch {
	case !m.Agent.Joined || m.Life == machine.Dead || m.Removal.Replace:
		return safeguard.NoWork
	case m.Off():
		return safeguard.PoweredOff
	case m.Instance.Status == instance.Missing:
		return safeguard.Unlisted
	case absence == agentOverdue:
		return safeguard.AgentSilent
	default:
		return safeguard.AgentExpected
	}
}

// reviewRemoval marks a machine that is dying or written off as dead, if it may go without word
// from its agent. Otherwise it saves the machine, with the time of the next review.
func (t *modelTx) reviewRemoval(m *machineRow, workState safeguard.WorkState) error {
	forced := m.Removal.Force
	if workState == safeguard.AgentExpected && !forced {
		// The agent will say when it has stopped, so there is nothing to judge.
		return t.saveMachine(m)
	}

	facts := safeguard.Removal{
		Brakes: t.brakes(),
		Asked:  !m.Removal.Unasked,
		Forced: forced,
		Work:   workState,
		Waited: t.removalWaited(m),
	}
	if workState.Silence() && !forced {
		if err := t.addFactsOfSilence(m, &facts); err != nil {
			return err
		}
	}

	verdict := safeguard.JudgeRemoval(facts)
	if verdict.Action == safeguard.Wait {
		t.postponeRemoval(m, verdict)
		return t.saveMachine(m)
	}
	if facts.Siblings != nil {
		if err := t.countSilentEnd(m.Pool); err != nil {
			return err
		}
	}
	return t.markDead(m)
}

// removalWaited returns how long the controller has run since a machine's removal began.
func (t *modelTx) removalWaited(m *machineRow) time.Duration {
	return m.Removal.Waited(t.st.awakeSince(), t.Now())
}

// postponeRemoval notes why a removal waits, and when it is judged again. Each review stores the
// time that has been waited, so that a restart of the controller loses at most one round of it.
func (t *modelTx) postponeRemoval(m *machineRow, verdict safeguard.Verdict) {
	waited := t.removalWaited(m)
	if t.Restored {
		// The agent may be talking to the original controller, so its silence does not count.
		waited = 0
	}

	delay := t.reviewInterval()
	if verdict.Left > 0 {
		delay = min(delay, verdict.Left)
	}

	// The extra millisecond is because a stored time is rounded down.
	next := t.Now().Add(delay + time.Millisecond)
	m.Removal.Review = &inventory.Review{Waited: waited, At: t.Now(), Next: next, Reason: verdict.Reason}
}

// addFactsOfSilence adds what was last heard of a silent machine, of the machines that would go
// with it, and of its pool.
func (t *modelTx) addFactsOfSilence(m *machineRow, facts *safeguard.Removal) error {
	containers, err := t.containersOf(m.ID)
	if err != nil {
		return err
	}
	host, err := t.hostOf(m)
	if err != nil {
		return err
	}
	goingTogether := append([]*machineRow{m}, containers...)
	goesWithHost := host != nil && host.Life != machine.Alive
	if goesWithHost {
		goingTogether = append(goingTogether, host)
	}

	for _, member := range goingTogether {
		// A dead machine that is still marked busy was ended by silence, and has had its time. A claim
		// has had its time too.
		if (!member.HasJob() && !member.RunnerMayWork()) || member.Life == machine.Dead || m.WasClaimed() {
			continue
		}
		policy, err := t.runPolicyOf(member)
		if err != nil {
			return err
		}
		facts.Busy = facts.Busy || member.Busy
		facts.RunnerMayWork = facts.RunnerMayWork || member.RunnerMayWork()
		facts.BusyTimeout = max(facts.BusyTimeout, policy.BusyTimeout)
	}

	// The limit on ending many silent machines at once is only for those that a pool chose itself.
	if facts.Asked || goesWithHost || m.WasClaimed() {
		return nil
	}
	facts.Siblings, err = t.silentSiblingsOf(m)
	return err
}

// markDead saves a machine as dead, after which its provisioner destroys its instance. An enlisted
// machine has no provisioner, and so is removed at once.
func (t *modelTx) markDead(m *machineRow) error {
	m.Life = machine.Dead
	switch {
	case !m.Enlisted:
		return t.saveAgentChange(m)
	case !m.Agent.Joined:
		return t.removeKeepingInstance(m, "its agent never joined, and may be installed; "+enlist.UninstallByHand)
	case t.keepsInstanceOf(m):
		return t.removeKeepingInstance(m, "its agent was left installed; "+enlist.UninstallByHand)
	case m.Agent.Status != machine.AgentStopped:
		return t.removeKeepingInstance(m, "its agent did not uninstall itself; "+enlist.UninstallByHand)
	default:
		return t.removeWithoutInstance(m, fmt.Sprintf("its agent has uninstalled itself from %s", m.Instance.ID))
	}
}

// outstaysClaim reports whether the agent of a machine whose claim has ended has had all the time that a drain can
// take. Its user may be root there, and must not keep the machine by having the agent say nothing.
func (t *modelTx) outstaysClaim(m *machineRow) (bool, error) {
	if !m.WasClaimed() {
		return false, nil
	}
	policy, err := t.runPolicyOf(m)
	if err != nil {
		return false, err
	}

	// First its containers and then the machine each end their run, and then run their teardown.
	const drainSteps = 4
	return t.removalWaited(m) > drainSteps*policy.DrainTimeout+t.Config.AgentStopTimeout, nil
}
