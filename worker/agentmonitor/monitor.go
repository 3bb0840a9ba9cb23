// Package agentmonitor enforces the deadlines that depend on whether an agent is
// connected, for machines and containers alike. It is not offered to other programs.
package agentmonitor

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/deadlines"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

const (
	batchSize = 500

	// When more than many machines change at once, the provisioner is busy with them, and
	// will change them again. So they are read once, after a respite that no deadline notices.
	many    = 100
	respite = 3 * time.Second
)

// Backend is the record of a model's machines.
type Backend interface {
	WatchSettings() watcher.Notify
	Info(ctx context.Context) (inventory.Model, error)

	WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error)
	Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error)

	// Enforce acts on deadlines that have passed.
	Enforce(ctx context.Context, lapses []provision.MissedDeadline) error
}

// Config is what a keeper needs.
type Config struct {
	Backend  Backend
	Presence *presence.Model
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Presence == nil {
		return errors.NotValidf("nil Backend or Presence")
	}
	return nil
}

// Monitor is the worker that keeps one model's deadlines.
type Monitor struct {
	catacomb catacomb.Catacomb
	config   Config

	timeouts  config.Config
	deadlines deadlines.Queue[machine.ID]

	// dependents are the dead containers of each host. Their deadline depends on
	// the host's agent.
	dependents map[machine.ID][]machine.ID
}

// New starts a keeper.
func New(config Config) (*Monitor, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	k := &Monitor{config: config, dependents: map[machine.ID][]machine.ID{}}
	return k, loop.Start(&k.catacomb, k.loop)
}

// Kill asks the keeper to stop.
func (k *Monitor) Kill() { k.catacomb.Kill(nil) }

// Wait returns once the keeper has stopped.
func (k *Monitor) Wait() error { return k.catacomb.Wait() }

func (k *Monitor) loop(ctx context.Context) error {
	settings, agents := k.config.Backend.WatchSettings(), k.config.Presence.Watch()
	if err := loop.Adopt(&k.catacomb, settings, agents); err != nil {
		return errors.Trace(err)
	}
	machines, err := k.config.Backend.WatchMachines(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch machines")
	}
	if err := k.catacomb.Add(machines); err != nil {
		return errors.Trace(err)
	}
	select {
	case <-settings.Changes():
	case <-k.catacomb.Dying():
		return k.catacomb.ErrDying()
	}
	if err := k.readTimeouts(ctx); err != nil {
		return err
	}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		var changed watcher.Event[machine.ID]
		ok := true
		select {
		case <-k.catacomb.Dying():
			return k.catacomb.ErrDying()
		case _, ok = <-settings.Changes():
			changed.Keys, err = k.deadlines.Drain(), k.readTimeouts(ctx)
		case changed, ok = <-machines.Changes():
			if len(changed.Keys) > many {
				k.postpone(changed.Keys)
				changed.Keys = nil
			}
		case changed, ok = <-agents.Changes():
			changed.Keys = k.withDependents(changed.Keys)
		case <-alarm.C:
			changed.Keys = k.deadlines.Due(time.Now())
		}
		if !ok {
			return loop.ErrWatcherClosed
		}
		for batch := range slices.Chunk(changed.Keys, batchSize) {
			if err == nil {
				err = k.review(ctx, batch)
			}
		}
		if err != nil {
			return err
		}
		alarm.Stop()
		if k.deadlines.Len() > 0 {
			alarm.Reset(time.Until(k.deadlines.Next()))
		}
	}
}

func (k *Monitor) readTimeouts(ctx context.Context) error {
	m, err := k.config.Backend.Info(ctx)
	k.timeouts = m.Config
	return errors.Annotate(err, "cannot read the model's config")
}

func (k *Monitor) postpone(ids []machine.ID) {
	until := time.Now().Add(respite)
	for _, id := range ids {
		k.deadlines.Set(id, until)
	}
}

func (k *Monitor) withDependents(ids []machine.ID) []machine.ID {
	for _, host := range ids {
		ids = append(ids, k.dependents[host]...)
	}
	return ids
}

// review enforces the machines' deadlines that have passed, and notes the others.
func (k *Monitor) review(ctx context.Context, ids []machine.ID) error {
	machines, err := k.config.Backend.Machines(ctx, ids)
	if err != nil {
		return errors.Annotate(err, "cannot read machines")
	}
	gone := make(map[machine.ID]bool, len(ids))
	for _, id := range ids {
		gone[id] = true
		k.deadlines.Cancel(id)
	}
	var lapses []provision.MissedDeadline
	now := time.Now()
	for i := range machines {
		m, host := &machines[i], machines[i].ID.Host()
		delete(gone, m.ID)
		if host != "" && m.Life == machine.Dead && !slices.Contains(k.dependents[host], m.ID) {
			k.dependents[host] = append(k.dependents[host], m.ID)
		}
		agent := k.config.Presence.Status(m.ID)
		switch d := nextDeadline(m, agent, k.config.Presence.Status(host), k.timeouts); {
		case d.kind == provision.NoDeadline:
		case d.at.After(now):
			k.deadlines.Set(m.ID, d.at)
		default:
			heard := instant.Latest(agent.Left, agent.Awake)
			lapses = append(lapses, provision.MissedDeadline{Machine: m.ID, Revision: m.Revision, Kind: d.kind, Heard: heard})
		}
	}
	for id := range gone {
		k.forget(id)
	}
	if len(lapses) == 0 {
		return nil
	}
	return errors.Annotate(k.config.Backend.Enforce(ctx, lapses), "cannot enforce deadlines")
}

func (k *Monitor) forget(id machine.ID) {
	k.config.Presence.Forget(id)
	host := id.Host()
	k.dependents[host] = slices.DeleteFunc(k.dependents[host], func(other machine.ID) bool { return other == id })
	if len(k.dependents[host]) == 0 {
		delete(k.dependents, host)
	}
}
