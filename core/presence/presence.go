// Package presence tracks in memory which agents are connected, so that a
// heartbeat writes nothing. It is not offered to other programs.
package presence

import (
	"sync"
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/watcher"
)

// Tracker knows the agents of every model.
type Tracker struct {
	started time.Time

	mu     sync.Mutex
	models map[model.UUID]*Model
}

// NewTracker returns a tracker that has seen no agent yet.
func NewTracker() *Tracker {
	return &Tracker{started: time.Now(), models: map[model.UUID]*Model{}}
}

// Model returns the presence of one model's agents.
func (t *Tracker) Model(uuid model.UUID) *Model {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.models[uuid] == nil {
		t.models[uuid] = &Model{started: t.started, agents: map[machine.ID]agent{}, feeds: map[*watcher.Feed[machine.ID]]struct{}{}}
	}
	return t.models[uuid]
}

// Model knows the agents of one model.
type Model struct {
	started time.Time

	mu     sync.Mutex
	agents map[machine.ID]agent
	feeds  map[*watcher.Feed[machine.ID]]struct{}
}

type agent struct {
	streams int
	left    time.Time
}

// Status is what is known of an agent's connection.
type Status struct {
	Connected bool

	// Left is when the agent was last connected, if it has been since Awake,
	// which is when the controller began to look.
	Left, Awake time.Time
}

// Status returns what is known of an agent's connection.
func (m *Model) Status(id machine.ID) Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.agents[id]
	return Status{Connected: a.streams > 0, Left: a.left, Awake: m.started}
}

// Awake returns when the controller began to look.
func (m *Model) Awake() time.Time { return m.started }

// Connect counts an agent as connected until leave is called.
func (m *Model) Connect(id machine.ID) (leave func()) {
	m.add(id, 1)
	return sync.OnceFunc(func() { m.add(id, -1) })
}

func (m *Model) add(id machine.ID, streams int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.agents[id] = agent{streams: m.agents[id].streams + streams, left: time.Now()}
	for feed := range m.feeds {
		feed.Send(id)
	}
}

// Forget drops what is known of a removed machine, unless it is still connected.
func (m *Model) Forget(id machine.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.agents[id].streams == 0 {
		delete(m.agents, id)
	}
}

// Watch watches agents come and go. Its first event names none.
func (m *Model) Watch() watcher.Watcher[machine.ID] {
	m.mu.Lock()
	defer m.mu.Unlock()
	var feed *watcher.Feed[machine.ID]
	feed = watcher.NewFeed[machine.ID](func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.feeds, feed)
	})
	m.feeds[feed] = struct{}{}
	feed.SendAll()
	return feed
}
