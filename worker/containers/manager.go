// Package containers runs a provisioner on a machine for each type of container that the machine
// has been asked for. A machine without containers thus runs none. Begin with Manager.
// It is not offered to other programs.
package containers

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the controller's record of the agent's own machine.
type Backend interface {
	WatchSelf() watcher.Notify
	Self(ctx context.Context) (provision.Self, error)
}

// Config is what a manager needs.
type Config struct {
	Backend Backend

	// NewProvisioner starts the provisioner of one type. It is called again after each failure.
	NewProvisioner func(machine.ContainerType) (worker.Worker, error)

	Logger loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.NewProvisioner == nil {
		return errors.NotValidf("nil Backend or NewProvisioner")
	}
	return nil
}

// Manager is the worker that supervises a machine's container provisioners. A provisioner that has
// been started stays for as long as the manager does.
type Manager struct {
	catacomb     catacomb.Catacomb
	config       Config
	provisioners *engine.Engine
}

// NewManager starts a manager.
func NewManager(config Config) (*Manager, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	provisioners, err := engine.New(config.Logger)
	if err != nil {
		return nil, errors.Trace(err)
	}
	m := &Manager{config: config, provisioners: provisioners}
	if err := loop.Start(&m.catacomb, m.loop); err != nil {
		return nil, err
	}
	return m, nil
}

// Kill asks the manager and its provisioners to stop.
func (m *Manager) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the manager and its provisioners have stopped.
func (m *Manager) Wait() error { return m.catacomb.Wait() }

// Describe returns the provisioners.
func (m *Manager) Describe() report.Worker { return m.provisioners.Describe() }

func (m *Manager) loop(ctx context.Context) error {
	if err := m.catacomb.Add(m.provisioners); err != nil {
		return errors.Trace(err)
	}
	return loop.Follow(&m.catacomb, m.config.Backend.WatchSelf(), func([]struct{}) error {
		return m.startMissingProvisioners(ctx)
	})
}

func (m *Manager) startMissingProvisioners(ctx context.Context) error {
	self, err := m.config.Backend.Self(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the machine")
	}
	for _, containerType := range self.ContainerTypes {
		manifold := engine.Standalone(func() (worker.Worker, error) { return m.config.NewProvisioner(containerType) })

		// Install does nothing for a provisioner that the engine has.
		if err := m.provisioners.Install(string(containerType)+"-provisioner", manifold); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}
