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
	"github.com/croftworks/croft/internal/uptime"
	"github.com/croftworks/croft/internal/watcher"
)

// When a controller starts, all agents reconnect at once, and each may have to wait for its turn.
// The tracker notes the time of every surgeSize-th connection as a sign that such a surge goes on.
// It stops doing so maxSurgeDuration after the agents had to begin their search.
const (
	surgeSize        = 100
	maxSurgeDuration = 10 * time.Minute
)

// Tracker knows which agents of every model are connected.
type Tracker struct {
	// Lag is how late this controller may hear that an agent has moved to another. An agent that
	// disconnects counts as having done so that much later. It must be set before any use.
	Lag time.Duration

	startedAt time.Time
	clock     *uptime.Clock

	// connectCount counts the local connections that have ever been made. lastSurge is when a surge
	// was last seen to go on, or nil if none has been.
	connectCount atomic.Int64
	lastSurge    atomic.Pointer[time.Time]

	// localChanges names each agent that connects to this controller, or disconnects from it.
	localChanges watcher.Feeds[Subject]

	mu     sync.Mutex
	models map[model.UUID]*Model
}

// NewTracker returns a tracker that has seen no agent yet.
func NewTracker(clock *uptime.Clock) *Tracker {
	return &Tracker{startedAt: time.Now(), clock: clock, models: map[model.UUID]*Model{}}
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

func (t *Tracker) allModels() []*Model {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.models))
}

// listeningSince returns since when this controller has run without a break.
func (t *Tracker) listeningSince() time.Time {
	return instant.Latest(t.startedAt, t.clock.LastResumed())
}

// countConnection counts a new local connection, of an agent that has had to find a controller
// since searchingSince.
func (t *Tracker) countConnection(searchingSince time.Time) {
	count := t.connectCount.Add(1)
	if count%surgeSize == 0 && time.Since(searchingSince) < maxSurgeDuration {
		now := time.Now()
		t.lastSurge.Store(&now)
	}
}

// lastSurgeTime returns when many agents last had to reconnect at once. The end of a freeze is such
// a time too.
func (t *Tracker) lastSurgeTime() time.Time {
	resumedAt := t.clock.LastResumed()
	if lastSurge := t.lastSurge.Load(); lastSurge != nil {
		return instant.Latest(resumedAt, *lastSurge)
	}
	return resumedAt
}
