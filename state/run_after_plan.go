package state

import (
	"fmt"

	"github.com/croftworks/croft/core/job"
)

// An engine sends nothing more after a plan that has no changes, nor after one that it was told to apply
// unasked. So what follows those is recorded with the plan's result, and no run is ever seen between the two.

// continueRun does what follows a plan that has just succeeded, if a plain engine means to apply it.
func (t *tx) continueRun(plan *jobRow) error {
	wasCanceled := plan.Stop != job.NoStop
	if !plan.Run.Applies() || !plan.HasSavedPlan() || wasCanceled {
		return nil
	}
	s, err := t.stackOfJob(plan)
	if err != nil {
		return err
	}

	switch {
	case !plan.Changes.Any:
		return s.adoptRunWithoutChanges(plan)
	case plan.Run == job.AutoApproved:
		// If the plan lacks approvals, or has become stale, this job fails at its turn and says so.
		apply := newApplyOf(plan, plan.CreatedBy)
		if err := s.insertWaitingJob(apply); err != nil {
			return err
		}
		return s.logWarning(apply, apply.WhyWaiting())
	default:
		return nil
	}
}

// adoptRunWithoutChanges makes the code and the variables of a run the stack's, where that needs nobody's
// approval. No engine runs, so the stack is free again before the engine's next command.
func (t *stackTx) adoptRunWithoutChanges(plan *jobRow) error {
	isOfWholeStack := plan.Options.Whole() && !plan.Options.Destroy
	if !isOfWholeStack {
		return nil
	}
	if refusal := t.checkMayAdopt(plan); refusal != nil {
		if isDatabaseError(refusal) {
			return refusal
		}
		return t.logWarning(plan, fmt.Sprintf("the stack keeps the code and the variables that it has: %v", refusal))
	}

	apply := newApplyOf(plan, plan.CreatedBy)
	if err := t.insertWaitingJob(apply); err != nil {
		return err
	}
	settings, err := t.bindToSavedPlan(apply, plan)
	if err != nil {
		return err
	}
	plan.appliedBy = apply.ID // The caller saves the plan.
	return t.applyEmptyPlan(apply, settings)
}

func (t *stackTx) checkMayAdopt(plan *jobRow) error {
	if err := t.checkNotBusy(); err != nil {
		return err
	}
	if err := t.model.checkResumed(); err != nil {
		return err
	}
	return t.checkPlanMayBeApplied(plan)
}
