// Package models runs the workers of each model. It is not offered to other programs.
package models

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of the models.
type Backend interface {
	WatchModels(ctx context.Context) (watcher.Watcher[model.UUID], error)
	HeldModels(ctx context.Context) ([]inventory.HeldModel, error)
}

// Config is what a manager needs.
type Config struct {
	Backend Backend

	// Self is the controller whose models are run.
	Self peer.Name

	// NewModel starts the worker that supervises all of a model's.
	NewModel func(inventory.HeldModel) (worker.Worker, error)

	// Removed is told of each model whose removal has ended.
	Removed func(context.Context, inventory.Model)
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.NewModel == nil || c.Removed == nil {
		return errors.NotValidf("nil Backend, NewModel or Removed")
	}
	return nil
}

// Manager is the worker that has one child for each model that its controller holds.
type Manager struct {
	catacomb catacomb.Catacomb
	config   Config
	runner   *worker.Runner

	mu       sync.Mutex
	children map[model.UUID]*child
}

type child struct {
	model  inventory.HeldModel
	worker worker.Worker
	starts int
}

// NewManager starts a manager.
func NewManager(config Config) (*Manager, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	m := &Manager{
		config: config, children: map[model.UUID]*child{},
		runner: worker.NewRunner(worker.RunnerParams{IsFatal: engine.Fatal, RestartDelay: time.Second}),
	}
	return m, loop.Start(&m.catacomb, m.loop)
}

// Kill asks the manager and the workers of all models to stop.
func (m *Manager) Kill() { m.catacomb.Kill(nil) }

// Wait returns once they have.
func (m *Manager) Wait() error { return m.catacomb.Wait() }

func (m *Manager) loop(ctx context.Context) error {
	if err := m.catacomb.Add(m.runner); err != nil {
		return errors.Trace(err)
	}
	models, err := m.config.Backend.WatchModels(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch models")
	}
	return loop.Follow(&m.catacomb, models, func([]model.UUID) error { return m.reconcile(ctx) })
}

func (m *Manager) reconcile(ctx context.Context) error {
	holdings, err := m.config.Backend.HeldModels(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read models")
	}
	for uuid, c := range m.snapshot() {
		i := slices.IndexFunc(holdings, func(h inventory.HeldModel) bool { return h.UUID == uuid })
		if i >= 0 && holdings[i].Fence == c.model.Fence {
			continue
		}
		m.change(func() { delete(m.children, uuid) })
		if err := m.runner.StopAndRemoveWorker(string(uuid), m.catacomb.Dying()); err != nil && !errors.Is(err, errors.NotFound) {
			return errors.Annotatef(err, "cannot stop model %q", c.model.Name)
		}
		if i < 0 {
			m.config.Removed(ctx, c.model.Model)
		}
	}
	running := m.snapshot()
	for _, h := range holdings {
		if _, ok := running[h.UUID]; ok || h.Holder != m.config.Self {
			continue
		}
		if err := m.start(h); err != nil {
			return errors.Annotatef(err, "cannot start model %q", h.Name)
		}
	}
	return nil
}

func (m *Manager) start(info inventory.HeldModel) error {
	c := &child{model: info}
	m.change(func() { m.children[info.UUID] = c })
	return m.runner.StartWorker(string(info.UUID), func() (worker.Worker, error) {
		w, err := m.config.NewModel(info)
		m.change(func() { c.worker, c.starts = w, c.starts+1 })
		return w, err
	})
}

func (m *Manager) change(fn func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fn()
}

func (m *Manager) snapshot() map[model.UUID]child {
	children := map[model.UUID]child{}
	m.change(func() {
		for uuid, c := range m.children {
			children[uuid] = *c
		}
	})
	return children
}

// Describe returns the workers of each model.
func (m *Manager) Describe() report.Worker {
	var tree report.Worker
	byName := func(a, b child) int { return strings.Compare(a.model.Name, b.model.Name) }
	for _, c := range slices.SortedFunc(maps.Values(m.snapshot()), byName) {
		w := report.Worker{State: "starting"}
		if describer, ok := c.worker.(report.Describer); ok {
			w = describer.Describe()
			w.State = "started"
		}
		w.Name, w.Restarts = c.model.Name, max(0, c.starts-1)
		tree.Workers = append(tree.Workers, w)
	}
	return tree
}
