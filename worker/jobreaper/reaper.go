// Package jobreaper gives up the running jobs whose executors have been silent about them for too
// long. It is not offered to other programs.
//
// Begin with Reaper. The rule for when a job's lease expires is in expiry.go.
package jobreaper

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of the jobs that are running.
type Backend interface {
	WatchLeases() watcher.Notify
	Leases(ctx context.Context) ([]job.Lease, error)

	// Expire marks a lease's job as lost.
	Expire(ctx context.Context, lease job.Lease) error
}

// Config is what a reaper needs.
type Config struct {
	Backend   Backend
	Executors *presence.Executors
	Clock     *uptime.Clock
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Executors == nil || c.Clock == nil {
		return errors.NotValidf("nil Backend, Executors or Clock")
	}
	return nil
}

// Reaper is the worker that expires the leases of jobs. One serves all models, since an import
// belongs to none.
type Reaper struct {
	catacomb  catacomb.Catacomb
	config    Config
	startedAt time.Time

	// leases are those that were last read.
	leases []job.Lease

	// nextExpiry fires when the first of the leases may expire. It is nil if none can.
	nextExpiry <-chan time.Time
}

// New starts a reaper.
func New(config Config) (*Reaper, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	r := &Reaper{config: config, startedAt: time.Now()}
	if err := loop.Start(&r.catacomb, r.loop); err != nil {
		return nil, err
	}
	return r, nil
}

// Kill asks the reaper to stop.
func (r *Reaper) Kill() { r.catacomb.Kill(nil) }

// Wait returns once the reaper has stopped.
func (r *Reaper) Wait() error { return r.catacomb.Wait() }

func (r *Reaper) loop(ctx context.Context) error {
	const failure = "cannot keep the leases of jobs"

	leaseChanges := r.config.Backend.WatchLeases()
	executorChanges := r.config.Executors.Watch()
	if err := loop.Adopt(&r.catacomb, leaseChanges, executorChanges); err != nil {
		return errors.Trace(err)
	}

	for {
		select {
		case <-r.catacomb.Dying():
			return r.catacomb.ErrDying()

		case _, ok := <-leaseChanges.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			leases, err := r.config.Backend.Leases(ctx)
			if err != nil {
				return errors.Annotate(err, failure)
			}
			r.leases = leases

		case _, ok := <-executorChanges.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}

		case <-r.nextExpiry:
		}

		if err := r.expireLeases(ctx); err != nil {
			return errors.Annotate(err, failure)
		}
		r.pruneHeartbeats()
	}
}

// expireLeases ends the leases that have run out, and sets nextExpiry for the others.
func (r *Reaper) expireLeases(ctx context.Context) error {
	// The time is read before the uptime clock is, so that no freeze can fall between the two
	// unnoticed.
	now := time.Now()

	var earliest time.Time
	for _, lease := range r.leases {
		expiresAt, canExpire := expiryTime(lease, r.gatherFacts(lease))
		switch {
		case !canExpire:
		case !expiresAt.After(now):
			if err := r.config.Backend.Expire(ctx, lease); err != nil {
				return err
			}
		case earliest.IsZero() || expiresAt.Before(earliest):
			earliest = expiresAt
		}
	}

	r.nextExpiry = nil
	if !earliest.IsZero() {
		r.nextExpiry = time.After(earliest.Sub(now))
	}
	return nil
}

func (r *Reaper) gatherFacts(lease job.Lease) leaseFacts {
	connected, hasJob := r.config.Executors.Lookup(lease.Executor, lease.Job)
	return leaseFacts{
		executorConnected: connected,
		executorHasJob:    hasJob,
		lastHeartbeat:     r.config.Executors.LastHeartbeat(lease.Executor),
		controllerStarted: r.startedAt,
		controllerResumed: r.config.Clock.LastResumed(),
	}
}

// pruneHeartbeats lets presence forget the executors that have gone and hold no lease.
func (r *Reaper) pruneHeartbeats() {
	holders := map[job.ExecutorID]bool{}
	for _, lease := range r.leases {
		holders[lease.Executor] = true
	}
	r.config.Executors.PruneHeartbeats(holders)
}
