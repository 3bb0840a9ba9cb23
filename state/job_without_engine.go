package state

import (
	"fmt"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// Two sorts of job have nothing for an engine to do. The controller plays the executor's part in those.

func (t *stackTx) isDestroyOfEmptyState(j *jobRow) (bool, error) {
	if j.Kind != job.Destroy {
		return false, nil
	}
	current, err := t.currentState()
	if err != nil {
		return false, err
	}
	return len(current.Resources) == 0 && len(current.Outputs) == 0, nil
}

// destroyEmptyState is the whole of a destroy that has nothing to destroy. So such a job ends even if
// no executor could run the template.
func (t *stackTx) destroyEmptyState(j *jobRow) error {
	if err := t.removeMachinesOfEmptyState(j); err != nil {
		return err
	}
	if err := t.beginWithoutEngine(j, "the state is empty, so there is nothing to destroy"); err != nil {
		return err
	}
	if err := t.endDestroy(j); err != nil {
		return err
	}
	return t.saveStack()
}

// applyEmptyPlan records that a plan without changes is applied. Even such a plan has an engine write
// a state, which nobody has approved, so no engine gets it.
func (t *stackTx) applyEmptyPlan(j *jobRow, settings stack.Settings) error {
	if err := t.takeOverStack(j, settings); err != nil {
		return err
	}
	if err := t.beginWithoutEngine(j, "the plan has no changes, so it needs no approval, and the state stays as it is"); err != nil {
		return err
	}
	if err := t.advanceOwnJob(j, job.Change{Event: job.Reported, Outcome: job.Succeeded}); err != nil {
		return err
	}
	return t.saveStack()
}

func (t *stackTx) beginWithoutEngine(j *jobRow, reason string) error {
	if err := t.logToJob(j, job.Info, reason); err != nil {
		return err
	}
	if err := t.advanceOwnJob(j, job.Change{Event: job.Claimed}); err != nil {
		return err
	}
	return t.advanceOwnJob(j, job.Change{Event: job.ApplyBegun})
}

// removeMachinesOfEmptyState removes the stack's machines, except those that a lost job may have made.
// Such a machine's agent runs, and that job may yet deliver the state that has it.
func (t *stackTx) removeMachinesOfEmptyState(j *jobRow) error {
	running, err := store.Values[string](t, `SELECT key FROM declared JOIN machines ON model = $2 AND id = machine
		WHERE declared.stack = $1 AND agent_status = $3
		AND EXISTS (SELECT 1 FROM jobs WHERE jobs.stack = $1 AND held AND applying)`,
		t.id, t.modelUUID, machine.AgentStarted)
	if err != nil {
		return err
	}
	if err := t.removeDeclaredExcept(running); err != nil {
		return err
	}
	if len(running) == 0 {
		return nil
	}
	return t.logToJob(j, job.Warning,
		fmt.Sprintf("machine %s stays: a job that is lost made it, and its agent still runs", text.Join(running)))
}
