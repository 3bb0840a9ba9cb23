package presence

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/watcher"
)

// Executors knows which executors are connected, and when each was last heard. The zero value is
// ready to use.
type Executors struct {
	changes watcher.Feeds[struct{}]

	mu sync.Mutex

	// local has what the last heartbeat on each stream to this controller said. An executor that is
	// reconnecting may have two streams for a moment.
	local map[*ExecutorStream]job.Executor

	// remote are the executors that are connected to other controllers.
	remote []job.Executor

	// lastHeartbeat also has executors that have disconnected, until PruneHeartbeats drops them.
	lastHeartbeat map[job.ExecutorID]time.Time
}

// ExecutorStream is one stream of an executor to this controller.
type ExecutorStream struct {
	executors *Executors
}

// Attend registers a new stream. Its executor counts as connected from the first heartbeat on it.
func (e *Executors) Attend() *ExecutorStream {
	return &ExecutorStream{executors: e}
}

// NoteHeartbeat records a heartbeat, in which an executor describes itself.
func (s *ExecutorStream) NoteHeartbeat(executor job.Executor) {
	e := s.executors
	e.update(func() {
		e.local[s] = executor
		e.lastHeartbeat[executor.ID()] = time.Now()
	})
}

// Leave records that the stream has ended.
func (s *ExecutorStream) Leave() {
	e := s.executors
	e.update(func() { delete(e.local, s) })
}

// SetRemote replaces the list of the executors that are connected to other controllers.
func (e *Executors) SetRemote(remote []job.Executor) {
	e.update(func() {
		// Controllers do not pass on heartbeats. So a remote executor counts as heard now, whether
		// it is connected or has been until now.
		for _, executor := range slices.Concat(e.remote, remote) {
			e.lastHeartbeat[executor.ID()] = time.Now()
		}
		e.remote = remote
	})
}

// update makes a change under the lock, and tells the watchers.
func (e *Executors) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.local == nil {
		e.local = map[*ExecutorStream]job.Executor{}
		e.lastHeartbeat = map[job.ExecutorID]time.Time{}
	}
	change()
	e.changes.Send()
}

// Watch has an event for each heartbeat, and whenever an executor disconnects.
func (e *Executors) Watch() watcher.Notify {
	return e.changes.Watch()
}

// Local lists the executors that are connected to this controller, in the order of their names.
// The list is never nil, which in an Update would mean "unchanged".
func (e *Executors) Local() []job.Executor {
	e.mu.Lock()
	defer e.mu.Unlock()
	return sortedAndDistinct(slices.AppendSeq([]job.Executor{}, maps.Values(e.local)))
}

// Connected lists the executors that are connected to any controller, in the order of their names.
func (e *Executors) Connected() []job.Executor {
	e.mu.Lock()
	defer e.mu.Unlock()
	return sortedAndDistinct(e.allConnections())
}

// allConnections has an executor once for each of its connections, the local ones first. The caller
// must hold mu.
func (e *Executors) allConnections() []job.Executor {
	return append(slices.Collect(maps.Values(e.local)), e.remote...)
}

// sortedAndDistinct sorts executors in place, and keeps the first connection of each.
func sortedAndDistinct(executors []job.Executor) []job.Executor {
	slices.SortStableFunc(executors, func(a, b job.Executor) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Place, b.Place))
	})
	return slices.CompactFunc(executors, func(a, b job.Executor) bool { return a.ID() == b.ID() })
}

// Lookup reports whether an executor is connected to any controller, and whether it says on any of
// its connections that it has a job.
func (e *Executors) Lookup(id job.ExecutorID, jobID job.ID) (connected, hasJob bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, executor := range e.allConnections() {
		if executor.ID() != id {
			continue
		}
		connected = true
		if slices.Contains(executor.Jobs, jobID) {
			hasJob = true
		}
	}
	return connected, hasJob
}

// Holds reports whether a job's executor is connected, and says that it has the job.
func (e *Executors) Holds(j job.Job) bool {
	_, hasJob := e.Lookup(j.Executor, j.ID)
	return hasJob
}

// LastHeartbeat returns when an executor was last heard. That is the zero time if it has not been
// since the controller started, or since PruneHeartbeats dropped it.
func (e *Executors) LastHeartbeat(id job.ExecutorID) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lastHeartbeat[id]
}

// PruneHeartbeats forgets the last heartbeat of each executor that is neither connected nor needed.
func (e *Executors) PruneHeartbeats(needed map[job.ExecutorID]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()

	connected := map[job.ExecutorID]bool{}
	for _, executor := range e.allConnections() {
		connected[executor.ID()] = true
	}
	for id := range e.lastHeartbeat {
		if !connected[id] && !needed[id] {
			delete(e.lastHeartbeat, id)
		}
	}
}
