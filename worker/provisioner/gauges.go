package provisioner

import (
	"sync"

	"github.com/croftworks/croft/core/report"
)

// gauges are the task's numbers, where a report can read them without the loop.
type gauges struct {
	mu           sync.Mutex
	depths       depths
	backendError string
}

type depths struct {
	machines, workers, queued, starting, waiting, looking, destroying, uncommitted int
}

func (g *gauges) update(t *task) {
	s := &t.starts
	g.mu.Lock()
	defer g.mu.Unlock()
	g.depths = depths{
		machines: len(t.machines), workers: t.settings.workers,
		queued: s.fresh.len() + s.repeats.len() + s.beginning + len(s.ready), starting: s.running,
		waiting: t.waits.Len(), looking: len(t.sweeps.lookers),
		destroying:  len(t.destroys.queue) + t.destroys.running,
		uncommitted: len(t.exchange.changes) + len(t.exchange.observations) + t.exchange.sent,
	}
}

func (g *gauges) setBackendError(message string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.backendError = message
}

func (g *gauges) describe() report.Worker {
	g.mu.Lock()
	defer g.mu.Unlock()
	d := g.depths
	return report.Worker{LastError: g.backendError, Gauges: map[string]int{
		"machines": d.machines, "workers": d.workers, "queued": d.queued, "starting": d.starting,
		"waiting": d.waiting, "looking": d.looking, "destroying": d.destroying, "uncommitted": d.uncommitted,
	}}
}
