package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// This file says whether a saved plan can be applied, and records what people say of it.

// whyStale says what has changed since a plan was made, or returns "" if nothing has.
func (t *stackTx) whyStale(plan *jobRow) (string, error) {
	if plan.stateVersion != t.State.Number {
		return "the state has changed", nil
	}
	if plan.stackRevision != t.revision {
		return "the stack's template, variables or other settings have changed, or another job has begun to apply", nil
	}
	hasTemplate, err := store.Value[bool](t, `SELECT TRUE FROM templates WHERE id = $1`, plan.templateID)
	if err != nil {
		return "", err
	}
	if !hasTemplate {
		return "its template was removed", nil
	}
	if plan.Options.Destroy {
		return "", nil
	}

	planned, err := t.settingsOfJob(plan.ID)
	if err != nil {
		return "", err
	}
	present, err := t.withPresentInputs(planned, nil)
	if isDatabaseError(err) {
		return "", err
	}
	if err != nil || !present.SameAs(planned) {
		return "its inputs have changed", nil //nolint:nilerr // an input that has gone has changed too
	}
	return "", nil
}

// completeReview works out how the saved plan of one of the stack's jobs stands, if the job has one.
func (t *stackTx) completeReview(j *jobRow) error {
	if !j.HasSavedPlan() {
		return nil
	}
	review := &j.Review
	review.Needed = t.Policy.Approvals
	if j.appliedBy != 0 {
		review.Status = job.Applied
		return nil
	}
	if review.DiscardedBy != "" {
		review.Status = job.Discarded
		return nil
	}

	staleness, err := t.whyStale(j)
	if err != nil {
		return err
	}
	if staleness != "" {
		review.Status = job.Stale
		return nil
	}

	changesNothing, err := t.changesNothing(j)
	review.Status = job.Ready
	if j.AwaitsApproval(review.Needed) && !changesNothing {
		review.Status = job.AwaitingApproval
	}
	return err
}

// changesNothing reports whether a plan has found all of the stack as its own settings want it. Such a
// plan needs no approval, since it can be recorded as applied without an engine, and without a new state.
// A new environment or credential shows in no plan, so that is a change too.
func (t *stackTx) changesNothing(plan *jobRow) (bool, error) {
	isOfWholeStack := plan.Options.Whole() && !plan.Options.Destroy
	if plan.Changes.Any || plan.edits || !isOfWholeStack || t.Status != stack.Applied {
		return false, nil
	}
	applied, err := t.lastAppliedSettings()
	return applied != nil && applied.RunsLike(t.Settings), err
}

// checkPlanIsOpen refuses a job that has no saved plan for this stack, and a plan that can no longer be applied.
func (t *stackTx) checkPlanIsOpen(plan *jobRow) error {
	switch {
	case plan.Kind != job.Plan || plan.stackID != t.id:
		return refuse(errors.NotValid, "job %s is not a plan of stack %s", plan.ID, t.Name)
	case plan.Purpose == job.OfDirectory:
		return refuse(ErrConflict, "job %s has planned a directory, and such a plan can never be applied", plan.ID)
	case plan.Purpose == job.Check:
		return refuse(ErrConflict, "job %s has only looked for drift; make a plan with: %s", plan.ID, t.command("plan"))
	case plan.Status != job.Succeeded:
		return refuse(ErrConflict, "job %s has saved no plan; its status is %s", plan.ID, plan.Status)
	case plan.appliedBy != 0:
		return refuse(ErrConflict, "the plan of job %s was already applied, by job %s; make another with: %s",
			plan.ID, plan.appliedBy, t.command("plan"))
	case plan.Review.DiscardedBy != "":
		return t.discardedError(plan)
	}

	staleness, err := t.whyStale(plan)
	if err != nil || staleness == "" {
		return err
	}
	return refuse(ErrConflict, "the plan of job %s is stale: %s since it was made; make another with: %s",
		plan.ID, staleness, t.command("plan"))
}

