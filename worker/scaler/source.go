package scaler

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/worker/internal/loop"
)

const (
	// After a forge has failed, the next try waits for firstRetryDelay. That doubles up to maxRetryDelay.
	firstRetryDelay = time.Second
	maxRetryDelay   = 15 * time.Second

	// closeTimeout is how long a worker that is stopping waits for the forge. Its successor mends the rest.
	closeTimeout = 2 * time.Second

	// cleanUpTimeout is how long a source that no pool takes jobs from is kept, if its forge keeps failing.
	cleanUpTimeout = 24 * time.Hour
)

// A sourceWorker looks after one source, for as long as that stays the same.
type sourceWorker struct {
	catacomb catacomb.Catacomb
	Config

	id     ci.SourceID
	source ci.Source
	client forge.Client

	// sweepWanted asks for a sweep soon. runnersGone is closed once a source without pools has no runner left.
	sweepWanted chan struct{}
	runnersGone chan struct{}
	late        *lateRegistrations

	// hasMachines is set while a machine has a runner of the source, or waits for one.
	hasMachines atomic.Bool

	// hasReleased is set once the worker has no more to do.
	hasReleased atomic.Bool
}

func startSourceWorker(config Config, source ci.Source, late *lateRegistrations) (*sourceWorker, error) {
	w := &sourceWorker{
		Config:      config,
		id:          source.Forge.SourceID(),
		source:      source,
		sweepWanted: make(chan struct{}, 1),
		runnersGone: make(chan struct{}),
		late:        late,
	}
	if err := loop.Start(&w.catacomb, w.loop); err != nil {
		return nil, errors.Trace(err)
	}
	return w, nil
}

// Kill asks the worker to stop.
func (w *sourceWorker) Kill() { w.catacomb.Kill(nil) }

// Wait returns once the worker has stopped.
func (w *sourceWorker) Wait() error { return w.catacomb.Wait() }

func (w *sourceWorker) loop(ctx context.Context) error {
	saveSession := func(ctx context.Context, session string) error { return w.Backend.SaveSession(ctx, w.id, session) }
	var err error
	w.client, err = w.Forges.Open(w.source, saveSession)
	if err != nil {
		return w.awaitAnotherCredential(ctx, err)
	}

	defer w.closeClient(ctx)
	// What an earlier worker could not do says nothing of this one's clean-up.
	if err := w.recordCleanUp(ctx, nil); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.reconcileRunners(ctx) })
	group.Go(func() error { return w.sweepRegularly(ctx) })
	if w.source.Watched {
		group.Go(func() error { return w.watchQueue(ctx) })
	} else {
		group.Go(func() error { return w.giveUpInTime(ctx) })
	}
	return group.Wait()
}

// awaitAnotherCredential is all that a worker without a client can do. Another credential brings another worker.
func (w *sourceWorker) awaitAnotherCredential(ctx context.Context, cause error) error {
	if err := w.Backend.RecordTrouble(ctx, w.id, cause.Error()); err != nil {
		return err
	}
	if !w.source.Watched {
		return w.giveUpInTime(ctx)
	}
	<-ctx.Done()
	return nil
}

func (w *sourceWorker) closeClient(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := w.client.Close(ctx); err != nil {
		w.Logger.Debugf("cannot end the session at %s: %v", w.source.Forge.URL, err)
	}
}

// giveUpInTime forgets a source that could not be cleaned up for a long time, as when its forge has closed.
func (w *sourceWorker) giveUpInTime(ctx context.Context) error {
	for sleep(ctx, cleanUpTimeout) {
		// A job may run for longer than that, and its runner is still to be removed afterwards.
		runners, err := w.Backend.Runners(ctx, w.id)
		if err != nil {
			return err
		}
		if !anyHasMachine(runners) {
			w.Logger.Warningf("gave up removing %d runners from %s; remove them there by hand", len(runners), w.source.Forge.URL)
			return w.forgetSource(ctx)
		}
	}
	return nil
}

func anyHasMachine(runners []ci.Runner) bool {
	for _, runner := range runners {
		if runner.Stage != ci.Ended {
			return true
		}
	}
	return false
}

func (w *sourceWorker) forgetSource(ctx context.Context) error {
	w.hasReleased.Store(true)
	return w.Backend.ForgetSource(ctx, w.id)
}

// checkLease keeps a controller that wakes from a freeze from acting on what it read before.
func (w *sourceWorker) checkLease() error {
	if !w.HoldsLease() {
		return provision.ErrLeaseLost
	}
	return nil
}

// retryDelay returns how long to wait after some failures in a row.
func retryDelay(failures int) time.Duration {
	const maxDoublings = 10
	return min(firstRetryDelay<<min(max(0, failures-1), maxDoublings), maxRetryDelay)
}

// sleep waits for a time, and returns false if ctx has ended first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
