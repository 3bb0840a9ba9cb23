package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// The run of a plain engine is an ordinary plan, and then an ordinary apply of that plan. A run that may be
// applied makes its files a version of the stack's own source. Any other is the plan of a directory.

// NewRun asks for the run of a plain engine.
type NewRun struct {
	Mode      job.RunMode
	Options   job.Options
	Variables template.Values

	// UploadID is empty for a run of the code that the stack has. Source has what was found in the upload, and
	// is nil if its files have gone, as for a request that is a repeat.
	UploadID string
	Source   *template.Upload

	// Connected are all the executors that there are. The run's log says so if none of them can take it.
	Connected []job.Executor
}

// QueueRun queues the plan of a run, whose id is also the run's.
func (s *Stack) QueueRun(ctx context.Context, request RequestID, wanted NewRun) (job.ID, error) {
	if err := wanted.Options.Validate(); err != nil {
		return 0, invalid(err)
	}
	agents := s.model.st.agentSource()
	return s.queueOnce(ctx, request, job.Plan, func(t *stackTx) (job.ID, error) {
		if err := t.checkMayRun(wanted); err != nil {
			return 0, err
		}
		edit, err := t.takeUploadForRun(wanted)
		if err != nil {
			return 0, err
		}

		plan := NewJob{Kind: job.Plan, Options: wanted.Options, Edit: edit, By: t.actor.name(), run: wanted.Mode}
		id, err := t.queueWithOwnPlan(plan, agents)
		if err != nil {
			return 0, err
		}
		if err := t.warnOfUndeclaredVariables(id, wanted.Source); err != nil {
			return 0, err
		}
		if err := t.logWhyPending(id, wanted.Connected); err != nil {
			return 0, err
		}
		return id, t.dropUnusedVersions()
	})
}

func (t *stackTx) checkMayRun(wanted NewRun) error {
	switch {
	case t.Policy.Execution == stack.Local:
		return refuse(ErrConflict, "the runs of stack %s are local; change that with: %s --execution remote", t.Name, t.command("set"))
	case wanted.Mode.Applies() && t.actor.onlyPlans():
		return refuse(errors.Forbidden, "a planner cannot apply")
	case wanted.Mode.Applies() && wanted.UploadID != "" && t.inFleet:
		return refuse(ErrConflict, "a fleet file declares stack %s, so an upload can be planned, but not applied; "+
			"run croft apply, and then: %s", t.Name, t.command(wanted.Options.Verb()))
	default:
		return nil
	}
}

// takeUploadForRun returns the settings that a run brings. It uses up the run's upload, and makes a version of
// that if the run may be applied.
func (t *stackTx) takeUploadForRun(wanted NewRun) (stack.Edit, error) {
	edit := stack.Edit{ForRun: true, Set: stack.Settings{Variables: wanted.Variables}, Source: wanted.Source}
	if wanted.UploadID == "" {
		return edit, nil
	}
	if err := t.takeUpload(wanted.UploadID); err != nil {
		return stack.Edit{}, err
	}
	if edit.Source == nil {
		return stack.Edit{}, refuse(ErrConflict, "the files of this upload came after its run was asked for; try again")
	}

	present, err := t.templateAt(t.Template)
	if err != nil {
		return stack.Edit{}, err
	}
	// To an engine with a cloud block, the workspace has the stack's name. A state from elsewhere may be of any.
	if present.Absent && t.Workspace == "" && t.State.Number == 0 {
		edit.Set.Workspace = t.Name
	}

	// A planner's code stays a directory, whose providers no job that applies is given.
	if wanted.Mode == job.Speculative || t.inFleet || t.actor.onlyPlans() {
		return edit, nil
	}

	edit.Set.Template, err = t.versionOf(*edit.Source)
	edit.Source = nil
	return edit, err
}

// warnOfUndeclaredVariables names the stack's variables that an upload lacks, since each may be a typing error.
func (t *stackTx) warnOfUndeclaredVariables(id job.ID, source *template.Upload) error {
	if source == nil {
		return nil
	}
	undeclared := stack.Edit{}.WithoutUndeclared(t.Settings, source.Module).UnsetVariables
	if len(undeclared) == 0 {
		return nil
	}
	j, err := t.requireJob(id)
	if err != nil {
		return err
	}
	return t.logWarning(j, "this code does not declare the stack's variable "+text.Join(undeclared)+", so the run leaves that out")
}

