package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
)

// Every step in a job's life goes through this file. The table in core/job decides what the step
// does. Here its result is stored, and the watchers are told.

// advanceJob takes a step in the life of a job, and saves the job. If the step affects the job's
// stack, it reads and saves that too. A caller that has already read the stack must use advanceOwnJob.
func (t *tx) advanceJob(j *jobRow, change job.Change) error {
	effect, err := t.stepAndSaveJob(j, change)
	if err != nil {
		return err
	}
	if effect.Stack == job.LeaveStack || !j.Kind.Writes() {
		return nil
	}
	s, err := t.stackOfJob(j)
	if err != nil {
		return err
	}
	s.FollowJob(j.Job, effect)
	return s.saveStack()
}

// advanceOwnJob is advanceJob for a job of this stack. The caller saves the stack.
func (t *stackTx) advanceOwnJob(j *jobRow, change job.Change) error {
	effect, err := t.stepAndSaveJob(j, change)
	if err != nil {
		return err
	}
	t.FollowJob(j.Job, effect)
	return nil
}

func (t *tx) stepAndSaveJob(j *jobRow, change job.Change) (job.Effect, error) {
	before := j.Job
	effect, err := j.Advance(change, t.Now())
	if err != nil {
		return job.Effect{}, errors.WithType(err, ErrConflict)
	}

	if j.Status != before.Status || j.Held != before.Held {
		t.Notify(controllerTopic(leasesTopic))
	}
	// A check that ends makes room for the next.
	checkEnded := j.Purpose == job.Check && before.Held && !j.Held
	if j.Stop != before.Stop || change.Event == job.TurnCame || checkEnded {
		t.Notify(controllerTopic(queueTopic))
	}

	justEnded := j.Status.Final() && !before.Status.Final()
	if justEnded && j.Kind != job.Import {
		t.notifyStacks(j.modelUUID)
	}

	// Only an import that succeeds makes a version, so nothing else needs its own files any more.
	madeVersion := j.Kind == job.Import && j.Status == job.Succeeded
	if justEnded && j.hasOwnArchive() && !madeVersion {
		if err := t.Exec(`DELETE FROM archives WHERE id = $1`, j.ID); err != nil {
			return job.Effect{}, err
		}
	}
	return effect, t.saveJob(j)
}

// concludeJobsWhere ends those of the stack's unfinished jobs that meet a condition, whose arguments
// begin at $2. None of them may be applying. The caller saves the stack.
func (t *stackTx) concludeJobsWhere(outcome job.Status, reason, condition string, args ...any) error {
	unfinished, err := t.jobsWhere(`stack = $1 AND ended = 0 AND `+condition, append([]any{t.id}, args...)...)
	if err != nil {
		return err
	}
	for i := range unfinished {
		if err := t.advanceOwnJob(&unfinished[i], job.Change{Event: job.Concluded, Outcome: outcome, Reason: reason}); err != nil {
			return err
		}
	}
	return nil
}

// cancelChecks ends the checks that are under way, before the state that they compare with is changed.
func (t *stackTx) cancelChecks() error {
	return t.concludeJobsWhere(job.Canceled, "canceled, because the stack has changed", `purpose = $2`, job.Check)
}

// CancelJob ends a job that no executor holds, and otherwise tells the executor to stop it. By is
// the name of the user who cancels. It returns the job as it then is.
func (st *State) CancelJob(ctx context.Context, id job.ID, how job.Stop, by string) (job.Job, error) {
	return withResult(ctx, st.write, func(t *tx) (job.Job, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return job.Job{}, err
		}
		if err := t.checkActorMayEnd(j); err != nil {
			return job.Job{}, err
		}
		if err := t.cancelJob(j, how, by); err != nil {
			return job.Job{}, err
		}
		return j.Job, nil
	})
}

func (t *tx) cancelJob(j *jobRow, how job.Stop, by string) error {
	if !j.Allows(job.CancelAsked) {
		if j.Status == job.Canceled {
			return nil
		}
		return refuse(ErrConflict, "job %s has already ended, with the status %s", j.ID, j.Status)
	}
	if !j.Held {
		return t.advanceJob(j, job.Change{Event: job.CancelAsked, Reason: "canceled by " + by})
	}

	if how <= j.Stop {
		return nil // The executor has already been told as much.
	}
	if err := t.logToJob(j, job.Warning, by+" cancels the job"); err != nil {
		return err
	}
	return t.advanceJob(j, job.Change{Event: job.CancelAsked, Stop: how})
}
