package controller

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/backoff"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/lease"
)

// resignTimeout is how long a controller that stops tries to give up its lease.
const resignTimeout = 5 * time.Second

// A leaseWorker holds the controller's lease, together with all that is good only while that
// lease lasts. The other workers depend on it, and so stop when it does. A controller that has
// lost its database therefore closes its API, which sends agents to the other controllers, and
// later comes back as if it had restarted.
type leaseWorker struct {
	worker.Worker

	// isValid reports whether the lease is still held at this moment.
	isValid func() bool

	// term is the backend for writes that are allowed only under this lease.
	term *state.Term

	// agents and executors know who is connected.
	agents    *presence.Tracker
	executors *presence.Executors
}

// startLeaseWorker takes a lease, however long that takes, and starts the worker that holds it.
func (c *Controller) startLeaseWorker(dependency.Context) (worker.Worker, error) {
	term := c.firstTerm.Swap(nil)
	if term == nil {
		var err error
		term, err = c.awaitNewTerm()
		if err != nil {
			return nil, err
		}
	}

	held := &leaseWorker{
		term:      term,
		agents:    presence.NewTracker(c.state.Clock()),
		executors: &presence.Executors{},
	}
	if c.state.Shared() {
		renewer, err := lease.New(lease.Config{Backend: term, Logger: c.logs.GetLogger("croft.lease")})
		if err != nil {
			return nil, err
		}
		held.Worker = renewer
		held.isValid = renewer.Valid
		held.agents.Lag = lease.Stall
	} else {
		// On SQLite the directory's lock is the lease, so there is nothing to renew or to lose.
		held.Worker = loop.NewIdle()
		held.isValid = func() bool { return true }
	}

	c.currentLease.Store(held)
	return held, nil
}

// awaitNewTerm tries to take a lease until it has one, the controller stops, or no try can succeed.
func (c *Controller) awaitNewTerm() (*state.Term, error) {
	logger := c.logs.GetLogger("croft.lease")
	pause := backoff.Retry()
	lastLogged := ""
	for {
		term, err := c.state.BeginTerm(c.lifetime)
		if err == nil {
			logger.Infof("has a new lease, and serves again")
			return term, nil
		}
		if engine.Fatal(err) {
			return nil, err
		}
		if running := pause.Wait(c.lifetime); !running {
			return nil, err
		}
		if err.Error() != lastLogged {
			lastLogged = err.Error()
			logger.Warningf("cannot take a lease, and will keep trying: %v", err)
		}
	}
}

// restartIfLeaseLost filters the lease worker's error. After a lost lease, the engine starts the
// worker again at once, without its usual back-off.
func (c *Controller) restartIfLeaseLost(err error) error {
	if !errors.Is(err, provision.ErrLeaseLost) {
		return err
	}
	c.logs.GetLogger("croft.lease").Warningf("stops serving: %v", err)
	return dependency.ErrBounce
}

// validLease returns the lease worker, or nil if the controller holds no lease at this moment.
func (c *Controller) validLease() *leaseWorker {
	held := c.currentLease.Load()
	if held == nil || !held.isValid() {
		return nil
	}
	return held
}

// checkReady returns the reason why the controller cannot serve, or nil if it can.
func (c *Controller) checkReady(ctx context.Context) error {
	if c.validLease() == nil {
		return provision.ErrLeaseLost
	}
	return c.state.Ping(ctx)
}

// resignLease lets the other controllers take over without waiting for the lease to expire.
func (c *Controller) resignLease() {
	held := c.validLease()
	if held == nil || !c.state.Shared() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), resignTimeout)
	defer cancel()
	_ = held.term.Resign(ctx) // If this fails, the lease expires by itself.
}
