package scaler

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
)

// takeStep makes the calls of a runner's next step, and records their outcome. Its error is the backend's. If
// the forge fails, the step is not done.
func (w *sourceWorker) takeStep(ctx context.Context, runner ci.Runner) (isDone bool, _ error) {
	if err := w.checkLease(); err != nil {
		return false, err
	}
	switch runner.NextStep() {
	case ci.Register:
		return w.register(ctx, runner)
	case ci.Retire:
		return w.retire(ctx, runner)
	case ci.CheckJob:
		return w.lookUpJob(ctx, runner)
	case ci.Remove:
		return w.remove(ctx, runner)
	default:
		return true, nil
	}
}

func (w *sourceWorker) register(ctx context.Context, runner ci.Runner) (isDone bool, _ error) {
	registration, forgeErr := w.client.Register(ctx, runner.Name, runner.Forge)
	if forgeErr != nil {
		w.expectLateRegistration()
		return false, w.recordFailure(ctx, runner, "cannot register its runner", forgeErr)
	}
	return true, w.Backend.RecordRegistration(ctx, runner, registration)
}

func (w *sourceWorker) retire(ctx context.Context, runner ci.Runner) (isDone bool, _ error) {
	hasJob, forgeErr := w.client.Retire(ctx, runner.ID)
	if forgeErr != nil {
		return false, w.recordFailure(ctx, runner, "cannot retire its runner", forgeErr)
	}
	if hasJob {
		return false, nil
	}
	return true, w.Backend.RecordRetirement(ctx, runner.Name)
}

func (w *sourceWorker) remove(ctx context.Context, runner ci.Runner) (isDone bool, _ error) {
	// A job can be too short for any queue to show it. It is looked up only for users who will look for its
	// machine, so the removal does not wait until it is found.
	if runner.HasHadJob && runner.JobID == "" {
		if _, err := w.lookUpJob(ctx, runner); err != nil {
			return false, err
		}
	}
	if forgeErr := w.client.Remove(ctx, runner.ID); forgeErr != nil {
		w.Logger.Debugf("cannot remove runner %s from %s: %v", runner.Name, w.source.Forge.URL, forgeErr)
		return false, w.recordCleanUp(ctx, forgeErr)
	}
	if err := w.recordCleanUp(ctx, nil); err != nil {
		return false, err
	}
	return true, w.Backend.ForgetRunner(ctx, runner.Name)
}

// lookUpJob records a runner's job, if the forge says that it has ended.
func (w *sourceWorker) lookUpJob(ctx context.Context, runner ci.Runner) (isFound bool, _ error) {
	job, forgeErr := w.client.FinishedJob(ctx, runner)
	if forgeErr != nil {
		w.Logger.Debugf("cannot find the job of runner %s: %v", runner.Name, forgeErr)
	}
	if job == nil {
		return false, nil
	}
	job.Runner = runner.Name
	waits, err := w.Backend.RecordFinishedJob(ctx, *job)
	w.observe(waits)
	return true, err
}

func (w *sourceWorker) recordFailure(ctx context.Context, runner ci.Runner, what string, forgeErr error) error {
	if ctx.Err() != nil {
		return errors.Trace(ctx.Err())
	}
	return w.Backend.RecordRunnerFailure(ctx, runner.Name, what+": "+forgeErr.Error())
}

// recordCleanUp stores how a call has ended for a source that has no pool, so that the model's status can tell.
// A failure does not count while the source has machines, since the clean-up is not due until they are gone.
func (w *sourceWorker) recordCleanUp(ctx context.Context, forgeErr error) error {
	switch {
	case w.source.Watched || ctx.Err() != nil:
		return errors.Trace(ctx.Err())
	case forgeErr == nil || w.hasMachines.Load():
		return w.Backend.RecordTrouble(ctx, w.id, "")
	default:
		return w.Backend.RecordTrouble(ctx, w.id, forgeErr.Error())
	}
}
