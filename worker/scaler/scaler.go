package scaler

import (
	"context"
	"reflect"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/worker/internal/loop"
)

// expiryCheckInterval is how often a model's sources are read unasked, since a pool expires without any write.
const expiryCheckInterval = time.Minute

// Scaler is the worker that runs one worker for each of a model's sources.
type Scaler struct {
	catacomb catacomb.Catacomb
	config   Config
	workers  map[ci.SourceID]*sourceWorker

	// lateRegistrations outlasts the worker of its source, whose very end may cut a registration off.
	lateRegistrations map[ci.SourceID]*lateRegistrations
}

// New starts a Scaler.
func New(config Config) (*Scaler, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Scaler{config: config, workers: map[ci.SourceID]*sourceWorker{}, lateRegistrations: map[ci.SourceID]*lateRegistrations{}}
	if err := loop.Start(&s.catacomb, s.loop); err != nil {
		return nil, errors.Trace(err)
	}
	return s, nil
}

// Kill asks the scaler to stop. Runners keep running.
func (s *Scaler) Kill() { s.catacomb.Kill(nil) }

// Wait returns once the scaler has stopped.
func (s *Scaler) Wait() error { return s.catacomb.Wait() }

func (s *Scaler) loop(ctx context.Context) error {
	sources := s.config.Backend.WatchSources()
	if err := s.catacomb.Add(sources); err != nil {
		return errors.Trace(err)
	}
	for {
		var expiryCheck <-chan time.Time
		if len(s.workers) > 0 {
			expiryCheck = time.After(expiryCheckInterval)
		}
		select {
		case <-s.catacomb.Dying():
			return s.catacomb.ErrDying()
		case _, ok := <-sources.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
		case <-expiryCheck:
		}
		if err := s.reconcile(ctx); err != nil {
			return err
		}
	}
}

// reconcile stops the workers of the sources that have changed or gone, and starts one for each that lacks it.
func (s *Scaler) reconcile(ctx context.Context) error {
	for {
		sources, err := s.config.Backend.Sources(ctx)
		if err != nil {
			return errors.Annotate(err, "cannot read the forges")
		}
		wanted := map[ci.SourceID]ci.Source{}
		for _, source := range sources {
			wanted[source.Forge.SourceID()] = source
		}

		hasStoppedAny, err := s.stopOutdatedWorkers(wanted)
		if err != nil {
			return err
		}
		// A worker may have stored a session until its last moment, so the sources are then read again.
		if !hasStoppedAny {
			return s.startLackingWorkers(wanted)
		}
	}
}

func (s *Scaler) stopOutdatedWorkers(wanted map[ci.SourceID]ci.Source) (hasStoppedAny bool, _ error) {
	for id, running := range s.workers {
		source, isWanted := wanted[id]
		if isWanted && isSameSource(source, running.source) && !running.hasReleased.Load() {
			continue
		}
		if err := worker.Stop(running); err != nil {
			return false, errors.Trace(err)
		}
		hasStoppedAny = true
		delete(s.workers, id)
		if !isWanted {
			delete(s.lateRegistrations, id)
		}
	}
	return hasStoppedAny, nil
}

func (s *Scaler) startLackingWorkers(wanted map[ci.SourceID]ci.Source) error {
	for id, source := range wanted {
		if s.workers[id] != nil {
			continue
		}
		if s.lateRegistrations[id] == nil {
			s.lateRegistrations[id] = &lateRegistrations{}
		}
		started, err := startSourceWorker(s.config, source, s.lateRegistrations[id])
		if err != nil {
			return err
		}
		if err := s.catacomb.Add(started); err != nil {
			return errors.Trace(err)
		}
		s.workers[id] = started
	}
	return nil
}

// isSameSource reports whether a client for one source would be a client for the other. The session is the
// client's own doing.
func isSameSource(a, b ci.Source) bool {
	a.Session = b.Session
	return reflect.DeepEqual(a, b)
}
