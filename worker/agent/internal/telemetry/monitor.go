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
	info        = reading{name: "croft_info", help: "This controller.", labels: []string{"controller", "version"}}
	ready       = reading{name: "croft_ready", help: "1 if this controller holds its lease and can read the database.", labels: nil}
	controllers = reading{name: "croft_controllers", help: "The controllers that share the database.", labels: []string{"status"}}
	modelStatus = reading{name: "croft_model_status", help: "1 for the status of each model that this controller runs.", labels: []string{"model", "status"}}
	machines    = reading{name: "croft_machines", help: "The machines and containers.", labels: []string{"model", "pool", "instance_status", "agent_status"}}
	strays      = reading{name: "croft_strays", help: "The instances that no machine holds, and that were not kept.", labels: []string{"model"}}
	kept        = reading{name: "croft_kept_instances", help: "The instances that were kept.", labels: []string{"model"}}
	jobs        = reading{name: "croft_jobs", help: "The jobs on record, of all controllers.", labels: []string{"status"}}
	agents      = reading{name: "croft_agents_connected", help: "The agents that are connected to this controller.", labels: nil}
	restarts    = reading{name: "croft_worker_restarts_total", help: "How often a worker has been started again.", labels: []string{"worker"}}
	queueDepth  = reading{name: "croft_provisioner_queue_depth", help: "The machines that wait for a worker, for a retry, or for their destroy.", labels: []string{"model", "queue"}}
	workers     = reading{name: "croft_provisioner_workers", help: "How many starts may be in flight.", labels: []string{"model"}}
	busyWorkers = reading{name: "croft_provisioner_busy_workers", help: "How many starts are in flight.", labels: []string{"model"}}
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
