// Package presencepublisher has the controllers that share a database tell each other which
// agents and executors are connected. Only a change is written, never a heartbeat.
// It is not offered to other programs.
package presencepublisher

import (
	"context"
	"reflect"
	"slices"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is one term of a controller.
type Backend interface {
	Announce(ctx context.Context, news presence.Update) error

	WatchPeerReports(ctx context.Context) (watcher.Watcher[presence.Subject], error)
	PeerReports(ctx context.Context, subjects []presence.Subject) (presence.PeerReports, error)
}

// Config is what a herald needs.
type Config struct {
	Backend   Backend
	Agents    *presence.Tracker
	Executors *presence.Executors
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Agents == nil || c.Executors == nil {
		return errors.NotValidf("nil Backend, Agents or Executors")
	}
	return nil
}

// Publisher is the worker that shares a controller's presence.
type Publisher struct {
	catacomb catacomb.Catacomb
	config   Config

	// announced are the executors that the others know of.
	announced []job.Executor
}

// New starts a herald.
func New(config Config) (*Publisher, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	h := &Publisher{config: config}
	return h, loop.Start(&h.catacomb, h.loop)
}

// Kill asks the herald to stop.
func (h *Publisher) Kill() { h.catacomb.Kill(nil) }

// Wait returns once the herald has stopped.
func (h *Publisher) Wait() error { return h.catacomb.Wait() }

func (h *Publisher) loop(ctx context.Context) error {
	agents := h.config.Agents.WatchHere()
	if err := h.catacomb.Add(agents); err != nil {
		return errors.Trace(err)
	}
	executors := h.config.Executors.Watch()
	if err := h.catacomb.Add(executors); err != nil {
		return errors.Trace(err)
	}
	hearsay, err := h.config.Backend.WatchPeerReports(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch the other controllers")
	}
	if err := h.catacomb.Add(hearsay); err != nil {
		return errors.Trace(err)
	}
	for {
		var event watcher.Event[presence.Subject]
		var ok bool
		react := h.announce
		select {
		case <-h.catacomb.Dying():
			return h.catacomb.ErrDying()
		case event, ok = <-agents.Changes():
		case _, ok = <-executors.Changes():
		case event, ok = <-hearsay.Changes():
			react = h.listen
		}
		if !ok {
			return loop.ErrWatcherClosed
		}
		if err := react(ctx, event); err != nil {
			return errors.Annotate(err, "cannot share who is connected")
		}
	}
}

func (h *Publisher) announce(ctx context.Context, agents watcher.Event[presence.Subject]) error {
	if agents.Full {
		agents.Keys, _ = h.config.Agents.Connected()
	}
	news := presence.Update{Agents: map[presence.Subject]bool{}, Full: agents.Full}
	for _, agent := range agents.Keys {
		news.Agents[agent] = h.config.Agents.Here(agent)
	}
	if here := h.config.Executors.Here(); news.Full || !reflect.DeepEqual(here, h.announced) {
		news.Executors, h.announced = here, here
	}
	if len(news.Agents) == 0 && news.Executors == nil {
		return nil
	}
	return h.config.Backend.Announce(ctx, news)
}

func (h *Publisher) listen(ctx context.Context, event watcher.Event[presence.Subject]) error {
	subjects := event.Keys
	if event.Full {
		_, known := h.config.Agents.Connected()
		subjects = slices.Concat(subjects, known, []presence.Subject{presence.AllExecutors})
	}
	heard, err := h.config.Backend.PeerReports(ctx, subjects)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if subject == presence.AllExecutors {
			h.config.Executors.Hear(heard.Executors)
		} else {
			h.config.Agents.Hear(subject, heard)
		}
	}
	return nil
}
