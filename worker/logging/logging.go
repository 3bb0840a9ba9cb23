// Package logging makes an agent's log levels follow its model's logging-config. It is not offered
// to other programs.
//
// It is the smallest worker, and so the one to copy: a Backend, a Config, a constructor, and a loop
// that reads the truth again on each event of a watcher.
package logging

import (
	"context"
	"maps"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of a model.
type Backend interface {
	// WatchSettings says when the model's config may have changed.
	WatchSettings() watcher.Notify
	Info(ctx context.Context) (inventory.Model, error)
}

// Config is what the worker needs.
type Config struct {
	Backend Backend

	// Logs has the loggers whose levels are set.
	Logs *loggo.Context
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Logs == nil {
		return errors.NotValidf("nil Backend or Logs")
	}
	return nil
}

// Follower is the worker that sets the log levels.
type Follower struct {
	catacomb catacomb.Catacomb
	config   Config

	// applied is the value of logging-config that is in force.
	applied string
}

// New starts the worker.
func New(config Config) (*Follower, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	w := &Follower{config: config}
	if err := loop.Start(&w.catacomb, w.loop); err != nil {
		return nil, err
	}
	return w, nil
}

// Kill asks the worker to stop.
func (w *Follower) Kill() { w.catacomb.Kill(nil) }

// Wait returns once the worker has stopped.
func (w *Follower) Wait() error { return w.catacomb.Wait() }

func (w *Follower) loop(ctx context.Context) error {
	return loop.Follow(&w.catacomb, w.config.Backend.WatchSettings(), func([]struct{}) error {
		return w.updateLevels(ctx)
	})
}

func (w *Follower) updateLevels(ctx context.Context) error {
	model, err := w.config.Backend.Info(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the model's config")
	}
	wanted := model.Config.Logging
	if wanted == w.applied {
		return nil
	}
	wantedLevels, err := loggo.ParseConfigString(wanted)
	if err != nil {
		return errors.Trace(err)
	}

	logs := w.config.Logs
	logs.ApplyConfig(replacementLevels(logs.Config(), wantedLevels))
	w.applied = wanted
	logs.GetLogger("croft.logging").Debugf("logging-config is now %s", wanted)
	return nil
}

// replacementLevels returns the config that takes loggers from their current levels to exactly the
// wanted ones, in one step. Resetting all levels first would lose the lines logged in between.
func replacementLevels(current, wanted loggo.Config) loggo.Config {
	const rootModule = ""

	levels := loggo.Config{}
	for module := range current {
		levels[module] = loggo.UNSPECIFIED // The module then inherits its parent's level.
	}
	levels[rootModule] = loggo.INFO
	maps.Copy(levels, wanted)
	return levels
}
