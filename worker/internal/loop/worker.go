package loop

import (
	"context"

	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/internal/watcher"
)

// Follower is a ready-made worker, for a task that is too small to need a type of its own.
type Follower struct {
	catacomb catacomb.Catacomb
}

// NewFollower starts a worker that calls handle with the keys of each of a watcher's events. The
// worker stops the watcher when it ends.
func NewFollower[K comparable](
	changes watcher.Watcher[K], handle func(ctx context.Context, keys []K) error,
) (*Follower, error) {
	w := &Follower{}
	err := Start(&w.catacomb, func(ctx context.Context) error {
		return Follow(&w.catacomb, changes, func(keys []K) error { return handle(ctx, keys) })
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// NewRunner starts a worker that calls run once, with a context that ends when the worker is
// killed.
func NewRunner(run func(context.Context)) *Follower {
	w := &Follower{}
	// Start fails only for a catacomb that has been used before.
	_ = Start(&w.catacomb, func(ctx context.Context) error {
		run(ctx)
		return nil
	})
	return w
}

// NewIdle starts a worker that only waits to be killed.
func NewIdle() *Follower {
	return NewRunner(func(ctx context.Context) { <-ctx.Done() })
}

// Kill asks the worker to stop.
func (w *Follower) Kill() { w.catacomb.Kill(nil) }

// Wait returns once the worker has stopped.
func (w *Follower) Wait() error { return w.catacomb.Wait() }
