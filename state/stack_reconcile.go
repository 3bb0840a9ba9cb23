package state

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// This file has all that happens to stacks without a user's call: jobs get their turns, auto-apply plans
// and applies, and checks are queued. Every controller does it for every model, so a queue goes on while
// any controller runs. Each step is decided again in the transaction that takes it.

// checkerName stands as the user who queued a check.
const checkerName = "check-every"

// WatchStacks watches for the models in which ReconcileStacks may have something to do.
func (st *State) WatchStacks(ctx context.Context) (watcher.Watcher[model.UUID], error) {
	return store.WatchKeys[model.UUID](ctx, st.db, controllerTopic(stacksTopic), `SELECT DISTINCT model FROM stacks`)
}

// A stackStep is a step that a stack needs now, within the transaction that found it.
type stackStep func(agentSource) error

// ReconcileStacks takes the next step for each of a model's stacks that needs one, and gives its pools the present
// outputs. Those steps notify WatchStacks. It returns when the next check is due, or the zero time if none is.
func (st *State) ReconcileStacks(ctx context.Context, modelUUID model.UUID) (time.Time, error) {
	m := st.Model(modelUUID)
	var names []string
	var poolsLag bool

	// Most of the time there is nothing to do. A read finds that out without holding up any writer.
	nextCheck, err := withResult(ctx, m.read, func(t *modelTx) (time.Time, error) {
		var err error
		names, err = t.stacksWithNextSteps()
		if err != nil {
			return time.Time{}, err
		}
		lagging, err := t.poolsWithNewOutputs()
		if err != nil {
			return time.Time{}, err
		}
		poolsLag = len(lagging) > 0
		return t.nextCheckDue()
	})
	if isNotFound(err) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}

	for _, name := range names {
		if err := m.Stack(name).takeNextStep(ctx); err != nil {
			return time.Time{}, errors.Annotatef(err, "stack %s", name)
		}
	}
	if poolsLag {
		return nextCheck, m.write(ctx, (*modelTx).updatePoolsWithOutputs)
	}
	return nextCheck, nil
}

// stacksWithNextSteps returns the names of the stacks that need a step. Those on which jobs wait come first.
func (t *modelTx) stacksWithNextSteps() ([]string, error) {
	const hasWaitingJobs = `id IN (SELECT stack FROM jobs WHERE jobs.model = $1 AND waiting)`
	withQueues, err := t.stacksWhere(`model = $1 AND `+hasWaitingJobs, t.UUID)
	if err != nil {
		return nil, err
	}
	others, err := t.stacksWhere(`model = $1 AND job = 0 AND (auto_apply OR (check_due <> 0 AND check_due <= $2)) AND NOT `+hasWaitingJobs,
		t.UUID, t.timestamp())
	if err != nil {
		return nil, err
	}

	var names []string
	for _, row := range append(withQueues, others...) {
		next, err := t.forStack(row).nextStep()
		if err != nil {
			return nil, errors.Annotatef(err, "stack %s", row.Name)
		}
		if next != nil {
			names = append(names, row.Name)
		}
	}
	return names, nil
}

func (t *modelTx) nextCheckDue() (time.Time, error) {
	target := func(due *time.Time) []any { return []any{store.Time(due)} }
	due, err := store.FirstRow(t, target, `SELECT check_due FROM stacks WHERE model = $1 AND check_due > $2 ORDER BY check_due LIMIT 1`,
		t.UUID, t.timestamp())
	if err != nil || due == nil {
		return time.Time{}, err
	}
	return *due, nil
}

// A refusedTurn is the error of a transaction in which a job was refused at its turn.
type refusedTurn struct {
	job    job.ID
	reason string
}

func (r refusedTurn) Error() string { return r.reason }

// takeNextStep takes the stack's next step. If that refuses a job, all of it is rolled back, and the job fails.
func (s *Stack) takeNextStep(ctx context.Context) error {
	agents := s.model.st.agentSource()
	err := s.write(ctx, func(t *stackTx) error {
		next, err := t.nextStep()
		if err != nil || next == nil {
			return err
		}
		return next(agents)
	})
	if refusal, isRefusal := errors.AsType[refusedTurn](err); isRefusal {
		err = s.write(ctx, func(t *stackTx) error {
			return t.concludeJobsWhere(job.Failed, refusal.reason, `id = $2 AND waiting`, refusal.job)
		})
	}
	if isNotFound(err) {
		return nil // The stack has been removed.
	}
	return err
}

