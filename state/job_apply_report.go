package state

import (
	"fmt"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// This file takes the reports of a job that was allowed to apply. Such a job may have been lost
// meanwhile, and its stack may have been unlocked, or have run other jobs. Its state is stored in
// every case, since it may be the only record of what the job has created.

// recordApplyReport stores a report's journal entries, its state, and its result. Written is the
// parsed state, or nil. The caller saves the job and the stack.
func (t *stackTx) recordApplyReport(j *jobRow, report job.Report, written *stack.State) error {
	if err := t.addToJournal(j, report.Journal); err != nil {
		return err
	}
	if written != nil {
		if err := t.saveStateOfJob(j, *written); err != nil {
			return err
		}
	}

	// The journal of a running job is not shown, so it need not be compared with each of its states.
	if report.Result == nil && j.Phase() == job.PhaseApplying {
		return nil
	}
	current, err := t.currentState()
	if err != nil {
		return err
	}
	if err := t.dropRecordedFromJournal(current); err != nil {
		return err
	}
	if report.Result == nil {
		return nil
	}
	return t.recordApplyResult(j, *report.Result, current)
}

// saveStateOfJob stores a state that a job has written. That becomes the current state unless another
// job has written since, or may have. Then it is a side version.
func (t *stackTx) saveStateOfJob(j *jobRow, written stack.State) error {
	previous, err := versionColumns.First(t, `FROM states WHERE stack = $1 AND job = $2 ORDER BY number DESC LIMIT 1`, t.id, j.ID)
	if err != nil {
		return err
	}
	if previous != nil && written.Serial < previous.Serial {
		return nil // A report that the executor gave up on can arrive after the next one.
	}

	heldThroughout := t.Job == j.ID
	stackHasNotMovedOn := t.State.Number == j.stateVersion
	// An engine that holds the lock has read the state, and may be changing the resources.
	if !heldThroughout && stackHasNotMovedOn && !t.Lock.Held() {
		if err := t.retakeForLateState(j); err != nil {
			return err
		}
	}
	version := stack.Version{Job: j.ID, Side: t.Job != j.ID}

	// A job's states share one version, for as long as no plan can have been made from that version.
	if previous != nil && previous.Side == version.Side && (version.Side || heldThroughout) {
		version.Number = previous.Number
	}
	number, err := t.saveState(written, version)
	if err != nil {
		return err
	}
	if !version.Side {
		j.stateVersion = number
		return nil
	}

	// The resources of a side version exist, and the current state may lack them.
	entries := make([]job.JournalEntry, len(written.Resources))
	for i, resource := range written.Resources {
		entries[i].Resource = resource.Resource
	}
	return t.addToJournal(j, entries)
}

// retakeForLateState gives the stack back to a lost job whose state has come after an unlock, unless
// the next job has begun to apply. A next job that has not is failed, since it would create all of
// the lost job's resources again.
func (t *stackTx) retakeForLateState(late *jobRow) error {
	if t.Job != 0 {
		next, err := t.requireJob(t.Job)
		if err != nil {
			return err
		}
		if next.Applying {
			return nil
		}
		reason := fmt.Sprintf("the state of job %s came after this job was queued; try again", late.ID)
		if err := t.advanceOwnJob(next, job.Change{Event: job.Concluded, Outcome: job.Failed, Reason: reason}); err != nil {
			return err
		}
	}

	if !late.sandboxed {
		// While the stack had no resources, a sandboxed job may have been let in without a choice.
		t.Sandbox = t.Sandbox.AfterApply(false)
	}
	return t.advanceOwnJob(late, job.Change{Event: job.StateArrivedLate})
}

// recordApplyResult takes the last report of an apply or a destroy.
func (t *stackTx) recordApplyResult(j *jobRow, result job.Result, current stack.State) error {
	if result.Status == job.Lost {
		// The job stays with its executor, which may be able to deliver the state later.
		return t.advanceOwnJob(j, job.Change{Event: job.StateUndeliverable, Reason: result.Error})
	}
	if result.Plan != nil {
		if err := t.savePlan(j.ID, *result.Plan); err != nil {
			return err
		}
	}

	// A lost job whose last state is still the current one has the last word on a stack that was
	// unlocked, and that no other job holds.
	wroteCurrentState := j.stateVersion == t.State.Number && j.stateVersion != j.originalStateVersion
	if !t.isHeld() && wroteCurrentState {
		if err := t.advanceOwnJob(j, job.Change{Event: job.StateArrivedLate}); err != nil {
			return err
		}
	}

	// The stack's machines follow its current state, and so not a side version.
	if t.Job == j.ID {
		if err := t.updateDeclaredMachines(j, result.Status, current); err != nil {
			return err
		}
	}

	switch {
	case j.Phase() == job.PhaseStateLost:
		return t.recordLateResult(j, result)
	case result.Status != job.Succeeded:
		return t.advanceOwnJob(j, job.Change{Event: job.Reported, Outcome: result.Status, Reason: result.Error})
	case j.Kind == job.Apply:
		return t.endApplyOrAwaitAgents(j)
	default:
		return t.endDestroy(j)
	}
}

// recordLateResult takes the result of a job that was lost. Its status stays, and its error says
// what became of it.
func (t *stackTx) recordLateResult(j *jobRow, result job.Result) error {
	sideVersion, err := store.Value[int](t, `SELECT number FROM states WHERE stack = $1 AND job = $2 AND side`, t.id, j.ID)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("its executor was lost, and came back with its state and the result: %s", result.Status)
	if sideVersion != 0 && t.Job != j.ID {
		message += fmt.Sprintf("; the stack had moved on, so that state is the side version %d", sideVersion)
	}

	if err := t.logToJob(j, job.Warning, message); err != nil {
		return err
	}
	return t.advanceOwnJob(j, job.Change{Event: job.Reported, Outcome: result.Status, Reason: message})
}

// endDestroy ends a destroy that has done all that it could. That is no success while an unrecorded
// resource may still be running.
func (t *stackTx) endDestroy(j *jobRow) error {
	unrecorded, err := t.readJournal()
	if err != nil {
		return err
	}
	change := job.Change{Event: job.Reported, Outcome: job.Succeeded}
	if len(unrecorded) > 0 && j.Options.Whole() {
		change.Outcome = job.Failed
		change.Reason = fmt.Sprintf("all that the state had is destroyed, but not %s; see: %s",
			text.Count(len(unrecorded), "unrecorded resource"), t.command("show"))
	}
	return t.advanceOwnJob(j, change)
}
