package scaler

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
)

const (
	// A source is swept once in sweepInterval while it has runners, and otherwise once in idleSweepInterval.
	sweepInterval     = time.Minute
	idleSweepInterval = 10 * time.Minute

	// A registration whose answer was lost is taken to make its runner within lateRegistrationTime, or never.
	// Until then, the source is swept once in quickSweepInterval.
	lateRegistrationTime = 30 * time.Second
	quickSweepInterval   = 5 * time.Second
)

// lateRegistrations remembers until when a call of unknown outcome could still make a runner. The zero value
// expects none.
type lateRegistrations struct {
	until atomic.Pointer[time.Time]
}

func (l *lateRegistrations) arePossibleAt(moment time.Time) bool {
	until := l.until.Load()
	return until != nil && moment.Before(*until)
}

// expectLateRegistration takes in that a call may have made a runner which is not on record.
func (w *sourceWorker) expectLateRegistration() {
	w.late.until.Store(new(time.Now().Add(lateRegistrationTime)))
	select {
	case w.sweepWanted <- struct{}{}:
	default: // A sweep is wanted already.
	}
}

// sweepRegularly sweeps the source until it has neither pools nor runners, and then removes it.
func (w *sourceWorker) sweepRegularly(ctx context.Context) error {
	for {
		began := time.Now()
		isLast := isClosed(w.runnersGone)
		isClean, err := w.sweep(ctx)
		if err != nil {
			return err
		}

		mayMissRunner := w.late.arePossibleAt(began)
		switch {
		case isLast && isClean && !mayMissRunner:
			return w.release(ctx)
		case isLast || mayMissRunner:
			sleep(ctx, quickSweepInterval)
		default:
			w.awaitNextSweep(ctx, began, isClean)
		}
		if ctx.Err() != nil {
			return errors.Trace(ctx.Err())
		}
	}
}

func (w *sourceWorker) awaitNextSweep(ctx context.Context, lastBegan time.Time, wasClean bool) {
	for {
		select {
		case <-time.After(sweepInterval):
			if !wasClean || w.hasMachines.Load() || time.Since(lastBegan) >= idleSweepInterval {
				return
			}
		case <-w.sweepWanted:
			sleep(ctx, time.Until(lastBegan.Add(quickSweepInterval)))
			return
		case <-w.runnersGone:
			return
		case <-ctx.Done():
			return
		}
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// sweep removes the runners that have the model's name and no machine. It reports whether none is left. Its
// error is the backend's.
func (w *sourceWorker) sweep(ctx context.Context) (isClean bool, _ error) {
	asked := time.Now()
	listed, forgeErr := w.client.Runners(ctx)
	if forgeErr != nil {
		w.Logger.Debugf("cannot list the runners of %s: %v", w.source.Forge.URL, forgeErr)
		return false, w.recordCleanUp(ctx, forgeErr)
	}
	strays, err := w.Backend.RecordRunnerList(ctx, w.id, listed, asked)
	if err != nil {
		return false, errors.Annotate(err, "cannot record the list of runners")
	}

	var lastErr error
	for _, stray := range strays.Runners {
		if err := w.checkLease(); err != nil {
			return false, err
		}
		if forgeErr := w.removeStray(ctx, stray); forgeErr != nil {
			w.Logger.Warningf("cannot remove the stray runner %s from %s: %v", stray.Name, w.source.Forge.URL, forgeErr)
			lastErr = forgeErr
		}
	}
	return lastErr == nil && !strays.Undecided, w.recordCleanUp(ctx, lastErr)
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
		if err := w.recordCleanUp(ctx, forgeErr); err != nil {
			return err
		}
		sleep(ctx, retryDelay(failures))
	}
}