// nextStep returns nil if the stack needs no step now. It changes nothing itself.
func (t *stackTx) nextStep() (stackStep, error) {
	waiting, err := t.waitingJobs()
	if err != nil {
		return nil, err
	}
	if len(waiting) > 0 {
		return t.stepOfQueue(waiting), nil
	}
	if t.isHeld() || t.model.Life != machine.Alive {
		return nil, nil
	}

	auto, err := t.stepOfAutoApply()
	if err != nil || auto != nil {
		return auto, err
	}
	if !t.checkDue.IsZero() && !t.checkDue.After(t.Now()) {
		return t.queueCheck, nil
	}
	return nil, nil
}

func (t *stackTx) stepOfQueue(waiting []jobRow) stackStep {
	if !t.isHeld() {
		return func(agents agentSource) error { return t.giveTurn(&waiting[0], agents) }
	}
	for i := range waiting {
		j := &waiting[i]
		if ahead := t.jobAheadOf(waiting[:i]); ahead != j.Behind || j.BehindLockOf != t.Lock.By {
			return func(agentSource) error {
				j.Behind = ahead
				j.BehindLockOf = t.Lock.By
				return t.saveJobAndStack(j)
			}
		}
	}
	return nil
}

func (t *stackTx) giveTurn(j *jobRow, agents agentSource) error {
	var edit stack.Edit
	if err := t.readJSONPayload(j.ID, editPayload, &edit); err != nil {
		return err
	}
	err := t.takeTurn(j, edit, agents)
	if err != nil && !isDatabaseError(err) {
		return refusedTurn{job: j.ID, reason: err.Error()}
	}
	return err
}

func (t *stackTx) stepOfAutoApply() (stackStep, error) {
	if !t.Policy.AutoApply {
		return nil, nil
	}
	now, err := t.definitionStatus()
	if err != nil {
		return nil, err
	}
	step, _, err := t.nextAutoStep(now)
	switch {
	case err != nil:
		return nil, err
	case step == stack.AutoPlan:
		return func(agentSource) error { return t.queueAutoPlan(now.present) }, nil
	case step == stack.AutoApply:
		return t.queueAutoApply, nil
	default:
		return nil, nil
	}
}

func (t *stackTx) queueAutoPlan(present stack.Settings) error {
	// Nothing will apply the plan of an earlier definition.
	if err := t.concludeJobsWhere(job.Canceled, "canceled, because the stack has changed", `id = $2`, t.autoPlan); err != nil {
		return err
	}
	j := t.newOwnPlan(job.AutoApply, t.changedBy)
	if err := t.joinQueue(j); err != nil {
		return err
	}

	var err error
	t.autoPlan = j.ID
	t.autoTried, err = t.digestOf(present)
	if err != nil {
		return err
	}
	return t.saveStack()
}

func (t *stackTx) queueAutoApply(agentSource) error {
	plan, err := t.requireJob(t.autoPlan)
	if err != nil {
		return err
	}
	j := newApplyOf(plan, plan.CreatedBy)
	j.Purpose = job.AutoApply
	return t.joinQueue(j)
}

// queueCheck queues the check that is due, unless there is nothing to compare with, or the last one has not ended.
func (t *stackTx) queueCheck(agentSource) error {
	t.checkDue = t.Policy.NextCheck(t.id, t.Now())
	isUnderWay, err := t.hasUnfinishedJob(job.Check)
	if err != nil {
		return err
	}
	if t.LastApplied != 0 && !isUnderWay && !t.model.Restored && t.Policy.Execution == stack.Remote {
		if err := t.joinQueue(t.newOwnPlan(job.Check, checkerName)); err != nil {
			return err
		}
	}
	return t.saveStack()
}

// newOwnPlan returns a plan that no user has asked for.
func (t *stackTx) newOwnPlan(purpose job.Purpose, by string) *jobRow {
	j := &jobRow{templateID: t.templateID}
	j.Kind = job.Plan
	j.Purpose = purpose
	j.Template = t.Template
	j.CreatedBy = by
	return j
}
