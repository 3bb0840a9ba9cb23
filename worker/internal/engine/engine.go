// Package engine supervises a set of workers. It wraps the dependency engine of the library
// juju/worker, with Croft's restart delays and a report that remembers why each worker last failed.
// It has nothing to do with the engines that run jobs, OpenTofu and Terraform.
//
// Begin with Engine. Each worker is described by a manifold, which says how to start the worker and
// which others it depends on.
package engine

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/report"
)

// A worker that fails is restarted after firstRestartDelay. The delay doubles up to
// maxRestartDelay, and begins anew once the worker has run for stableUptime.
const (
	firstRestartDelay = 100 * time.Millisecond
	maxRestartDelay   = 30 * time.Second
	stableUptime      = time.Minute
)

// Engine restarts a worker that fails, together with the workers that depend on it. All others keep
// running.
type Engine struct {
	engine *dependency.Engine

	// mu guards the map, and the fields of its values.
	mu      sync.Mutex
	workers map[string]*workerRecord
}

// A workerRecord is what Describe needs of a worker, and the library's report does not give.
type workerRecord struct {
	// tried is true from a call of the worker's start function until that start, or the worker, ends.
	tried bool

	// running is nil between the worker's starts.
	running worker.Worker

	// lastError outlives the worker's restarts.
	lastError string
}

// New starts an engine that has no workers yet.
func New(logger loggo.Logger) (*Engine, error) {
	engine, err := dependency.NewEngine(dependency.EngineConfig{
		IsFatal:          Fatal,
		WorstError:       func(first, _ error) error { return first },
		ErrorDelay:       firstRestartDelay,
		BackoffFactor:    2,
		MaxDelay:         maxRestartDelay,
		BackoffResetTime: stableUptime,
		BounceDelay:      time.Millisecond, // For a worker that restarts because its dependency has.
		Clock:            clock.WallClock,
		Metrics:          dependency.DefaultMetrics(),
		Logger:           logger,
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	return &Engine{engine: engine, workers: map[string]*workerRecord{}}, nil
}

// Start starts an engine with a worker for each manifold.
func Start(logger loggo.Logger, manifolds dependency.Manifolds) (*Engine, error) {
	e, err := New(logger)
	if err != nil {
		return nil, err
	}
	if err := dependency.Install(e, manifolds); err != nil {
		_ = worker.Stop(e)
		return nil, errors.Trace(err)
	}
	return e, nil
}

// Fatal reports whether a worker's error ends the whole engine, because no restart could mend it.
// That is so when the controller's writes are fenced off, because another has taken its place.
func Fatal(err error) bool {
	return errors.Is(err, provision.ErrFenced)
}

// Kill asks the engine and its workers to stop.
func (e *Engine) Kill() { e.engine.Kill() }

// Wait returns once the engine and its workers have stopped.
func (e *Engine) Wait() error { return e.engine.Wait() }

// Install adds a worker. It does nothing if the engine has a worker of that name.
func (e *Engine) Install(name string, manifold dependency.Manifold) error {
	record, isNew := e.addRecord(name)
	if !isNew {
		return nil
	}

	observed := manifold
	observed.Start = func(dependencies dependency.Context) (worker.Worker, error) {
		started, err := manifold.Start(dependencies)
		e.noteStart(record, started)
		return started, err
	}
	// The library calls Filter with the error of each start that fails, and of each worker that
	// ends.
	observed.Filter = func(err error) error {
		e.noteEnd(record, err)
		if manifold.Filter != nil {
			return manifold.Filter(err)
		}
		return err
	}
	observed.Output = outputWorkerItself
	return errors.Trace(e.engine.Install(name, observed))
}

func (e *Engine) addRecord(name string) (_ *workerRecord, isNew bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.workers[name] != nil {
		return nil, false
	}
	record := &workerRecord{}
	e.workers[name] = record
	return record, true
}

func (e *Engine) noteStart(record *workerRecord, started worker.Worker) {
	e.mu.Lock()
	defer e.mu.Unlock()
	record.tried = true
	record.running = started
}

func (e *Engine) noteEnd(record *workerRecord, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()

	// The library also reports an error when it calls off a start that was waiting for its delay.
	// That is no failure of this worker, and must not replace the error for which it was waiting.
	if !record.tried {
		return
	}
	record.tried = false
	record.running = nil

	// Waiting for a dependency is no failure of this worker.
	if err != nil && !errors.Is(err, dependency.ErrMissing) {
		record.lastError = err.Error()
	}
}

func (e *Engine) copyOfRecord(name string) workerRecord {
	e.mu.Lock()
	defer e.mu.Unlock()
	return *e.workers[name]
}

// Describe returns the engine's workers, in the order of their names.
func (e *Engine) Describe() report.Worker {
	// The library reports in nested maps without types.
	manifolds, _ := e.engine.Report()[dependency.KeyManifolds].(map[string]any)

	var tree report.Worker
	for _, name := range slices.Sorted(maps.Keys(manifolds)) {
		facts, _ := manifolds[name].(map[string]any)
		state, _ := facts[dependency.KeyState].(string)
		starts, _ := facts[dependency.KeyStartCount].(int)

		description := e.copyOfRecord(name).describe()
		description.Name = name
		description.State = state
		description.Restarts = max(0, starts-1)
		tree.Workers = append(tree.Workers, description)
	}
	return tree
}

// describe returns what the worker says of itself. Unless that includes an error, the error with
// which the worker last ended is added.
func (r workerRecord) describe() report.Worker {
	var description report.Worker
	if describer, ok := r.running.(report.Describer); ok {
		description = describer.Describe()
	}
	if description.LastError == "" {
		description.LastError = r.lastError
	}
	return description
}
