// Package loop has what the main loops of Croft's workers share. Begin with Start.
//
// A worker runs its loop in a catacomb, from the library juju/worker. The catacomb knows whether
// the worker has been killed, keeps its error, and stops its children when it ends.
package loop

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/internal/watcher"
)

// ErrWatcherClosed is the error of a loop whose watcher has stopped before the loop has.
const ErrWatcherClosed = errors.ConstError("a watcher closed")

// Start runs work in a catacomb, in the background, with a context that ends when the catacomb is
// killed. An error that work returns after that only says that it was cut off, and is dropped.
func Start(site *catacomb.Catacomb, work func(context.Context) error) error {
	run := func() error {
		err := work(site.Context(context.Background()))
		select {
		case <-site.Dying():
			return site.ErrDying()
		default:
			return err
		}
	}
	return errors.Trace(catacomb.Invoke(catacomb.Plan{Site: site, Work: run}))
}

// Adopt makes running workers the children of a catacomb. If the catacomb is dying, Adopt stops
// them all and returns the first error.
func Adopt(site *catacomb.Catacomb, children ...worker.Worker) error {
	var firstErr error
	for _, child := range children {
		// Add stops a worker that it cannot take, so it is called for each, also after an error.
		err := site.Add(child)
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// Follow is the whole loop of a worker that has one watcher. It makes the watcher a child of the
// catacomb, and calls handle with the keys of each event, until handle fails or the catacomb dies.
func Follow[K comparable](site *catacomb.Catacomb, changes watcher.Watcher[K], handle func(keys []K) error) error {
	if err := site.Add(changes); err != nil {
		return errors.Trace(err)
	}
	for {
		select {
		case <-site.Dying():
			return site.ErrDying()
		case event, ok := <-changes.Changes():
			if !ok {
				return ErrWatcherClosed
			}
			if err := handle(event.Keys); err != nil {
				return errors.Trace(err)
			}
		}
	}
}