// logWhyPending tells a job's log what the job waits for, since the log is all that an engine shows.
func (t *stackTx) logWhyPending(id job.ID, connected []job.Executor) error {
	j, err := t.requireJob(id)
	if err != nil || j.Status != job.Pending {
		return err
	}
	if j.Waiting {
		return t.logWarning(j, j.WhyWaiting())
	}
	return t.logWarning(j, job.Obstacle(j.Job, connected))
}

// ApplyRun queues the apply of a run's plan. It does nothing if that is being applied, or has been.
func (s *Stack) ApplyRun(ctx context.Context, planID job.ID, connected []job.Executor) error {
	_, err := s.queueOnce(ctx, "", job.Apply, func(t *stackTx) (job.ID, error) {
		run, err := t.run(planID)
		if err != nil {
			return 0, err
		}
		if run.Apply != nil && (!run.Apply.Status.Final() || run.Apply.Status == job.Succeeded) {
			return run.Apply.ID, nil
		}

		id, err := t.queueApplyOf(planID, t.actor.name())
		if err != nil {
			return 0, err
		}
		return id, t.logWhyPending(id, connected)
	})
	return err
}

// Run returns the run whose plan is some job.
func (st *State) Run(ctx context.Context, planID job.ID) (job.Run, Workspace, error) {
	var workspace Workspace
	run, err := withResult(ctx, st.read, func(t *tx) (job.Run, error) {
		plan, err := t.requireJob(planID)
		if err != nil {
			return job.Run{}, err
		}
		if plan.Kind != job.Plan || plan.Run == "" {
			return job.Run{}, refuse(errors.NotFound, "job %s is not the run of a plain engine", planID)
		}

		s, err := t.stackOfJob(plan)
		if err != nil {
			return job.Run{}, err
		}
		workspace, err = s.workspace()
		if err != nil {
			return job.Run{}, err
		}
		return s.run(planID)
	})
	return run, workspace, err
}

func (t *stackTx) run(planID job.ID) (job.Run, error) {
	plan, err := t.requireJob(planID)
	if err != nil {
		return job.Run{}, err
	}
	if err := t.completeReview(plan); err != nil {
		return job.Run{}, err
	}

	// A job that has applied the plan counts, though a later one may have tried too.
	run := job.Run{Plan: plan.Job, ApplyFollowed: plan.applyFollowed}
	applies, err := t.jobsWhere(`stack = $1 AND plan = $2 ORDER BY applying DESC, id DESC LIMIT 1`, t.id, planID)
	if len(applies) > 0 {
		run.Apply = &applies[0].Job
	}
	return run, err
}

// NoteApplyFollowed sets a run's ApplyFollowed.
func (st *State) NoteApplyFollowed(ctx context.Context, planID job.ID) error {
	return st.write(ctx, func(t *tx) error {
		return t.Exec(`UPDATE jobs SET apply_followed = TRUE WHERE id = $1`, planID)
	})
}

// CancelRun cancels whichever job of a run has not ended. Between the two, it discards the plan.
func (s *Stack) CancelRun(ctx context.Context, planID job.ID, how job.Stop) error {
	return s.write(ctx, func(t *stackTx) error {
		run, err := t.run(planID)
		if err != nil {
			return err
		}
		active := run.Active()
		if active == nil && (run.Apply != nil || !run.Plan.HasSavedPlan()) {
			return nil
		}

		id := planID
		if active != nil {
			id = active.ID
		}
		j, err := t.requireJob(id)
		if err != nil {
			return err
		}
		if err := t.checkActorMayEnd(j); err != nil {
			return err
		}
		if active != nil {
			return t.cancelJob(j, how, t.actor.name())
		}
		if err := t.discardPlan(j, t.actor.name()); err != nil {
			return err
		}
		return t.saveJob(j)
	})
}
