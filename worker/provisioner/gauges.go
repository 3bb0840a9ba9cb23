package provisioner

import (
	"sync"

	"github.com/croftworks/croft/core/report"
)

// gauges hold a copy of the task's numbers, so that a report can read them without waiting for
// the task's loop.
type gauges struct {
	mu     sync.Mutex
	depths depths

	// backendError is set while the backend cannot be reached.
	backendError string
}

// depths say how much work the task has.
type depths struct {
	machines    int // All machines in the index.
	workers     int // How many starts may be in flight.
	queued      int // Machines that wait for a worker.
	starting    int // Starts and boots in flight.
	waiting     int // Machines that wait for a time.
	looking     int // Machines that wait for a list.
	destroying  int // Instances queued for a destroy, and calls in flight that destroy some.
	uncommitted int // Changes that the backend has not answered.
}

func (t *task) depths() depths {
	return depths{
		machines:    len(t.machines),
		workers:     t.settings.workers,
		queued:      t.starts.certain.len() + t.starts.uncertain.len() + t.starts.committing + len(t.starts.prepared),
		starting:    t.starts.running,
		waiting:     t.waiting.Len(),
		looking:     len(t.sweeps.awaiting),
		destroying:  len(t.destroys.queue) + t.destroys.running,
		uncommitted: len(t.exchange.changes) + len(t.exchange.observations) + t.exchange.changesInFlight,
	}
}

func (g *gauges) setDepths(d depths) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.depths = d
}

func (g *gauges) setBackendError(message string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.backendError = message
}

func (g *gauges) describe() report.Worker {
	g.mu.Lock()
	defer g.mu.Unlock()
	return report.Worker{
		LastError: g.backendError,
		Gauges: map[string]int{
			"machines":    g.depths.machines,
			"workers":     g.depths.workers,
			"queued":      g.depths.queued,
			"starting":    g.depths.starting,
			"waiting":     g.depths.waiting,
			"looking":     g.depths.looking,
			"destroying":  g.depths.destroying,
			"uncommitted": g.depths.uncommitted,
		},
	}
}
