// Package lease renews a controller's lease, and ends the leases of the controllers that have
// stopped renewing theirs. Begin with Renewer. It is not offered to other programs.
//
// No two clocks are compared. A controller gives its lease up when, by its own clock, it has not
// renewed for a while. The others wait longer than that, and measure the wait by counting their own
// renewals. So time in which the database was away counts against nobody.
package lease

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/worker/internal/loop"
)

const (
	renewInterval = time.Second

	// leaseDuration is how long a renewal holds for the controller that made it.
	leaseDuration = 6 * time.Second

	// A controller reads the others' heartbeats each time that it renews. If it reads the same
	// heartbeat more than maxUnchangedRenewals times in a row, it deposes that controller. So many
	// renewals take longer than leaseDuration, so the other has given up by then.
	maxUnchangedRenewals = 8

	// Stall is how long a controller that freezes in a write can hold up the writes of the others.
	Stall = (maxUnchangedRenewals + 2) * renewInterval
)

// Backend is the database, as one controller sees it while it holds one lease.
type Backend interface {
	// Renew renews the lease, and returns the heartbeat of each other controller that holds one.
	// A controller's heartbeat changes with each of its renewals.
	Renew(ctx context.Context) ([]peer.Heartbeat, error)

	// EndPeerLease ends the lease of another controller, unless its heartbeat has changed since.
	EndPeerLease(ctx context.Context, silent peer.Heartbeat) error
}

// Config is what a renewer needs.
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

// Renewer is the worker that renews a lease. It ends with provision.ErrLeaseLost when the lease has
// expired, or another controller has ended it.
type Renewer struct {
	catacomb  catacomb.Catacomb
	config    Config
	expiresAt atomic.Pointer[time.Time]
}

// New starts a renewer, for a lease that has just been taken.
func New(config Config) (*Renewer, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	r := &Renewer{config: config}
	r.extendFrom(time.Now())
	if err := loop.Start(&r.catacomb, r.loop); err != nil {
		return nil, err
	}
	return r, nil
}

// Kill asks the renewer to stop.
func (r *Renewer) Kill() { r.catacomb.Kill(nil) }

// Wait returns once the renewer has stopped.
func (r *Renewer) Wait() error { return r.catacomb.Wait() }

// Valid reports whether the lease holds right now. In a process that was frozen, it is false even
// before the renewer's loop has noticed.
func (r *Renewer) Valid() bool {
	return time.Now().Before(*r.expiresAt.Load())
}

func (r *Renewer) extendFrom(renewedAt time.Time) {
	expiresAt := renewedAt.Add(leaseDuration)
	r.expiresAt.Store(&expiresAt)
}

func (r *Renewer) loop(ctx context.Context) error {
	// Deposing waits its turn among the database's writes. No renewal may wait for that, so it runs
	// in the background, and is cancelled and waited for when the loop ends.
	var deposing sync.WaitGroup
	defer deposing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var detector silenceDetector
	for {
		select {
		case <-r.catacomb.Dying():
			return r.catacomb.ErrDying()
		case <-time.After(renewInterval):
		}

		heartbeats, err := r.renew(ctx)
		if errors.Is(err, provision.ErrLeaseLost) {
			return err
		}
		if err != nil {
			// The others may not have reached the database either, so their silence is counted
			// anew.
			detector = silenceDetector{}
			continue
		}
		for _, silent := range detector.observe(heartbeats) {
			deposing.Go(func() { r.depose(ctx, silent) })
		}
	}
}

// renew renews the lease once, and returns the heartbeats of the other controllers.
func (r *Renewer) renew(ctx context.Context) ([]peer.Heartbeat, error) {
	began := time.Now()
	ctx, cancel := context.WithDeadline(ctx, *r.expiresAt.Load())
	defer cancel()

	heartbeats, err := r.config.Backend.Renew(ctx)
	if !r.Valid() {
		return nil, errors.Annotatef(provision.ErrLeaseLost, "it was not renewed within %v", leaseDuration)
	}
	if err != nil {
		r.config.Logger.Debugf("cannot renew the lease: %v", err)
		return nil, err
	}

	// The lease counts from the call's start, the earliest at which others can have seen it.
	r.extendFrom(began)
	return heartbeats, nil
}

func (r *Renewer) depose(ctx context.Context, silent peer.Heartbeat) {
	r.config.Logger.Warningf("controller %s has not renewed its lease, so its models move", silent.Name)

	ctx, cancel := context.WithTimeout(ctx, leaseDuration)
	defer cancel()
	if err := r.config.Backend.EndPeerLease(ctx, silent); err != nil {
		r.config.Logger.Warningf("cannot end the lease of controller %s: %v", silent.Name, err)
	}
}

// A silenceDetector finds the controllers whose heartbeats have stopped changing. The zero value
// has seen none.
type silenceDetector struct {
	// timesSeen counts the renewals in a row, up to the latest, that returned each heartbeat.
	timesSeen map[peer.Heartbeat]int
}

// observe takes the heartbeats that a renewal returned, and returns those that are silent.
func (d *silenceDetector) observe(heartbeats []peer.Heartbeat) (silent []peer.Heartbeat) {
	timesSeen := map[peer.Heartbeat]int{}
	for _, heartbeat := range heartbeats {
		timesSeen[heartbeat] = d.timesSeen[heartbeat] + 1
		if timesSeen[heartbeat] > maxUnchangedRenewals {
			silent = append(silent, heartbeat)
		}
	}
	d.timesSeen = timesSeen
	return silent
}
