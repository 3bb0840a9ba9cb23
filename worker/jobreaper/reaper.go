// Package jobreaper gives up the jobs whose executors have been silent for too
// long. It is not offered to other programs.
package jobreaper

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// awakeGrace is the least time that executors have to find a controller that has
// started. It is above the longest wait between their tries.
const awakeGrace = 15 * time.Second

// Backend is the record of the jobs that are running.
type Backend interface {
	WatchLeases() watcher.Notify
	Leases(ctx context.Context) ([]job.Lease, error)
	Expire(ctx context.Context, lease job.Lease) error
}

// Config is what a keeper needs.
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

// Reaper is the worker that keeps the leases of all a controller's jobs.
type Reaper struct {
	catacomb catacomb.Catacomb
	config   Config
	awake    time.Time
}

// New starts a keeper.
func New(config Config) (*Reaper, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	k := &Reaper{config: config, awake: time.Now()}
	return k, loop.Start(&k.catacomb, k.loop)
}

// Kill asks the keeper to stop.
func (k *Reaper) Kill() { k.catacomb.Kill(nil) }

// Wait returns once the keeper has stopped.
func (k *Reaper) Wait() error { return k.catacomb.Wait() }

func (k *Reaper) loop(ctx context.Context) error {
	changes, executors := k.config.Backend.WatchLeases(), k.config.Executors.Watch()
	if err := loop.Adopt(&k.catacomb, changes, executors); err != nil {
		return errors.Trace(err)
	}
	var leases []job.Lease
	var alarm <-chan time.Time
	for {
		var err error
		ok := true
		select {
		case <-k.catacomb.Dying():
			return k.catacomb.ErrDying()
		case _, ok = <-changes.Changes():
			leases, err = k.config.Backend.Leases(ctx)
		case _, ok = <-executors.Changes():
		case <-alarm:
		}
		if !ok {
			return loop.ErrWatcherClosed
		}
		if err == nil {
			alarm, err = k.review(ctx, leases)
		}
		if err != nil {
			return errors.Annotate(err, "cannot keep the leases of jobs")
		}
	}
}

// review ends the leases that have run out, and returns an alarm for the next.
func (k *Reaper) review(ctx context.Context, leases []job.Lease) (<-chan time.Time, error) {
	now := time.Now() // before the clock is asked, so that no freeze can fall between the two unnoticed
	var waits []time.Duration
	holders := map[job.ExecutorID]bool{}
	for _, lease := range leases {
		holders[lease.Executor] = true
		connected, holding := k.config.Executors.Holding(lease.Executor, lease.Job)
		deadline := lease.Started.Add(lease.Timeout)
		switch heard := k.config.Executors.Heard(lease.Executor); {
		case connected: // its heartbeats are for other jobs
		case heard.IsZero(): // time in which the controller was away does not count
			deadline = instant.Latest(deadline, k.awake.Add(max(lease.Timeout, awakeGrace)))
		default:
			deadline = instant.Latest(deadline, heard.Add(lease.Timeout))
		}
		// Nor does time in which it was frozen.
		deadline = instant.Latest(deadline, k.config.Clock.Thawed().Add(max(lease.Timeout, awakeGrace)))
		switch wait := deadline.Sub(now); {
		case holding:
		case wait > 0:
			waits = append(waits, wait)
		default:
			if err := k.config.Backend.Expire(ctx, lease); err != nil {
				return nil, err
			}
		}
	}
	k.config.Executors.Forget(holders)
	if len(waits) == 0 {
		return nil, nil
	}
	return time.After(slices.Min(waits)), nil
}
