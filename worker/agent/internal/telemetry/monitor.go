package telemetry

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/state"
)

// patience is how long a scrape or a probe waits for the database.
const patience = 3 * time.Second

// Subject is the controller that is monitored.
type Subject struct {
	State   *state.State
	Version string
	Report  func() report.Worker

	// Ready says why the controller cannot serve, if it cannot.
	Ready func(context.Context) error
}

// Monitor returns the routes /metrics, /healthz and /readyz. It can be called once.
func (t *Telemetry) Monitor(s Subject) http.Handler {
	t.registry.MustRegister(s)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		if s.Ready(ctx) != nil {
			// Anybody may ask, so the cause is left to the log.
			http.Error(w, "the controller has no lease, or no database", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

// A reading is a metric whose value is looked up at each scrape.
type reading struct {
	name, help string
	labels     []string
}

var (
	info        = reading{"croft_info", "This controller.", []string{"controller", "version"}}
	ready       = reading{"croft_ready", "1 if this controller holds its lease and can read the database.", nil}
	controllers = reading{"croft_controllers", "The controllers that share the database.", []string{"status"}}
	modelStatus = reading{"croft_model_status", "1 for the status of each model that this controller runs.", []string{"model", "status"}}
	machines    = reading{"croft_machines", "The machines and containers.", []string{"model", "pool", "instance_status", "agent_status"}}
	strays      = reading{"croft_strays", "The instances that no machine holds, and that were not kept.", []string{"model"}}
	kept        = reading{"croft_kept_instances", "The instances that were kept.", []string{"model"}}
	jobs        = reading{"croft_jobs", "The jobs on record, of all controllers.", []string{"status"}}
	agents      = reading{"croft_agents_connected", "The agents that are connected to this controller.", nil}
	restarts    = reading{"croft_worker_restarts_total", "How often a worker has been started again.", []string{"worker"}}
	queueDepth  = reading{"croft_provisioner_queue_depth", "The machines that wait for a worker, for a retry, or for their destroy.", []string{"model", "queue"}}
	workers     = reading{"croft_provisioner_workers", "How many starts may be in flight.", []string{"model"}}
	busyWorkers = reading{"croft_provisioner_busy_workers", "How many starts are in flight.", []string{"model"}}
)

// A scrape takes the values of readings.
type scrape chan<- prometheus.Metric

func (out scrape) set(r reading, value int, labels ...string) {
	kind := prometheus.GaugeValue
	if r.name == restarts.name {
		kind = prometheus.CounterValue
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(r.name, r.help, r.labels, nil), kind, float64(value), labels...)
}

// Describe implements prometheus.Collector. Which series there are is known only at a scrape.
func (Subject) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s Subject) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	out, up := scrape(metrics), 0
	out.set(info, 1, string(s.State.Name()), s.Version)
	for _, w := range s.Report().Workers {
		out.worker("", "", w)
	}
	if s.Ready(ctx) == nil && s.collectRecords(ctx, out) == nil {
		up = 1
	}
	out.set(ready, up)
}

func (out scrape) worker(parentPath, parent string, w report.Worker) {
	name := path.Join(parentPath, w.Name)
	out.set(restarts, w.Restarts, name)
	if count, ok := w.Gauges["agents"]; ok {
		out.set(agents, count)
	}
	if count, provisions := w.Gauges["workers"]; provisions {
		out.set(workers, count, parent)
		out.set(busyWorkers, w.Gauges["starting"], parent)
		for _, queue := range []string{"queued", "waiting", "destroying"} {
			out.set(queueDepth, w.Gauges[queue], parent, queue)
		}
	}
	for _, child := range w.Workers {
		out.worker(name, w.Name, child)
	}
}

func (s Subject) collectRecords(ctx context.Context, out scrape) error {
	peers, peersErr := s.State.Peers(ctx)
	counts, jobsErr := s.State.CountJobs(ctx)
	holdings, err := s.State.HeldModels(ctx)
	if err = cmp.Or(peersErr, jobsErr, err); err != nil {
		return err
	}
	away := 0
	for _, c := range peers {
		if c.Term == 0 {
			away++
		}
	}
	out.set(controllers, len(peers)-away, "running")
	out.set(controllers, away, "away")
	for _, status := range []job.Status{job.Pending, job.Running, job.Succeeded, job.Failed, job.Canceled, job.Lost} {
		out.set(jobs, counts[status], string(status))
	}
	// Each model is counted once, so that the controllers' series add up: by its holder, or else by the first that runs.
	first := peers[max(0, slices.IndexFunc(peers, func(c peer.Controller) bool { return c.Term != 0 }))].Name
	for i := 0; i < len(holdings) && err == nil; i++ {
		if cmp.Or(holdings[i].Holder, first) == s.State.Name() {
			err = s.collectModel(ctx, out, holdings[i].Model)
		}
	}
	return err
}

func (s Subject) collectModel(ctx context.Context, out scrape, m inventory.Model) error {
	summary, summaryErr := s.State.Model(m.UUID).Summary(ctx)
	census, err := s.State.Model(m.UUID).Census(ctx)
	if err = cmp.Or(summaryErr, err); err != nil {
		return err
	}
	out.set(modelStatus, 1, m.Name, string(m.Status()))
	out.set(strays, summary.Strays, m.Name)
	out.set(kept, summary.Kept, m.Name)
	for _, c := range census {
		out.set(machines, c.Count, m.Name, c.Pool, string(c.Instance), string(c.Agent))
	}
	return nil
}
