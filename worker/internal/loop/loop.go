// Package loop has what the loops of catacomb workers share.
package loop

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/watcher"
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
