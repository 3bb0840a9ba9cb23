package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state/internal/store"
)

// A job joins its stack's queue here. If none is ahead of it, its turn comes in the same transaction,
// and a refusal goes to whoever asked. Otherwise ReconcileStacks gives it its turn, and a refusal fails the job.

// maxWaitingJobs is how many jobs may wait on one stack.
const maxWaitingJobs = 100

// NewJob asks for a plan, an apply or a destroy.
type NewJob struct {
	Kind    job.Kind
	Options job.Options

	// Edit changes the settings for this job. They become the stack's when the job, or its plan, is applied.
	// A plan whose edit has a Source is of that directory, and can never be applied.
	Edit stack.Edit

	// By is the name of the user who asks.
	By string

	// run is set for the plan of a plain engine.
	run job.RunMode
}

// normalized makes the kind and the options agree: an apply with the option Destroy is a destroy.
func (n NewJob) normalized() NewJob {
	if n.Kind == job.Destroy {
		n.Options.Destroy = true
	}
	if n.Kind == job.Apply && n.Options.Destroy {
		n.Kind = job.Destroy
	}
	return n
}

func (n NewJob) validate() error {
	switch {
	case len(n.Edit.Policy) > 0:
		return errors.New("a job cannot change its stack's policy; use: croft stack set")
	case n.Options.SkipRefresh:
		// An executor of release 0.1.0 would ignore it, and only a run is kept from those.
		return errors.New("only the run of a plain engine can skip the refresh")
	case n.Edit.Source != nil && n.Kind != job.Plan:
		return errors.New("a directory can only be planned; make it the stack's source with: croft stack set --source")
	case n.Edit.Source != nil && n.Edit.Set.Template.Name != "":
		return errors.New("a plan is of a directory or of a template, and not of both")
	default:
		return n.Options.Validate()
	}
}

// Queue queues a job that makes its own plan.
func (s *Stack) Queue(ctx context.Context, request RequestID, wanted NewJob) (job.ID, error) {
	wanted = wanted.normalized()
	if err := wanted.validate(); err != nil {
		return 0, invalid(err)
	}
	agents := s.model.st.agentSource()
	return s.queueOnce(ctx, request, wanted.Kind, func(t *stackTx) (job.ID, error) {
		return t.queueWithOwnPlan(wanted, agents)
	})
}

// QueuePlan queues a job that applies a saved plan. By is the name of the user who asks.
func (s *Stack) QueuePlan(ctx context.Context, request RequestID, planID job.ID, by string) (job.ID, error) {
	return s.queueOnce(ctx, request, job.Apply, func(t *stackTx) (job.ID, error) {
		return t.queueApplyOf(planID, by)
	})
}

func (t *stackTx) queueApplyOf(planID job.ID, by string) (job.ID, error) {
	plan, err := t.requireJob(planID)
	if err != nil {
		return 0, err
	}
	if err := t.checkPlanMayBeApplied(plan); err != nil {
		return 0, err
	}

	j := newApplyOf(plan, by)
	if err := t.joinQueue(j); err != nil {
		return 0, err
	}
	return j.ID, t.takeTurnOrWait(j, stack.Edit{}, agentSource{})
}

// queueOnce calls queue, unless the request is a repeat, or a user may not give the stack such a job now.
func (s *Stack) queueOnce(ctx context.Context, request RequestID, kind job.Kind, queue func(*stackTx) (job.ID, error)) (job.ID, error) {
	return withResult(ctx, s.write, func(t *stackTx) (job.ID, error) {
		return oncePerRequest(t.tx, "queue job "+t.id, request, func() (job.ID, error) {
			if err := t.checkNotMachinesInstance(); err != nil {
				return 0, err
			}
			if err := t.checkNotLocked(); err != nil {
				return 0, err
			}
			if kind != job.Plan {
				if err := t.model.checkResumed(); err != nil {
					return 0, err
				}
			}
			return queue(t)
		})
	})
}

// queueWithOwnPlan queues a job, after the checks that need to know who asks.
func (t *stackTx) queueWithOwnPlan(wanted NewJob, agents agentSource) (job.ID, error) {
	edit := wanted.Edit
	if err := t.checkActorMayPlan(edit); err != nil {
		return 0, err
	}
	if len(edit.Set.VarsFrom) > 0 {
		if err := t.model.checkInputGraph(map[string]inventory.OutputRefs{t.Name: edit.Set.VarsFrom}); err != nil {
			return 0, err
		}
	}

	j := &jobRow{}
	j.Kind = wanted.Kind
	j.Options = wanted.Options
	j.CreatedBy = wanted.By
	j.Run = wanted.run
	if edit.Source != nil {
		return t.queueDirectory(j, edit, agents)
	}

	_, source, err := t.previewEdit(edit)
	if err != nil {
		return 0, err
	}
	t.confineIfOperatorSetsEnv(edit)
	// An admin may lift the stack's own mark while the job waits, and has not seen the job's environment.
	j.Confined = t.actor.confined() && len(edit.Set.Env) > 0
	if edit.Set.Template.Name != "" {
		// The newest version is the one that the user knows of, and not one that is pushed while the job waits.
		edit.Set.Template = source.Ref
	}
	j.Template = source.Ref
	j.templateID = source.importJob

	if err := t.joinQueue(j); err != nil {
		return 0, err
	}
	return j.ID, t.takeTurnOrWait(j, edit, agents)
}

