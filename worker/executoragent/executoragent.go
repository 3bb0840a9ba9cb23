// Package executoragent runs an executor: it locks the work directory, connects to the controller,
// and keeps the executor worker running. Both `croft executor run` and the controller's built-in
// executor use it. Begin with Start. It is not offered to other programs.
package executoragent

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"go.opentelemetry.io/otel/trace"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/executorclient"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/internal/logformat"
	"github.com/croftworks/croft/worker/executor"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/terraform"
	"github.com/croftworks/croft/worker/internal/tracing"
)

// lockFile, in the work directory, is locked while an executor uses that directory.
const lockFile = "lock"

// Config is what an executor agent needs.
type Config struct {
	// Login must have a token with the role executor.
	Login api.Login

	executor.Settings

	// Dir is the work directory, as an absolute path. A sandboxed job sees only its own part of it.
	Dir string

	// Hidden are further directories that a sandboxed job must not see.
	Hidden []string

	// Executable is this program. It is run again as the gateway of each sandbox, and as the guard
	// process, which stops the running tofu and terraform if the executor dies.
	Executable string
	Version    string

	Log       io.Writer
	LogFormat logformat.Format
}

// Agent is a running executor agent.
type Agent struct {
	tomb    tomb.Tomb
	workers *engine.Engine

	// draining is closed, once, by Drain.
	draining  chan struct{}
	drainOnce sync.Once
}

// Start starts an executor agent. It fails if another executor uses the work directory, or if
// this host lacks what the settings ask for.
func Start(config Config) (*Agent, error) {
	lock, err := lockWorkDir(config.Dir)
	if err != nil {
		return nil, err
	}
	logs := config.LogFormat.NewContext(config.Log, "executor")
	client := executorclient.New(config.Login)
	tracer, stopTracing := tracing.NewTracer(config.Version, logs.GetLogger("croft.tracing"))
	release := func() {
		stopTracing()
		client.Close()
		_ = lock.Close()
	}

	agent := &Agent{draining: make(chan struct{})}
	if err := agent.startWorkers(config, client, tracer, logs); err != nil {
		release()
		return nil, err
	}
	agent.tomb.Go(func() error {
		defer release()
		<-agent.tomb.Dying()
		agent.workers.Kill()
		return agent.workers.Wait()
	})
	return agent, nil
}

// lockWorkDir makes the work directory if need be, and locks it until the result is closed.
func lockWorkDir(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, errors.Annotate(err, "cannot make the work directory")
	}
	lock, err := lockfile.Acquire(filepath.Join(dir, lockFile))
	if errors.Is(err, lockfile.ErrHeld) {
		return nil, errors.Errorf("another executor is using %s; give each a work directory of its own", dir)
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// startWorkers starts the agent's tree, whose only worker is the executor.
func (a *Agent) startWorkers(
	config Config, client *executorclient.Client, tracer trace.Tracer, logs *loggo.Context,
) error {
	hostname, err := os.Hostname()
	if err != nil {
		return errors.Trace(err)
	}
	// The place names this host and work directory, so the controller knows the executor again
	// after a restart.
	place, err := placeID(hostname, config.Dir)
	if err != nil {
		return err
	}

	workerConfig := executor.Config{
		Backend:    client,
		Settings:   config.Settings,
		Dir:        config.Dir,
		Hidden:     config.Hidden,
		Executable: config.Executable,
		Host:       hostname,
		Place:      place,
		Version:    config.Version,
		Drain:      a.draining,
		Drained:    a.Kill,
		Tracer:     tracer,
		Logger:     logs.GetLogger("croft.executor"),
		Guard: func(executorRunID string) []string {
			return []string{config.Executable, "executor", "guard", config.Dir, executorRunID, config.ExitTimeout.String()}
		},
	}
	// A worker that fails is restarted for ever, so bad settings are refused before it starts.
	if err := executor.Check(workerConfig); err != nil {
		return err
	}

	a.workers, err = engine.Start(logs.GetLogger("croft.engine"), dependency.Manifolds{
		"executor": engine.Standalone(func() (*executor.Executor, error) { return executor.New(workerConfig) }),
	})
	return err
}

// Drain has the executor take no more jobs, and stop once it has reported the results of its own.
func (a *Agent) Drain() {
	a.drainOnce.Do(func() { close(a.draining) })
}

// Kill has the executor cancel its jobs, and stop.
func (a *Agent) Kill() { a.tomb.Kill(nil) }

// Wait returns once the executor and its runs of tofu and terraform have stopped.
func (a *Agent) Wait() error { return a.tomb.Wait() }

// Describe returns the agent's workers.
func (a *Agent) Describe() report.Worker { return a.workers.Describe() }

// ProbeSandbox returns the reason why an executor on this host could not make the sandbox for its
// jobs, or nil if it could. The commands cannot import the package that has the probe.
func ProbeSandbox(ctx context.Context) error {
	return terraform.ProbeSandbox(ctx)
}
