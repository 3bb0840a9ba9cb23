// Package agentmonitor enforces the deadlines that depend on whether an agent is connected, for
// machines and containers alike. For example, it has an agent marked down that stays away.
//
// Begin with deadline.go, which has the pure rule that gives a machine's next deadline. The
// [Monitor] applies that rule whenever a machine or its connection changes, and tells its backend
// of the deadlines that have passed. load.go has its first check of every machine.
//
// It is not offered to other programs.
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

// batchSize bounds the machines that are read at once, and so also one transaction.
const batchSize = 500

// Backend is the record of a model's machines.
type Backend interface {
	// WatchSettings sends an event at once, and then whenever what Info returns may have changed.
	WatchSettings() watcher.Notify
	Info(ctx context.Context) (inventory.Model, error)

	// WatchMachineChanges sends the ids of the machines that change from now on.
	WatchMachineChanges() watcher.Watcher[machine.ID]

	// MachinePage returns the page of machines that follows an id.
	MachinePage(ctx context.Context, after machine.ID) (provision.Page, error)

	// FollowLoad sends pages that the provisioner begins to read from now on, until stop is called.
	FollowLoad() (pages <-chan provision.Page, stop func())

	// Machines returns the records of those ids that still exist.
	Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error)

	// Enforce acts on deadlines that have passed.
	Enforce(ctx context.Context, missed []provision.MissedDeadline) error
}

// Config is what a Monitor needs.
type Config struct {
	Backend Backend

	// Presence knows which of the model's agents are connected.
	Presence *presence.Model
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	if c.Backend == nil || c.Presence == nil {
		return errors.NotValidf("nil Backend or Presence")
	}
	return nil
}

// Monitor is the worker that enforces the deadlines of one model's machines.
type Monitor struct {
	catacomb catacomb.Catacomb
	backend  Backend
	presence *presence.Model

	// modelConfig has the timeouts from which deadlines are worked out.
	modelConfig config.Config

	// schedule has the time at which each machine is next checked.
	schedule deadlines.Queue[machine.ID]

	// deadContainers lists the dead containers by their host's id. Their deadlines depend on the
	// host's agent, so they are checked whenever that agent comes or goes.
	deadContainers map[machine.ID][]machine.ID

	load load
}

// New starts a Monitor.
func New(config Config) (*Monitor, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	m := &Monitor{
		backend:        config.Backend,
		presence:       config.Presence,
		deadContainers: map[machine.ID][]machine.ID{},
	}
	if err := loop.Start(&m.catacomb, m.loop); err != nil {
		return nil, errors.Trace(err)
	}
	return m, nil
}

// Kill asks the monitor to stop.
func (m *Monitor) Kill() { m.catacomb.Kill(nil) }

// Wait returns once the monitor has stopped.
func (m *Monitor) Wait() error { return m.catacomb.Wait() }

