// Package engine is a dependency.Engine with Croft's delays, and with a report
// that remembers why each worker last failed.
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

// Engine restarts each worker that fails, with back-off, and only those that
// depend on it besides.
type Engine struct {
	engine *dependency.Engine

	mu      sync.Mutex
	members map[string]*member
}

// A member is what the engine's own report forgets at each restart.
type member struct {
	worker    worker.Worker
	lastError string
}

// New starts an engine that has no workers yet.
func New(logger loggo.Logger) (*Engine, error) {
	engine, err := dependency.NewEngine(dependency.EngineConfig{
		IsFatal:    Fatal,
		WorstError: func(first, _ error) error { return first },
		ErrorDelay: 100 * time.Millisecond, BounceDelay: time.Millisecond,
		BackoffFactor: 2, BackoffResetTime: time.Minute, MaxDelay: 30 * time.Second,
		Clock: clock.WallClock, Metrics: dependency.DefaultMetrics(), Logger: logger,
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	return &Engine{engine: engine, members: map[string]*member{}}, nil
}

// Start starts an engine with workers.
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

// Fatal reports whether an error is one that no restart could mend.
func Fatal(err error) bool {
	return errors.Is(err, provision.ErrFenced)
}

// Alone returns the manifold of a worker that depends on no other.
func Alone[W worker.Worker](start func() (W, error)) dependency.Manifold {
	return dependency.Manifold{Start: func(dependency.Context) (worker.Worker, error) { return asWorker(start()) }}
}

// Using returns the manifold of a worker that is given the worker of another.
func Using[Input, W worker.Worker](input string, start func(Input) (W, error)) dependency.Manifold {
	return dependency.Manifold{Inputs: []string{input}, Start: func(c dependency.Context) (worker.Worker, error) {
		var in worker.Worker
		if err := c.Get(input, &in); err != nil {
			return nil, errors.Trace(err)
		}
		return asWorker(start(in.(Input)))
	}}
}

func asWorker[W worker.Worker](w W, err error) (worker.Worker, error) {
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Install adds a worker, unless the engine has one of that name.
func (e *Engine) Install(name string, manifold dependency.Manifold) error {
	var m *member
	e.change(func() {
		if e.members[name] == nil {
			m = &member{}
			e.members[name] = m
		}
	})
	if m == nil {
		return nil
	}
	start, filter := manifold.Start, manifold.Filter
	manifold.Start = func(c dependency.Context) (worker.Worker, error) {
		w, err := start(c)
		e.change(func() { m.worker = w })
		return w, err
	}
	manifold.Filter = func(err error) error {
		e.change(func() {
			m.worker = nil
			if err != nil && !errors.Is(err, dependency.ErrMissing) {
				m.lastError = err.Error()
			}
		})
		if filter != nil {
			return filter(err)
		}
		return err
	}
	manifold.Output = func(in worker.Worker, out any) error {
		*out.(*worker.Worker) = in
		return nil
	}
	return errors.Trace(e.engine.Install(name, manifold))
}

func (e *Engine) change(fn func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	fn()
}

// Kill asks the engine and its workers to stop.
func (e *Engine) Kill() { e.engine.Kill() }

// Wait returns once they have.
func (e *Engine) Wait() error { return e.engine.Wait() }

// Describe returns the engine's workers.
func (e *Engine) Describe() report.Worker {
	manifolds, _ := e.engine.Report()[dependency.KeyManifolds].(map[string]any)
	var tree report.Worker
	for _, name := range slices.Sorted(maps.Keys(manifolds)) {
		var m member
		e.change(func() { m = *e.members[name] })
		var w report.Worker
		if describer, ok := m.worker.(report.Describer); ok {
			w = describer.Describe()
		}
		facts, _ := manifolds[name].(map[string]any)
		starts, _ := facts[dependency.KeyStartCount].(int)
		w.State, _ = facts[dependency.KeyState].(string)
		w.Name, w.Restarts = name, max(0, starts-1)
		if w.LastError == "" {
			w.LastError = m.lastError
		}
		tree.Workers = append(tree.Workers, w)
	}
	return tree
}
