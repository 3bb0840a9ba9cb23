// Package logging makes an agent's log levels follow logging-config. It is not
// offered to other programs.
package logging

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of a model.
type Backend interface {
	WatchSettings() watcher.Notify
	Info(ctx context.Context) (inventory.Model, error)
}

// Config is what a follower needs.
type Config struct {
	Backend Backend
	Logs    *loggo.Context
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Logs == nil {
		return errors.NotValidf("nil Backend or Logs")
	}
	return nil
}

// Follower is the worker that sets the levels.
type Follower struct {
	catacomb catacomb.Catacomb
	config   Config
	applied  string
}

// New starts a follower.
func New(config Config) (*Follower, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	f := &Follower{config: config}
	return f, loop.Start(&f.catacomb, func(ctx context.Context) error {
		return loop.Follow(&f.catacomb, config.Backend.WatchSettings(), func([]struct{}) error { return f.apply(ctx) })
	})
}

// Kill asks the follower to stop.
func (f *Follower) Kill() { f.catacomb.Kill(nil) }

// Wait returns once the follower has stopped.
func (f *Follower) Wait() error { return f.catacomb.Wait() }

func (f *Follower) apply(ctx context.Context) error {
	m, err := f.config.Backend.Info(ctx)
	if err != nil || m.Config.Logging == f.applied {
		return errors.Annotate(err, "cannot read the model's config")
	}
	levels, err := loggo.ParseConfigString(m.Config.Logging)
	if err != nil {
		return errors.Trace(err)
	}
	// Resetting every level first would lose the lines that are logged meanwhile.
	next := loggo.Config{}
	for module := range f.config.Logs.Config() {
		next[module] = loggo.UNSPECIFIED
	}
	next[""] = loggo.INFO
	for module, level := range levels {
		next[module] = level
	}
	f.config.Logs.ApplyConfig(next)
	f.applied = m.Config.Logging
	f.config.Logs.GetLogger("croft.logging").Debugf("logging-config is now %s", f.applied)
	return nil
}