func (m *Monitor) loop(ctx context.Context) error {
	settings := m.backend.WatchSettings()
	agents := m.presence.Watch()
	machines := m.backend.WatchMachineChanges()
	if err := loop.Adopt(&m.catacomb, settings, agents, machines); err != nil {
		return errors.Trace(err)
	}
	m.load = beginLoad(m.backend)
	defer m.load.end()

	// No machine can be checked until the timeouts are known.
	select {
	case <-m.catacomb.Dying():
		return m.catacomb.ErrDying()
	case <-settings.Changes():
	}
	if err := m.readModelConfig(ctx); err != nil {
		return errors.Trace(err)
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	events := eventSources{settings: settings, agents: agents, machines: machines, timer: timer}
	for {
		toCheck, err := m.handleNextEvent(ctx, events)
		if err != nil {
			return err
		}

		for batch := range slices.Chunk(toCheck, batchSize) {
			if err := m.check(ctx, batch); err != nil {
				return errors.Trace(err)
			}
		}

		timer.Stop()
		if m.schedule.Len() > 0 {
			timer.Reset(time.Until(m.schedule.Next()))
		}
	}
}

// eventSources are what wakes the monitor, besides its first load of the machines.
type eventSources struct {
	settings         watcher.Notify
	agents, machines watcher.Watcher[machine.ID]

	// timer fires at the earliest deadline.
	timer *time.Timer
}

// handleNextEvent waits for one event, and returns the machines that must be checked because of it.
func (m *Monitor) handleNextEvent(ctx context.Context, events eventSources) ([]machine.ID, error) {
	select {
	case <-m.catacomb.Dying():
		return nil, m.catacomb.ErrDying()

	case _, ok := <-events.settings.Changes():
		if !ok {
			return nil, loop.ErrWatcherClosed
		}
		if err := m.readModelConfig(ctx); err != nil {
			return nil, err
		}
		return m.schedule.Drain(), nil // Any deadline may have moved.

	case changed, ok := <-events.machines.Changes():
		if !ok {
			return nil, loop.ErrWatcherClosed
		}
		return changed.Keys, nil

	case changed, ok := <-events.agents.Changes():
		if !ok {
			return nil, loop.ErrWatcherClosed
		}
		return m.withDeadContainers(changed.Keys), nil

	case page := <-m.load.shared:
		return nil, m.checkSharedPage(ctx, page)

	case <-m.load.overdue.C:
		return nil, m.checkOverduePage(ctx)

	case <-events.timer.C:
		return m.schedule.Due(time.Now()), nil
	}
}

func (m *Monitor) readModelConfig(ctx context.Context) error {
	model, err := m.backend.Info(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the model's config")
	}
	m.modelConfig = model.Config
	return nil
}

// check reads machines, and checks them anew.
func (m *Monitor) check(ctx context.Context, ids []machine.ID) error {
	records, err := m.backend.Machines(ctx, ids)
	if err != nil {
		return errors.Annotate(err, "cannot read machines")
	}
	for _, id := range ids {
		m.schedule.Cancel(id)
	}
	m.forgetRemoved(ids, records)
	m.load.noteReadByID(ids)

	found := make([]*inventory.Machine, len(records))
	for i := range records {
		found[i] = &records[i]
	}
	return m.checkRecords(ctx, found)
}

// checkRecords enforces the machines' deadlines that have passed, and schedules the others.
func (m *Monitor) checkRecords(ctx context.Context, records []*inventory.Machine) error {
	var missed []provision.MissedDeadline
	now := time.Now()
	for _, record := range records {
		m.noteIfDeadContainer(record)

		agent := m.presence.Status(record.ID)
		host := m.presence.Status(record.ID.Host())
		next := facts{machine: record, config: m.modelConfig, agent: agent, host: host}.nextDeadline()
		if next.kind == provision.NoDeadline {
			continue
		}
		if next.at.After(now) {
			m.schedule.Set(record.ID, next.at)
			continue
		}

		// The backend's change to the record brings the machine here again.
		missed = append(missed, provision.MissedDeadline{
			Machine:  record.ID,
			Revision: record.Revision,
			Kind:     next.kind,
			Heard:    instant.Latest(agent.Left, agent.Awake),
		})
	}

	if len(missed) == 0 {
		return nil
	}
	if err := m.backend.Enforce(ctx, missed); err != nil {
		return errors.Annotate(err, "cannot enforce deadlines")
	}
	return nil
}

// withDeadContainers returns the given machines, followed by their dead containers.
func (m *Monitor) withDeadContainers(hosts []machine.ID) []machine.ID {
	all := slices.Clone(hosts)
	for _, host := range hosts {
		all = append(all, m.deadContainers[host]...)
	}
	return all
}

func (m *Monitor) noteIfDeadContainer(record *inventory.Machine) {
	host := record.ID.Host()
	if host == "" || record.Life != machine.Dead {
		return
	}
	if !slices.Contains(m.deadContainers[host], record.ID) {
		m.deadContainers[host] = append(m.deadContainers[host], record.ID)
	}
}

// forgetRemoved drops all that is known about the machines that were asked for and not found.
func (m *Monitor) forgetRemoved(asked []machine.ID, found []inventory.Machine) {
	exists := make(map[machine.ID]bool, len(found))
	for i := range found {
		exists[found[i].ID] = true
	}

	for _, id := range asked {
		if exists[id] {
			continue
		}
		m.presence.Forget(id)

		host := id.Host()
		m.deadContainers[host] = slices.DeleteFunc(m.deadContainers[host], func(other machine.ID) bool {
			return other == id
		})
		if len(m.deadContainers[host]) == 0 {
			delete(m.deadContainers, host)
		}
	}
}
