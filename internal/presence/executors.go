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

// Executors knows which executors are connected, and when the others were last
// heard. The zero value is ready to use.
type Executors struct {
	mu        sync.Mutex
	connected map[*ExecutorStream]job.Executor
	elsewhere []job.Executor
	heard     map[job.ExecutorID]time.Time
	feeds     watcher.Feeds[struct{}]
}

// ExecutorStream is one stream of an executor.
type ExecutorStream struct{ all *Executors }

// Attend returns the attendance of an executor that has connected.
func (e *Executors) Attend() *ExecutorStream {
	return &ExecutorStream{all: e}
}

// Hear takes a heartbeat.
func (a *ExecutorStream) Hear(executor job.Executor) {
	a.all.change(func() {
		a.all.connected[a], a.all.heard[executor.ID()] = executor, time.Now()
	})
}

// Leave ends the attendance.
func (a *ExecutorStream) Leave() {
	a.all.change(func() { delete(a.all.connected, a) })
}

// Hear takes the executors that are connected to other controllers.
func (e *Executors) Hear(elsewhere []job.Executor) {
	e.change(func() {
		for _, executor := range slices.Concat(e.elsewhere, elsewhere) {
			e.heard[executor.ID()] = time.Now()
		}
		e.elsewhere = elsewhere
	})
}

func (e *Executors) change(fn func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.connected == nil {
		e.connected, e.heard = map[*ExecutorStream]job.Executor{}, map[job.ExecutorID]time.Time{}
	}
	fn()
	e.feeds.Send()
}

// Here lists the executors that are connected to this controller, in the order of their names.
func (e *Executors) Here() []job.Executor {
	e.mu.Lock()
	defer e.mu.Unlock()
	return inOrder(slices.AppendSeq([]job.Executor{}, maps.Values(e.connected)))
}

// Connected lists those that are connected to any.
func (e *Executors) Connected() []job.Executor {
	e.mu.Lock()
	defer e.mu.Unlock()
	return inOrder(e.all())
}

func (e *Executors) all() []job.Executor {
	return append(slices.Collect(maps.Values(e.connected)), e.elsewhere...)
}

func inOrder(all []job.Executor) []job.Executor {
	slices.SortStableFunc(all, func(a, b job.Executor) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Place, b.Place))
	})
	return slices.CompactFunc(all, func(a, b job.Executor) bool { return a.ID() == b.ID() })
}

// Heard returns the time of an executor's last heartbeat. That is zero if there has
// been none since the controller started, or since it was forgotten.
func (e *Executors) Heard(id job.ExecutorID) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.heard[id]
}

// Holding reports whether an executor is connected, and whether it says that it has a job.
func (e *Executors) Holding(id job.ExecutorID, held job.ID) (connected, holding bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, executor := range e.all() {
		if executor.ID() == id {
			connected, holding = true, holding || slices.Contains(executor.Jobs, held)
		}
	}
	return connected, holding
}

// Forget drops the last heartbeat of each executor that is not connected, unless
// it is still needed.
func (e *Executors) Forget(needed map[job.ExecutorID]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	connected := map[job.ExecutorID]bool{}
	for _, executor := range e.all() {
		connected[executor.ID()] = true
	}
	maps.DeleteFunc(e.heard, func(id job.ExecutorID, _ time.Time) bool { return !needed[id] && !connected[id] })
}

// Watch watches the executors come, go and beat.
func (e *Executors) Watch() watcher.Notify { return e.feeds.Watch() }
