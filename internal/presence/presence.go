// Package presence tracks in memory which agents are connected, so that a
// heartbeat writes nothing. It is not offered to other programs.
package presence

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/internal/watcher"
)

// Tracker knows the agents of every model.
type Tracker struct {
	// Lag is how late word can come that an agent has moved to another controller. One
	// that leaves counts as having done so that much later. It is set before any use.
	Lag time.Duration

	started time.Time
	clock   *uptime.Clock

	// arrivals counts the agents that have connected, and rush is when the last hundred had.
	arrivals atomic.Int64
	rush     atomic.Pointer[time.Time]

	local watcher.Feeds[Subject]

	mu     sync.Mutex
	models map[model.UUID]*Model
}

// NewTracker returns a tracker that has seen no agent yet.
func NewTracker(clock *uptime.Clock) *Tracker {
	return &Tracker{started: time.Now(), clock: clock, models: map[model.UUID]*Model{}}
}

// Model returns the presence of one model's agents.
func (t *Tracker) Model(uuid model.UUID) *Model {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.models[uuid] == nil {
		t.models[uuid] = &Model{tracker: t, uuid: uuid, agents: map[machine.ID]agent{}}
	}
	return t.models[uuid]
}

// Forget drops what is known of a removed model.
func (t *Tracker) Forget(uuid model.UUID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.models, uuid)
}

// Model knows the agents of one model.
type Model struct {
	tracker *Tracker
	uuid    model.UUID
	feeds   watcher.Feeds[machine.ID]

	mu     sync.Mutex
	agents map[machine.ID]agent
}

type agent struct {
	// streams are those to this controller, and elsewhere the terms of the others that have one.
	streams   int
	elsewhere []peer.Term

	// orphaned is when the controller that it was connected to was lost.
	left, orphaned time.Time
}

func (a agent) connected() bool { return a.streams > 0 || len(a.elsewhere) > 0 }

// Status is what is known of an agent's connection.
type Status struct {
	Connected bool

	// Via is the term of the controller that it is connected to, if that is another.
	Via peer.Term

	// Left is when the agent was last connected, if it has been since Awake,
	// which is when it last had to find a controller.
	Left, Awake time.Time

	// Rush is when many agents last had to return at once: after the controller's start, or
	// after it was frozen.
	Rush time.Time
}

// Status returns what is known of an agent's connection.
func (m *Model) Status(id machine.ID) Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.agents[id]
	thawed := m.tracker.clock.Thawed()
	s := Status{Connected: a.connected(), Left: a.left, Awake: instant.Latest(m.tracker.started, thawed, a.orphaned), Rush: thawed}
	if rush := m.tracker.rush.Load(); rush != nil {
		s.Rush = instant.Latest(thawed, *rush)
	}
	if a.streams == 0 && len(a.elsewhere) > 0 {
		s.Via = a.elsewhere[len(a.elsewhere)-1]
	}
	return s
}

// Awake returns since when the controller has been looking without a break.
func (m *Model) Awake() time.Time { return instant.Latest(m.tracker.started, m.tracker.clock.Thawed()) }

// Connect counts an agent as connected until leave is called.
func (m *Model) Connect(id machine.ID) (leave func()) {
	const crowd, longestRush = 100, 10 * time.Minute
	if t := m.tracker; t.arrivals.Add(1)%crowd == 0 && time.Since(m.Status(id).Awake) < longestRush {
		t.rush.Store(new(time.Now()))
	}
	m.add(id, 1)
	return sync.OnceFunc(func() { m.add(id, -1) })
}

func (m *Model) add(id machine.ID, streams int) {
	m.change(id, func(a *agent) { a.streams, a.left = a.streams+streams, time.Now().Add(m.tracker.Lag) })
	m.tracker.local.Send(agentSubject(m.uuid, id))
}

func (m *Model) change(id machine.ID, fn func(*agent)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.agents[id]
	fn(&a)
	m.agents[id] = a
	m.feeds.Send(id)
}

// Forget drops what is known of a removed machine, unless it is still connected.
func (m *Model) Forget(id machine.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.agents[id].connected() {
		delete(m.agents, id)
	}
}

func (t *Tracker) each(visit func(*Model, machine.ID, agent)) {
	t.mu.Lock()
	models := slices.Collect(maps.Values(t.models))
	t.mu.Unlock()
	for _, m := range models {
		m.mu.Lock()
		for id, a := range m.agents {
			visit(m, id, a)
		}
		m.mu.Unlock()
	}
}

// Watch watches agents come and go. Its first event names none.
func (m *Model) Watch() watcher.Watcher[machine.ID] { return m.feeds.Watch() }
