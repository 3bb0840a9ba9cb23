package executor

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/backoff"
	"github.com/croftworks/croft/worker/internal/terraform"
)

const (
	// surveyPause is how often the executor looks for engines that have come or gone.
	surveyPause = 5 * time.Second

	// sandboxPause is how often an idle executor that cannot make a sandbox tries again. A job always does.
	sandboxPause = time.Minute

	// grace is how long an executor that is leaving still tries to reach the controller.
	grace = 5 * time.Second
)

// survey keeps the offer's engines up to date, and closes first once it has looked.
// A program that hangs then holds up no heartbeat.
func (e *Executor) survey(ctx context.Context, first chan<- struct{}) {
	var sandboxTried time.Time
	for {
		if time.Since(sandboxTried) > sandboxPause {
			e.surveySandbox(ctx)
			sandboxTried = time.Now()
		}
		var found []template.Engine
		for _, program := range e.engines.Installed(ctx) {
			found = append(found, program.Engine)
		}
		e.change(func() {
			if !slices.Equal(found, e.installed) {
				e.installed = found
				nudge(e.changed)
			}
		})
		if first != nil {
			close(first)
			first = nil
		}
		select {
		case <-time.After(surveyPause):
		case <-ctx.Done():
			return
		}
	}
}

// surveySandbox has the offer, and the log, say why jobs would be refused for want of a sandbox.
func (e *Executor) surveySandbox(ctx context.Context) {
	var why string
	if _, err := e.sandbox(ctx); err != nil && ctx.Err() == nil {
		why = err.Error()
	}
	e.change(func() {
		if why != "" && why != e.sandboxError {
			e.config.Logger.Warningf("plans and applies will be refused: %s", why)
		}
		e.sandboxError = why
	})
}

// sandbox returns the one that engines are to run in, or nil if they run without.
func (m *means) sandbox(ctx context.Context) (*terraform.Sandbox, error) {
	sandbox, err := m.sandboxes.Get(ctx)
	if err != nil {
		return nil, err
	}
	m.engines.UseSandbox(sandbox)
	return sandbox, nil
}

func (e *Executor) offer() job.Offer {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.config
	offer := job.Offer{
		Place: c.Place, Run: e.host.Run, Host: c.Host, Version: c.Version, Kinds: c.Kinds, Engines: e.installed,
		Downloads: c.Download, Sandbox: c.Sandbox, Concurrency: c.Concurrency, Draining: e.draining,
		SandboxError: e.sandboxError, Workspaces: true,
	}
	for op := range e.operations {
		offer.Jobs = append(offer.Jobs, op.order.Job)
	}
	slices.Sort(offer.Jobs)
	return offer
}

// dial keeps the stream standing. An executor that the controller does not know
// waits, like any other.
func (e *Executor) dial(ctx context.Context) {
	for pause := backoff.Redial(); ; {
		began := time.Now()
		err := e.config.Backend.Serve(ctx, e.offer, e.changed, func(news job.Notification) {
			if !e.connected.Swap(true) {
				e.config.Logger.Infof("connected to the controller")
			}
			e.change(func() { e.news = news })
			nudge(e.heard)
		})
		if ctx.Err() != nil {
			return
		}
		stood := e.connected.Swap(false)
		if stood {
			pause.Held(time.Since(began))
		}
		e.change(func() {
			if message := err.Error(); message != e.lastError || stood {
				e.lastError = message
				e.config.Logger.Warningf("not connected to the controller, and will keep trying: %v", err)
			}
		})
		if !pause.Wait(ctx) {
			return
		}
	}
}

// claim asks for a job until it has an answer. A call that is under way is not
// given up at once, since the controller may have answered it.
func (e *Executor) claim(ctx context.Context) (order *job.Order) {
	secret := rand.Text()
	err := persist(ctx, func(context.Context) (err error) {
		call, cancel := afterGrace(ctx)
		defer cancel()
		order, err = e.config.Backend.Claim(call, e.offer(), secret)
		return err
	})
	if err == nil {
		return order
	}
	if ctx.Err() == nil && !errors.Is(err, errors.Unauthorized) {
		e.config.Logger.Warningf("cannot claim a job: %v", err)
	}
	return nil
}

// persist makes a call until the controller has answered it, or ctx ends.
func persist(ctx context.Context, call func(context.Context) error) error {
	for pause := backoff.Retry(); ; {
		if err := call(ctx); !errors.Is(err, job.ErrAway) || !pause.Wait(ctx) {
			return err
		}
	}
}

// afterGrace returns a context that ends a little after another.
func afterGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() {
		detach()
		cancel()
	}
}
