// Package presencepublisher has the controllers that share a database tell each other which agents
// and executors are connected to them. Only a change is written to the database, never a heartbeat.
// Begin with Publisher. It is not offered to other programs.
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

// Backend is the shared database, as one controller sees it while it holds one lease.
type Backend interface {
	// Announce records who is connected to this controller.
	Announce(ctx context.Context, update presence.Update) error

	// WatchPeerReports names the subjects about which another controller has announced a change,
	// and PeerReports reads what the others now say of them.
	WatchPeerReports(ctx context.Context) (watcher.Watcher[presence.Subject], error)
	PeerReports(ctx context.Context, subjects []presence.Subject) (presence.PeerReports, error)
}

// Config is what a publisher needs.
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

// Publisher is the worker that works in both directions: it announces this controller's connections
// to the others, and passes what they announce to this controller's presence.
type Publisher struct {
	catacomb catacomb.Catacomb
	config   Config

	// announcedExecutors are this controller's executors, as the others last heard of them.
	announcedExecutors []job.Executor
}

// New starts a publisher.
func New(config Config) (*Publisher, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	p := &Publisher{config: config}
	if err := loop.Start(&p.catacomb, p.loop); err != nil {
		return nil, err
	}
	return p, nil
}

// Kill asks the publisher to stop.
func (p *Publisher) Kill() { p.catacomb.Kill(nil) }

// Wait returns once the publisher has stopped.
func (p *Publisher) Wait() error { return p.catacomb.Wait() }

func (p *Publisher) loop(ctx context.Context) error {
	localAgents := p.config.Agents.WatchLocal()
	executors := p.config.Executors.Watch()
	if err := loop.Adopt(&p.catacomb, localAgents, executors); err != nil {
		return errors.Trace(err)
	}
	peerReports, err := p.config.Backend.WatchPeerReports(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch the other controllers")
	}
	if err := p.catacomb.Add(peerReports); err != nil {
		return errors.Trace(err)
	}

	for {
		var err error
		select {
		case <-p.catacomb.Dying():
			return p.catacomb.ErrDying()

		case event, ok := <-localAgents.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			err = p.announce(ctx, event)

		case _, ok := <-executors.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			var noAgentChanged watcher.Event[presence.Subject]
			err = p.announce(ctx, noAgentChanged)

		case event, ok := <-peerReports.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			err = p.readPeerReports(ctx, event)
		}
		if err != nil {
			return errors.Annotate(err, "cannot share who is connected")
		}
	}
}

// announce tells the others about the agents that an event names, and about the executors if those
// have changed. After a full event it tells them everything.
func (p *Publisher) announce(ctx context.Context, agentEvent watcher.Event[presence.Subject]) error {
	update := presence.Update{Agents: map[presence.Subject]bool{}, Full: agentEvent.Full}

	agents := agentEvent.Keys
	if update.Full {
		agents = p.config.Agents.LocalAgents()
	}
	for _, agent := range agents {
		update.Agents[agent] = p.config.Agents.IsLocal(agent)
	}

	// The executors' watcher also fires for each heartbeat, which usually changes nothing.
	executors := p.config.Executors.Local()
	if update.Full || !reflect.DeepEqual(executors, p.announcedExecutors) {
		update.Executors = executors
		p.announcedExecutors = executors
	}

	if len(update.Agents) == 0 && update.Executors == nil {
		return nil
	}
	return p.config.Backend.Announce(ctx, update)
}

// readPeerReports brings this controller's presence up to date on the subjects that an event names.
func (p *Publisher) readPeerReports(ctx context.Context, event watcher.Event[presence.Subject]) error {
	subjects := event.Keys
	if event.Full {
		// A full event names only what exists. To learn who has left, all that is known is read
		// too.
		subjects = slices.Concat(subjects, p.config.Agents.RemoteAgents(), []presence.Subject{presence.AllExecutors})
	}

	reports, err := p.config.Backend.PeerReports(ctx, subjects)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if subject == presence.AllExecutors {
			p.config.Executors.SetRemote(reports.Executors)
		} else {
			p.config.Agents.ApplyPeerReports(subject, reports)
		}
	}
	return nil
}
