// Package stackscheduler wakes the stacks of all models: when a job's turn comes, when auto-apply has
// something to do, when a check for drift is due, and when a pool's outputs change.
//
// It only says when to look. What to do is decided by the backend, inside its transactions. Begin with
// Scheduler. It is not offered to other programs.
package stackscheduler

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/internal/deadlines"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// retryDelay is how long a model waits after its stacks could not be reconciled.
const retryDelay = 5 * time.Second

// Backend is the record of the stacks.
type Backend interface {
	// WatchStacks watches for the models in which there may be something to do.
	WatchStacks(ctx context.Context) (watcher.Watcher[model.UUID], error)

	// ReconcileStacks does that. It returns when to call again at the latest, or the zero time.
	ReconcileStacks(ctx context.Context, modelUUID model.UUID) (time.Time, error)
}

// Config is what a scheduler needs.
type Config struct {
	Backend Backend
	Logger  loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil {
		return errors.NotValidf("nil Backend")
	}
	return nil
}

// Scheduler is the worker. Each controller has one.
type Scheduler struct {
	catacomb catacomb.Catacomb
	config   Config

	// due has when each model is to be reconciled, even if nothing changes.
	due deadlines.Queue[model.UUID]
}

// New starts a scheduler.
func New(config Config) (*Scheduler, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Scheduler{config: config}
	if err := loop.Start(&s.catacomb, s.loop); err != nil {
		return nil, err
	}
	return s, nil
}

// Kill asks the scheduler to stop.
func (s *Scheduler) Kill() { s.catacomb.Kill(nil) }

// Wait returns once the scheduler has stopped.
func (s *Scheduler) Wait() error { return s.catacomb.Wait() }

func (s *Scheduler) loop(ctx context.Context) error {
	changes, err := s.config.Backend.WatchStacks(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch the stacks")
	}
	if err := s.catacomb.Add(changes); err != nil {
		return errors.Trace(err)
	}

	for {
		select {
		case <-s.catacomb.Dying():
			return s.catacomb.ErrDying()
		case event, ok := <-changes.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			for _, modelUUID := range event.Keys {
				s.due.Set(modelUUID, time.Now())
			}
		case <-s.nextDue():
		}
		s.reconcileDueModels(ctx)
	}
}

// nextDue returns a channel that fires when the first model is due. It is nil if none ever is.
func (s *Scheduler) nextDue() <-chan time.Time {
	if s.due.Len() == 0 {
		return nil
	}
	return time.After(time.Until(s.due.Next()))
}

// reconcileDueModels lets no model's failure hold up the queues of the others.
func (s *Scheduler) reconcileDueModels(ctx context.Context) {
	for _, modelUUID := range s.due.Due(time.Now()) {
		next, err := s.config.Backend.ReconcileStacks(ctx, modelUUID)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.config.Logger.Warningf("cannot schedule the stacks of model %s: %v", modelUUID, err)
			s.due.Set(modelUUID, time.Now().Add(retryDelay))
		case !next.IsZero():
			s.due.Set(modelUUID, next)
		}
	}
}
