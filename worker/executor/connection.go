package executor

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/backoff"
)

// shutdownGrace is how long an executor that is stopping still tries to reach the controller.
const shutdownGrace = 5 * time.Second

// connect keeps a stream to the controller in the background, until disconnect is called.
func (e *Executor) connect(ctx context.Context) (disconnect func()) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup

	// The stream waits for the first scan, so that the first offer has the host's engines.
	firstScan := make(chan struct{})
	background.Go(func() {
		e.keepOfferCurrent(ctx, sync.OnceFunc(func() { close(firstScan) }))
	})
	background.Go(func() {
		<-firstScan
		e.keepStreamOpen(ctx)
	})

	return func() {
		cancel()
		background.Wait()
	}
}

// keepStreamOpen dials again after every failure, until ctx ends. That includes a controller that
// does not know the executor's token.
func (e *Executor) keepStreamOpen(ctx context.Context) {
	pause := backoff.Redial()
	for {
		began := time.Now()
		err := e.config.Backend.Serve(ctx, e.offer, e.offerChanged, e.handleNotification)
		if ctx.Err() != nil {
			return
		}

		wasConnected := e.connected.Swap(false)
		if wasConnected {
			pause.NoteStreamEnded(time.Since(began))
		}
		e.noteStreamError(err, wasConnected)
		if !pause.Wait(ctx) {
			return
		}
	}
}

func (e *Executor) handleNotification(notification job.Notification) {
	wasConnected := e.connected.Swap(true)
	if !wasConnected {
		e.config.Logger.Infof("connected to the controller")
	}

	e.mu.Lock()
	e.stopRequests = notification.Stops
	e.mu.Unlock()
	e.notified.send()
}

// noteStreamError logs a lost connection, but not a dial that fails as the one before it did.
func (e *Executor) noteStreamError(err error, wasConnected bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if wasConnected || err.Error() != e.streamError {
		e.streamError = err.Error()
		e.config.Logger.Warningf("not connected to the controller, and will keep trying: %v", err)
	}
}

// startClaim claims a job in the background. The caller must read the answer.
func (e *Executor) startClaim(ctx context.Context) <-chan *job.Order {
	answer := make(chan *job.Order)
	go func() { answer <- e.claim(ctx) }()
	return answer
}

// claim asks for a job until the controller answers, and returns nil if it gets none.
func (e *Executor) claim(ctx context.Context) *job.Order {
	// Every try has the same secret, so a claim whose answer was lost gets the same job again.
	secret := rand.Text()

	var order *job.Order
	err := retryWhileAway(ctx, func(ctx context.Context) error {
		// A call that is under way is not given up at once, since the controller may have granted
		// it.
		ctx, cancel := withShutdownGrace(ctx)
		defer cancel()

		var err error
		order, err = e.config.Backend.Claim(ctx, e.offer(), secret)
		return err
	})
	if err == nil {
		return order
	}

	// A token that the controller refuses fails the stream too, and is logged there.
	if ctx.Err() == nil && !errors.Is(err, errors.Unauthorized) {
		e.config.Logger.Warningf("cannot claim a job: %v", err)
	}
	return nil
}

// retryWhileAway repeats a call, with back-off, until the controller has answered it or ctx ends.
// It returns the error of the last try.
func retryWhileAway(ctx context.Context, call func(context.Context) error) error {
	pause := backoff.Retry()
	for {
		err := call(ctx)
		if !errors.Is(err, job.ErrAway) {
			return err
		}
		if !pause.Wait(ctx) {
			return err
		}
	}
}

// withShutdownGrace returns a context that ends shutdownGrace after its parent.
func withShutdownGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	detach := context.AfterFunc(parent, func() { time.AfterFunc(shutdownGrace, cancel) })
	return ctx, func() {
		detach()
		cancel()
	}
}