// queueDirectory queues the plan of an edit's Source, and keeps those files with the job.
func (t *stackTx) queueDirectory(j *jobRow, edit stack.Edit, agents agentSource) (job.ID, error) {
	upload := *edit.Source
	if err := checkUpload(upload); err != nil {
		return 0, err
	}
	if err := t.checkActorMayGive("a directory", t.Tags); err != nil {
		return 0, err
	}
	directory := template.Template{Workdir: upload.Workdir, Engine: upload.Engine, Commit: upload.Commit, Module: upload.Module}
	if directory.TofuOnly {
		directory.Engine.Name = template.Tofu
	}
	if _, err := t.settingsForDirectory(edit, directory); err != nil {
		return 0, err
	}
	if err := t.checkEditIsConfined(edit, t.Settings, templateRow{}); err != nil {
		return 0, err
	}

	j.Purpose = job.OfDirectory
	j.Confined = t.actor.confined()
	if err := t.joinQueue(j); err != nil {
		return 0, err
	}
	if err := t.insertArchive(j.ID, upload.Archive, ""); err != nil {
		return 0, err
	}
	if err := t.saveJSONPayload(j.ID, directoryPayload, directory); err != nil {
		return 0, err
	}
	return j.ID, t.takeTurnOrWait(j, edit, agents)
}

// newApplyOf returns a job that is to apply a saved plan.
func newApplyOf(plan *jobRow, by string) *jobRow {
	j := &jobRow{templateID: plan.templateID}
	j.Kind = job.Apply
	if plan.Options.Destroy {
		j.Kind = job.Destroy
	}
	j.Template = plan.Template
	j.Options = plan.Options
	j.Changes = plan.Changes
	j.Plan = plan.ID
	j.CreatedBy = by
	return j
}

// joinQueue is insertWaitingJob for a queue that may be full.
func (t *stackTx) joinQueue(j *jobRow) error {
	waiting, err := t.waitingJobs()
	if err != nil {
		return err
	}
	if len(waiting) >= maxWaitingJobs {
		return refuse(ErrConflict, "stack %s has %d jobs that wait; see them with: croft job list --stack %[1]s -m %[3]s",
			t.Name, len(waiting), t.model.Name)
	}
	return t.insertWaitingJob(j)
}

// insertWaitingJob records a job of the stack as waiting, behind whoever is ahead of it.
func (t *stackTx) insertWaitingJob(j *jobRow) error {
	waiting, err := t.waitingJobs()
	if err != nil {
		return err
	}

	j.modelUUID = t.modelUUID
	j.Model = t.model.Name
	j.stackID = t.id
	j.Stack = t.Name
	j.Waiting = true
	j.Behind = t.jobAheadOf(waiting)
	j.BehindLockOf = t.Lock.By
	t.notifyStacks(t.modelUUID)
	return t.insertJob(j)
}

func (t *stackTx) waitingJobs() ([]jobRow, error) {
	return t.jobsWhere(`stack = $1 AND waiting ORDER BY id`, t.id)
}

// jobAheadOf returns the job that one must wait for which comes after some others: the last that will
// hold the stack, or else the one that does. Plans hold no stack, so they hold nobody up.
func (t *stackTx) jobAheadOf(earlier []jobRow) job.ID {
	ahead := t.Job
	for _, j := range earlier {
		if j.Kind.Writes() {
			ahead = j.ID
		}
	}
	return ahead
}

// takeTurnOrWait goes on with a job that has just joined the queue, and saves the stack.
func (t *stackTx) takeTurnOrWait(j *jobRow, edit stack.Edit, agents agentSource) error {
	if j.Behind == 0 && !t.Lock.Held() {
		return t.takeTurn(j, edit, agents)
	}
	// What would surely be refused at the job's turn is refused now.
	if j.Kind.Writes() && j.Plan == 0 {
		if err := t.checkApproved(nil); err != nil {
			return err
		}
	}
	if t.Policy.Protect {
		if err := t.checkMayDestroy(j.Options); err != nil {
			return err
		}
	}
	if err := t.saveJSONPayload(j.ID, editPayload, edit); err != nil {
		return err
	}
	return t.saveStack()
}

// hasUnfinishedJob reports whether the stack has a job of some purpose that has not ended.
func (t *stackTx) hasUnfinishedJob(purpose job.Purpose) (bool, error) {
	return store.Value[bool](t, `SELECT TRUE FROM jobs WHERE stack = $1 AND ended = 0 AND purpose = $2 LIMIT 1`, t.id, purpose)
}
