package scaler

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
)

const (
	// A source is swept once in sweepInterval while it has runners, and otherwise once in idleSweepInterval.
	sweepInterval     = time.Minute
	idleSweepInterval = 10 * time.Minute

	// A registration whose answer was lost is taken to have made its runner within doubtTime, or never. Until
	// then, the source is swept once in doubtSweepInterval.
	doubtTime          = 30 * time.Second
	doubtSweepInterval = 5 * time.Second
)

// noteDoubt takes in that a registration may have made a runner which is not on record.
func (w *sourceWorker) noteDoubt() {
	w.mu.Lock()
	w.doubtEnds = time.Now().Add(doubtTime)
	w.mu.Unlock()
	select {
	case w.sweepWanted <- struct{}{}:
	default: // A sweep is wanted already.
	}
}

func (w *sourceWorker) isInDoubtAt(moment time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return moment.Before(w.doubtEnds)
}

// sweepRegularly sweeps the source until it has neither pools nor runners, and then removes it.
func (w *sourceWorker) sweepRegularly(ctx context.Context) error {
	hasNoRunner := w.hasNoRunner
	isLastStage := false
	for {
		began := time.Now()
		isClean, err := w.sweep(ctx)
		if err != nil {
			return err
		}
		isSettled := isClean && !w.isInDoubtAt(began)
		if isSettled && isLastStage {
			return w.release(ctx)
		}

		interval := idleSweepInterval
		switch {
		case !isSettled && (isLastStage || w.isInDoubtAt(began)):
			interval = doubtSweepInterval
		case !isSettled || w.runnerCount.Load() > 0:
			interval = sweepInterval
		}
		select {
		case <-time.After(interval):
		case <-w.sweepWanted:
			sleep(ctx, time.Until(began.Add(doubtSweepInterval)))
		case <-hasNoRunner:
			hasNoRunner = nil
			isLastStage = true
		case <-ctx.Done():
			return errors.Trace(ctx.Err())
		}
	}
}

// sweep removes the runners that have the model's name and no machine. It reports whether none is left. Its
// error is the backend's.
func (w *sourceWorker) sweep(ctx context.Context) (isClean bool, _ error) {
	asked := time.Now()
	listed, forgeErr := w.client.Runners(ctx)
	if forgeErr != nil {
		w.Logger.Debugf("cannot list the runners of %s: %v", w.source.Forge.URL, forgeErr)
		return false, w.recordCleanUpFailure(ctx, forgeErr)
	}
	strays, err := w.Backend.RecordRunnerList(ctx, w.id, listed, asked)
	if err != nil {
		return false, errors.Annotate(err, "cannot record the list of runners")
	}

	isClean = !strays.Undecided
	for _, stray := range strays.Runners {
		if err := w.checkLease(); err != nil {
			return false, err
		}
		if forgeErr := w.removeStray(ctx, stray); forgeErr != nil {
			w.Logger.Warningf("cannot remove the stray runner %s from %s: %v", stray.Name, w.source.Forge.URL, forgeErr)
			isClean = false
			if err := w.recordCleanUpFailure(ctx, forgeErr); err != nil {
				return false, err
			}
		}
	}
	return isClean, nil
}

// removeStray leaves a stray alone while it has a job, as one may that was made after a restored backup.
func (w *sourceWorker) removeStray(ctx context.Context, stray ci.ListedRunner) error {
	hasJob, err := w.client.Retire(ctx, stray.ID)
	if err != nil {
		return err
	}
	if hasJob {
		return errors.Errorf("runner %s still has a job", stray.Name)
	}
	return w.client.Remove(ctx, stray.ID)
}

// release removes the source itself, from the forge and then from the record.
func (w *sourceWorker) release(ctx context.Context) error {
	for failures := 1; ; failures++ {
		if err := w.checkLease(); err != nil {
			return err
		}
		forgeErr := w.client.Release(ctx)
		if forgeErr == nil {
			return w.forgetSource(ctx)
		}
		if err := w.recordCleanUpFailure(ctx, forgeErr); err != nil {
			return err
		}
		sleep(ctx, retryDelay(failures))
	}
}
