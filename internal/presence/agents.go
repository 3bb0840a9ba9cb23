package presence

import (
	"sync"
	"time"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/watcher"
)

// Model knows which agents of one model are connected.
type Model struct {
	tracker *Tracker
	uuid    model.UUID

	// changes names each agent whose connection, local or remote, may have changed.
	changes watcher.Feeds[machine.ID]

	mu     sync.Mutex
	agents map[machine.ID]agent
}

// An agent is what is known of one agent's connections. It may have several for a moment, while it
// reconnects. The zero value is an agent that has not been seen.
type agent struct {
	localStreams int

	// remoteTerms are the terms of the other controllers that it is connected to, the latest last.
	remoteTerms []peer.Term

	// lastConnected is when the agent's connections last changed, plus the tracker's lag.
	lastConnected time.Time

	// controllerLostAt is when the other controller that it was connected to was found to be gone.
	controllerLostAt time.Time
}

func (a agent) isLocal() bool     { return a.localStreams > 0 }
func (a agent) isRemote() bool    { return len(a.remoteTerms) > 0 }
func (a agent) isConnected() bool { return a.isLocal() || a.isRemote() }

// latestRemoteTerm must be called only for a remote agent.
func (a agent) latestRemoteTerm() peer.Term {
	return a.remoteTerms[len(a.remoteTerms)-1]
}

// Status is what is known of an agent's connection.
type Status struct {
	// Connected is set if the agent is connected to any controller.
	Connected bool

	// Via is the term of the controller that the agent is connected to, if that is another.
	// Otherwise it is 0.
	Via peer.Term

	// Left is when the agent was last connected, and matters only while it is not. It is zero if
	// the agent has not been seen, or has lost its connection together with its controller.
	Left time.Time

	// Awake is when the agent last had to find a controller through no fault of its own: when this
	// controller started or woke from a freeze, or when the agent's own controller was lost. An
	// agent's silence before that time means nothing.
	Awake time.Time

	// Rush is when many agents were last seen to reconnect at once, after the controller's start or
	// a freeze. An agent that has not come yet may only be waiting for its turn.
	Rush time.Time
}

// Status returns what is known of an agent's connection.
func (m *Model) Status(id machine.ID) Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	agent := m.agents[id]

	status := Status{
		Connected: agent.isConnected(),
		Left:      agent.lastConnected,
		Awake:     instant.Latest(m.tracker.listeningSince(), agent.controllerLostAt),
		Rush:      m.tracker.lastSurgeTime(),
	}
	if agent.isRemote() && !agent.isLocal() {
		status.Via = agent.latestRemoteTerm()
	}
	return status
}

// Awake returns since when this controller has run without a break, and so could hear its agents.
func (m *Model) Awake() time.Time {
	return m.tracker.listeningSince()
}

// Watch watches the model's agents connect and disconnect. Its first event names none.
func (m *Model) Watch() watcher.Watcher[machine.ID] {
	return m.changes.Watch()
}

// Connect counts an agent as connected to this controller, until disconnect is first called.
func (m *Model) Connect(id machine.ID) (disconnect func()) {
	m.tracker.countConnection(m.Status(id).Awake)
	m.addLocalStreams(id, 1)
	return sync.OnceFunc(func() { m.addLocalStreams(id, -1) })
}

func (m *Model) addLocalStreams(id machine.ID, count int) {
	m.updateAgent(id, func(a *agent) {
		a.localStreams += count
		a.lastConnected = time.Now().Add(m.tracker.Lag)
	})
	m.tracker.localChanges.Send(agentSubject(m.uuid, id))
}

// updateAgent changes what is known of an agent, and tells the model's watchers.
func (m *Model) updateAgent(id machine.ID, update func(*agent)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	agent := m.agents[id]
	update(&agent)
	m.agents[id] = agent
	m.changes.Send(id)
}

// Forget drops what is known of a removed machine, unless its agent is still connected.
func (m *Model) Forget(id machine.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.agents[id].isConnected() {
		delete(m.agents, id)
	}
}

// subjectsWhere returns the model's agents that match.
func (m *Model) subjectsWhere(matches func(agent) bool) []Subject {
	m.mu.Lock()
	defer m.mu.Unlock()
	var subjects []Subject
	for id, agent := range m.agents {
		if matches(agent) {
			subjects = append(subjects, agentSubject(m.uuid, id))
		}
	}
	return subjects
}
