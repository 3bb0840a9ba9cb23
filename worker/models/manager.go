// Package models runs the workers of each model that a controller holds. Begin with
// Manager.reconcile. It is not offered to other programs.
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

// restartDelay is the pause before a model's worker that has failed is started again.
const restartDelay = time.Second

// Backend is the record of the models.
type Backend interface {
	WatchModels(ctx context.Context) (watcher.Watcher[model.UUID], error)

	// HeldModels lists every model, each with the controller that holds it, if any does.
	HeldModels(ctx context.Context) ([]inventory.HeldModel, error)
}

// Config is what a manager needs.
type Config struct {
	Backend Backend

	// Self is the controller whose models are run.
	Self peer.Name

	// NewModel starts the one worker that supervises all the workers of a model.
	NewModel func(inventory.HeldModel) (worker.Worker, error)

	// Removed is called for each model that was running here and no longer exists, once its workers
	// have stopped.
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

	// runner restarts the children, which it knows by their models' UUIDs.
	runner *worker.Runner

	// mu guards the map, and the fields of its values.
	mu       sync.Mutex
	children map[model.UUID]*child
}

// A child is the worker of one model.
type child struct {
	// model is as it was when the child was added.
	model inventory.HeldModel

	// worker is what the latest of the child's starts returned.
	worker worker.Worker
	starts int
}

// NewManager starts a manager.
func NewManager(config Config) (*Manager, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	m := &Manager{
		config:   config,
		runner:   worker.NewRunner(worker.RunnerParams{IsFatal: engine.Fatal, RestartDelay: restartDelay}),
		children: map[model.UUID]*child{},
	}
	if err := loop.Start(&m.catacomb, m.loop); err != nil {
		return nil, err
	}
	return m, nil
}

// Kill asks the manager and the workers of all models to stop.
func (m *Manager) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the manager and the workers of all models have stopped.
func (m *Manager) Wait() error { return m.catacomb.Wait() }

func (m *Manager) loop(ctx context.Context) error {
	if err := m.catacomb.Add(m.runner); err != nil {
		return errors.Trace(err)
	}
	changes, err := m.config.Backend.WatchModels(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch models")
	}
	return loop.Follow(&m.catacomb, changes, func([]model.UUID) error {
		return m.reconcile(ctx)
	})
}

// reconcile makes the children match the models that this controller holds.
func (m *Manager) reconcile(ctx context.Context) error {
	models, err := m.config.Backend.HeldModels(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read models")
	}
	if err := m.stopOutdatedChildren(ctx, models); err != nil {
		return err
	}
	return m.startMissingChildren(models)
}

// stopOutdatedChildren stops the child of each model that is gone, or whose fence has risen. A
// fence rises whenever a model's workers must start anew, as when the model moves to another
// controller. The old workers' writes are refused from then on.
func (m *Manager) stopOutdatedChildren(ctx context.Context, models []inventory.HeldModel) error {
	fences := map[model.UUID]int64{}
	for _, held := range models {
		fences[held.UUID] = held.Fence
	}

	for uuid, child := range m.copyOfChildren() {
		fence, exists := fences[uuid]
		if exists && fence == child.model.Fence {
			continue
		}
		if err := m.stopChild(uuid); err != nil {
			return errors.Annotatef(err, "cannot stop model %q", child.model.Name)
		}
		if !exists {
			m.config.Removed(ctx, child.model.Model)
		}
	}
	return nil
}

func (m *Manager) stopChild(uuid model.UUID) error {
	m.mu.Lock()
	delete(m.children, uuid)
	m.mu.Unlock()

	err := m.runner.StopAndRemoveWorker(string(uuid), m.catacomb.Dying())
	if errors.Is(err, errors.NotFound) {
		return nil // The child has ended by itself.
	}
	return err
}

func (m *Manager) startMissingChildren(models []inventory.HeldModel) error {
	children := m.copyOfChildren()
	for _, held := range models {
		_, hasChild := children[held.UUID]
		if hasChild || held.Holder != m.config.Self {
			continue
		}
		if err := m.startChild(held); err != nil {
			return errors.Annotatef(err, "cannot start model %q", held.Name)
		}
	}
	return nil
}

func (m *Manager) startChild(held inventory.HeldModel) error {
	added := &child{model: held}
	m.mu.Lock()
	m.children[held.UUID] = added
	m.mu.Unlock()

	// The runner calls this function for the first start, and for each restart.
	return m.runner.StartWorker(string(held.UUID), func() (worker.Worker, error) {
		started, err := m.config.NewModel(held)

		m.mu.Lock()
		defer m.mu.Unlock()
		added.worker = started
		added.starts++
		return started, err
	})
}

func (m *Manager) copyOfChildren() map[model.UUID]child {
	m.mu.Lock()
	defer m.mu.Unlock()
	children := make(map[model.UUID]child, len(m.children))
	for uuid, child := range m.children {
		children[uuid] = *child
	}
	return children
}

// Describe returns the workers of each model, in the order of the models' names.
func (m *Manager) Describe() report.Worker {
	byName := func(a, b child) int { return strings.Compare(a.model.Name, b.model.Name) }

	var tree report.Worker
	for _, child := range slices.SortedFunc(maps.Values(m.copyOfChildren()), byName) {
		tree.Workers = append(tree.Workers, child.describe())
	}
	return tree
}

func (c child) describe() report.Worker {
	description := report.Worker{State: "starting"}
	if describer, ok := c.worker.(report.Describer); ok {
		description = describer.Describe()
		description.State = "started"
	}
	description.Name = c.model.Name
	description.Restarts = max(0, c.starts-1)
	return description
}