func (t *stackTx) discardedError(plan *jobRow) error {
	return refuse(ErrConflict, "the plan of job %s was discarded by %s; make another with: %s",
		plan.ID, plan.Review.DiscardedBy, t.command("plan"))
}

// checkApproved refuses to change the stack by a plan that lacks approvals. Plan is nil for a job that makes its own.
func (t *stackTx) checkApproved(plan *jobRow) error {
	needed := t.Policy.Approvals
	switch {
	case plan == nil && needed > 0:
		return refuse(ErrConflict, "stack %s needs %s of a saved plan; make one with: %s",
			t.Name, text.Count(needed, "approval"), t.command("plan"))
	case plan == nil:
		return nil
	case plan.Review.DiscardedBy != "":
		return t.discardedError(plan)
	case len(plan.Review.ApprovedBy) < needed:
		return refuse(ErrConflict, "the plan of job %s has %d of the %s that stack %s needs; others give one with: croft job approve %[1]s",
			plan.ID, len(plan.Review.ApprovedBy), text.Count(needed, "approval"), t.Name)
	default:
		return nil
	}
}

// ApproveJob adds a user's approval to a job's saved plan, and returns the job.
func (st *State) ApproveJob(ctx context.Context, id job.ID, by string) (job.Job, error) {
	return st.reviewJob(ctx, id, func(t *stackTx, plan *jobRow) error {
		if err := t.checkPlanIsOpen(plan); err != nil {
			return err
		}
		// The plan is not stale, so the stack's authors are still those of the definition that it has.
		isAuthor := by == plan.CreatedBy || (plan.Purpose == job.AutoApply && slices.Contains(t.authors, by))
		if isAuthor {
			return refuse(errors.Forbidden, "%s is an author of the plan of job %s, so somebody else must approve it", by, id)
		}
		if slices.Contains(plan.Review.ApprovedBy, by) {
			return nil
		}
		plan.Review.ApprovedBy = append(plan.Review.ApprovedBy, by)
		return t.logToJob(plan, job.Info, by+" approves the plan")
	})
}

// DiscardJob sees to it that a job's saved plan is never applied, and returns the job.
func (st *State) DiscardJob(ctx context.Context, id job.ID, by string) (job.Job, error) {
	return st.reviewJob(ctx, id, func(t *stackTx, plan *jobRow) error {
		if err := t.checkActorMayEnd(plan); err != nil {
			return err
		}
		return t.discardPlan(plan, by)
	})
}

// discardPlan leaves it to the caller to save the job.
func (t *tx) discardPlan(plan *jobRow, by string) error {
	switch {
	case !plan.Status.Final():
		return refuse(ErrConflict, "job %s has saved no plan yet; end it with: croft job cancel %[1]s", plan.ID)
	case !plan.HasSavedPlan():
		return refuse(ErrConflict, "job %s has no plan that could be applied", plan.ID)
	case plan.appliedBy != 0:
		return refuse(ErrConflict, "the plan of job %s was already applied, by job %s", plan.ID, plan.appliedBy)
	case plan.Review.DiscardedBy != "":
		return nil
	}

	plan.Review.DiscardedBy = by
	if err := t.Exec(`DELETE FROM payloads WHERE job = $1 AND part = $2`, plan.ID, planFilesPayload); err != nil {
		return err
	}
	return t.logToJob(plan, job.Info, by+" discards the plan")
}

// reviewJob calls review with a job and its stack, and saves the job.
func (st *State) reviewJob(ctx context.Context, id job.ID, review func(*stackTx, *jobRow) error) (job.Job, error) {
	return withResult(ctx, st.write, func(t *tx) (job.Job, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return job.Job{}, err
		}
		if j.Kind != job.Plan {
			return job.Job{}, refuse(errors.NotValid, "job %s is not a plan", id)
		}
		s, err := t.stackOfJob(j)
		if err != nil {
			return job.Job{}, err
		}

		if err := review(s, j); err != nil {
			return job.Job{}, err
		}
		t.notifyStacks(j.modelUUID)
		if err := t.saveJob(j); err != nil {
			return job.Job{}, err
		}
		err = s.completeReview(j)
		return j.Job, err
	})
}
