package agent

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/dependency"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/executorclient"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/agent/internal/telemetry"
	"github.com/croftworks/croft/worker/executor"
	"github.com/croftworks/croft/worker/internal/engine"
)

// The files in an executor's directory, beside those of its worker.
const (
	executorLock = "lock"
	placeFile    = "place"
)

// ExecutorConfig is what an executor agent needs.
type ExecutorConfig struct {
	Login api.Login
	executor.Settings

	// Dir is its work directory, as an absolute path. A sandbox shows neither that
	// nor the Hidden ones.
	Dir    string
	Hidden []string

	Executable, Version string
	Log                 io.Writer
	LogFormat           LogFormat
}

// Executor is the executor agent.
type Executor struct {
	tomb   tomb.Tomb
	engine *engine.Engine
	drain  func()
}

// StartExecutor starts an executor agent, unless its directory is in use or this
// host lacks what its settings ask for.
func StartExecutor(config ExecutorConfig) (_ *Executor, err error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, errors.Annotate(err, "cannot make the work directory")
	}
	lock, err := lockfile.Acquire(filepath.Join(config.Dir, executorLock))
	if errors.Is(err, lockfile.ErrHeld) {
		return nil, errors.Errorf("another executor is using %s; give each a work directory of its own", config.Dir)
	}
	if err != nil {
		return nil, err
	}
	logs, client := config.LogFormat.newLogs(config.Log, "executor"), executorclient.New(config.Login)
	tracer, stopTracing := telemetry.NewTracer(config.Version, logs.GetLogger("croft.tracing"))
	release := func() {
		stopTracing()
		client.Close()
		_ = lock.Close()
	}
	defer func() {
		if err != nil {
			release()
		}
	}()

	drain := make(chan struct{})
	e := &Executor{drain: sync.OnceFunc(func() { close(drain) })}
	worker := executor.Config{
		Backend: client, Settings: config.Settings, Dir: config.Dir, Hidden: config.Hidden, Drain: drain, Drained: e.Kill,
		Version: config.Version, Tracer: tracer, Logger: logs.GetLogger("croft.executor"),
		Guard: func(run string) []string {
			return []string{config.Executable, "executor", "guard", config.Dir, run, config.ExitTimeout.String()}
		},
	}
	if worker.Host, worker.Place, err = findPlace(config.Dir); err != nil {
		return nil, err
	}
	if err := executor.Check(worker); err != nil {
		return nil, err
	}
	e.engine, err = engine.Start(logs.GetLogger("croft.engine"), dependency.Manifolds{
		"executor": engine.Alone(func() (*executor.Executor, error) { return executor.New(worker) }),
	})
	if err != nil {
		return nil, err
	}
	e.tomb.Go(func() error {
		defer release()
		<-e.tomb.Dying()
		e.engine.Kill()
		return e.engine.Wait()
	})
	return e, nil
}

// findPlace names a work directory among all that there are. The host and the
// path count too, so that a copy of the directory is another place.
func findPlace(dir string) (host, place string, err error) {
	if host, err = os.Hostname(); err != nil {
		return "", "", errors.Trace(err)
	}
	salt, err := readOrCreate(filepath.Join(dir, placeFile), func() ([]byte, error) { return []byte(rand.Text()), nil })
	sum := sha256.Sum256([]byte(host + "\n" + dir + "\n" + string(salt)))
	return host, hex.EncodeToString(sum[:6]), err
}

// Drain has the executor take no more jobs, and stop when it has delivered those that it has.
func (e *Executor) Drain() { e.drain() }

// Kill has the executor cancel its jobs, and stop.
func (e *Executor) Kill() { e.tomb.Kill(nil) }

// Wait returns once the executor and its engines have stopped.
func (e *Executor) Wait() error { return e.tomb.Wait() }

// Describe returns the executor's workers.
func (e *Executor) Describe() report.Worker { return e.engine.Describe() }
