// Package loop has what the loops of catacomb workers share.
package loop

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/internal/watcher"
)

// ErrWatcherClosed is a loop's error when a watcher stops before it does.
const ErrWatcherClosed = errors.ConstError("a watcher closed")

// Start runs work in a catacomb, with a context that ends when that is killed.
// An error that work returns after that only says that it was cut off, and is dropped.
func Start(site *catacomb.Catacomb, work func(context.Context) error) error {
	return errors.Trace(catacomb.Invoke(catacomb.Plan{Site: site, Work: func() error {
		err := work(site.Context(context.Background()))
		select {
		case <-site.Dying():
			return site.ErrDying()
		default:
			return err
		}
	}}))
}

// Adopt hands workers that are already running to a catacomb. If that is dying, it stops them all.
func Adopt(site *catacomb.Catacomb, workers ...worker.Worker) error {
	var firstErr error
	for _, w := range workers {
		// Add stops a worker that it cannot take, so it is called for each.
		if err := site.Add(w); err != nil && firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// Follow is the loop of a worker that reacts to one watcher, which it takes over.
func Follow[K comparable](site *catacomb.Catacomb, w watcher.Watcher[K], react func(keys []K) error) error {
	if err := site.Add(w); err != nil {
		return errors.Trace(err)
	}
	for {
		select {
		case <-site.Dying():
			return site.ErrDying()
		case event, ok := <-w.Changes():
			if !ok {
				return ErrWatcherClosed
			}
			if err := react(event.Keys); err != nil {
				return errors.Trace(err)
			}
		}
	}
}

// Follower is the worker for a job so small that it is one function of one watcher.
type Follower struct{ catacomb catacomb.Catacomb }

// NewFollower starts a follower, which takes the watcher over.
func NewFollower[K comparable](w watcher.Watcher[K], react func(ctx context.Context, keys []K) error) (*Follower, error) {
	f := &Follower{}
	return f, Start(&f.catacomb, func(ctx context.Context) error {
		return Follow(&f.catacomb, w, func(keys []K) error { return react(ctx, keys) })
	})
}

// Kill asks the follower to stop.
func (f *Follower) Kill() { f.catacomb.Kill(nil) }

// Wait returns once the follower has stopped.
func (f *Follower) Wait() error { return f.catacomb.Wait() }

// NewRunner returns a worker that runs a function, whose context ends when the worker is killed.
func NewRunner(run func(context.Context)) *Follower {
	f := &Follower{}
	_ = Start(&f.catacomb, func(ctx context.Context) error { // a new catacomb always starts
		run(ctx)
		return nil
	})
	return f
}

// NewIdle returns a worker that only waits to be killed.
func NewIdle() *Follower {
	return NewRunner(func(ctx context.Context) { <-ctx.Done() })
}
