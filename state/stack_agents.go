package state

import (
	"fmt"
	"strings"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// An apply has not succeeded until the agent of each machine that it declares has started. So such
// a job ends in the transaction that records the last of those agents.

// agentProgress says how far the agents of a stack's machines have come.
type agentProgress struct {
	// awaited names the machines whose agents may still start.
	awaited []string

	// faults says what has gone wrong with other machines.
	faults []string
}

func (t *stackTx) agentProgressOf(j *jobRow) (agentProgress, error) {
	var progress agentProgress
	var failedAgents []string
	var lastAgentMessage string

	err := t.eachDeclaration(func(d declaration, m *machineRow) error {
		if m == nil {
			return nil
		}
		name := fmt.Sprintf("%s (%s)", d.key, d.machineID)
		switch {
		case m.Instance.Status != instance.Running:
			// A job that has targets need not have made every instance.
			if j.Options.Whole() {
				progress.faults = append(progress.faults, fmt.Sprintf("machine %s: %s", name, m.Instance.Message))
			}
		case m.Agent.Status == machine.AgentPending:
			progress.awaited = append(progress.awaited, name)
		case m.Agent.Status == machine.AgentFailed:
			failedAgents = append(failedAgents, name)
			lastAgentMessage = m.Agent.Message
		}
		return nil
	})
	if err != nil {
		return agentProgress{}, err
	}

	// Agents mostly fail for the same reason, so they share one message.
	if len(failedAgents) > 0 {
		progress.faults = append(progress.faults, fmt.Sprintf("machine %s: %s", text.Join(failedAgents), lastAgentMessage))
	}
	return progress, nil
}

// ending returns the change with which an event ends an apply that awaits no more agents.
func (p agentProgress) ending(event job.Event) job.Change {
	if len(p.faults) > 0 {
		return job.Change{Event: event, Outcome: job.Failed, Reason: strings.Join(p.faults, "; ")}
	}
	return job.Change{Event: event, Outcome: job.Succeeded}
}

// endApplyOrAwaitAgents takes in that an apply's engine has succeeded.
func (t *stackTx) endApplyOrAwaitAgents(j *jobRow) error {
	progress, err := t.agentProgressOf(j)
	if err != nil {
		return err
	}
	if len(progress.awaited) == 0 {
		return t.advanceOwnJob(j, progress.ending(job.Reported))
	}
	if err := t.logToJob(j, job.Info, "waiting for the agent of machine "+text.Join(progress.awaited)); err != nil {
		return err
	}
	return t.advanceOwnJob(j, job.Change{Event: job.AgentsAwaited})
}

// saveAgentChange saves a machine whose agent's status has changed. If that was the last agent that
// an apply waited for, it ends the apply.
func (t *modelTx) saveAgentChange(m *machineRow) error {
	if err := t.saveMachine(m); err != nil {
		return err
	}
	if m.Stack == "" {
		return nil
	}

	// This query spares all but the last agent the reading of the whole stack.
	othersPending, err := store.Value[bool](t,
		`SELECT TRUE FROM machines WHERE model = $1 AND owner = $2 AND instance_status = $3 AND agent_status = $4 LIMIT 1`,
		t.UUID, m.Owner(), instance.Running, machine.AgentPending)
	if err != nil || othersPending {
		return err
	}
	s, err := t.requireStack(m.Stack)
	if err != nil {
		return err
	}
	return s.endApplyThatAwaitsAgents()
}

func (t *stackTx) endApplyThatAwaitsAgents() error {
	if t.Job == 0 {
		return nil
	}
	j, err := t.requireJob(t.Job)
	if err != nil {
		return err
	}
	if j.Phase() != job.PhaseJoining {
		return nil
	}

	progress, err := t.agentProgressOf(j)
	if err != nil {
		return err
	}
	if len(progress.awaited) > 0 {
		return nil
	}
	if err := t.advanceOwnJob(j, progress.ending(job.Concluded)); err != nil {
		return err
	}
	return t.saveStack()
}
