package executor

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

const (
	// engineScanInterval is how often the executor looks for engines that have come or gone.
	engineScanInterval = 5 * time.Second

	// sandboxRetryInterval is how often an idle executor that cannot make a sandbox tries again.
	// Each job tries too.
	sandboxRetryInterval = time.Minute
)

// offer returns what the executor tells the controller about itself.
func (e *Executor) offer() job.Offer {
	e.mu.Lock()
	defer e.mu.Unlock()

	var jobs []job.ID
	for runner := range e.runners {
		jobs = append(jobs, runner.order.Job)
	}
	slices.Sort(jobs)

	return job.Offer{
		Place:        e.config.Place,
		Run:          e.thisRun.ID,
		Host:         e.config.Host,
		Version:      e.config.Version,
		Kinds:        e.config.Kinds,
		Engines:      e.installedEngines,
		Downloads:    e.config.Download,
		Sandbox:      e.config.Sandbox,
		SandboxError: e.sandboxError,
		Workspaces:   true,
		Concurrency:  e.config.Concurrency,
		Draining:     e.draining,
		Jobs:         jobs,
	}
}

// keepOfferCurrent looks at the host's engines and sandbox until ctx ends, and calls scanned after
// each look. It has a goroutine of its own, so that a program that hangs holds up no heartbeat.
func (e *Executor) keepOfferCurrent(ctx context.Context, scanned func()) {
	var sandboxCheckedAt time.Time
	for {
		if time.Since(sandboxCheckedAt) > sandboxRetryInterval {
			e.checkSandbox(ctx)
			sandboxCheckedAt = time.Now()
		}
		e.scanEngines(ctx)
		scanned()

		select {
		case <-time.After(engineScanInterval):
		case <-ctx.Done():
			return
		}
	}
}

func (e *Executor) scanEngines(ctx context.Context) {
	var found []template.Engine
	for _, program := range e.engines.Installed(ctx) {
		found = append(found, program.Engine)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(found, e.installedEngines) {
		e.installedEngines = found
		e.offerChanged.send()
	}
}

// checkSandbox records for the offer why no sandbox can be made, and logs each new reason.
func (e *Executor) checkSandbox(ctx context.Context) {
	var reason string
	_, err := e.ensureSandbox(ctx)
	if err != nil && ctx.Err() == nil {
		reason = err.Error()
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if reason != "" && reason != e.sandboxError {
		e.config.Logger.Warningf("plans and applies will be refused: %s", reason)
	}
	e.sandboxError = reason
}
