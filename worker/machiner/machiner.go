// Package machiner keeps a machine's record in step with its agent. It is not
// offered to other programs.
package machiner

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of the agent's own machine.
type Backend interface {
	WatchSelf() watcher.Notify
	Self(ctx context.Context) (provision.Self, error)
	SetStarted(ctx context.Context, version string) error
	SetStopped(ctx context.Context) error
}

// Config is what a machiner needs.
type Config struct {
	Backend Backend
	Version string

	// Uninstall takes the agent off a host that was enlisted, and then calls tell.
	Uninstall func(ctx context.Context, tell func(context.Context) error) error
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Uninstall == nil {
		return errors.NotValidf("nil Backend or Uninstall")
	}
	return nil
}

// Machiner says that the agent has started, and ends a machine that is dying.
type Machiner struct {
	catacomb catacomb.Catacomb
	config   Config
}

// New starts a machiner.
func New(config Config) (*Machiner, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	m := &Machiner{config: config}
	return m, loop.Start(&m.catacomb, func(ctx context.Context) error {
		return loop.Follow(&m.catacomb, config.Backend.WatchSelf(), func([]struct{}) error { return m.reconcile(ctx) })
	})
}

// Kill asks the machiner to stop.
func (m *Machiner) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the machiner has stopped.
func (m *Machiner) Wait() error { return m.catacomb.Wait() }

func (m *Machiner) reconcile(ctx context.Context) error {
	self, err := m.config.Backend.Self(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the machine")
	}
	switch agent := self.Machine.Agent; {
	case self.Machine.Life == machine.Dead:
		return nil
	case self.Machine.Life == machine.Dying && self.Containers == 0 && self.Uninstall:
		return errors.Annotate(m.config.Uninstall(ctx, m.config.Backend.SetStopped), "cannot uninstall the agent")
	case self.Machine.Life == machine.Dying && self.Containers == 0:
		return errors.Annotate(m.config.Backend.SetStopped(ctx), "cannot mark the machine dead")
	case agent.Status != machine.AgentStarted || agent.Version != m.config.Version:
		return errors.Annotate(m.config.Backend.SetStarted(ctx, m.config.Version), "cannot mark the agent started")
	}
	return nil
}
