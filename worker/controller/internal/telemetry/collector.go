package telemetry

import (
	"cmp"
	"context"
	"path"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
)

// A metric describes a value that is looked up at each scrape.
type metric struct {
	name   string
	help   string
	labels []string

	// isCounter is false for a gauge.
	isCounter bool
}

var (
	infoMetric = metric{
		name:   "croft_info",
		help:   "This controller.",
		labels: []string{"controller", "version"},
	}
	readyMetric = metric{
		name: "croft_ready",
		help: "1 if this controller holds its lease and can read the database.",
	}
	controllersMetric = metric{
		name:   "croft_controllers",
		help:   "The controllers that share the database.",
		labels: []string{"status"},
	}
	modelStatusMetric = metric{
		name:   "croft_model_status",
		help:   "1 for the status of each model that this controller runs.",
		labels: []string{"model", "status"},
	}
	machinesMetric = metric{
		name:   "croft_machines",
		help:   "The machines and containers.",
		labels: []string{"model", "pool", "instance_status", "agent_status"},
	}
	straysMetric = metric{
		name:   "croft_strays",
		help:   "The instances that no machine holds, and that were not kept.",
		labels: []string{"model"},
	}
	keptMetric = metric{
		name:   "croft_kept_instances",
		help:   "The instances that were kept.",
		labels: []string{"model"},
	}
	driftedMetric = metric{
		name:   "croft_stack_drifted",
		help:   "1 for a stack that has drifted, and 0 for any other that is checked.",
		labels: []string{"model", "stack"},
	}
	jobsMetric = metric{
		name:   "croft_jobs",
		help:   "The jobs on record, of all controllers.",
		labels: []string{"status"},
	}
	agentsMetric = metric{
		name: "croft_agents_connected",
		help: "The agents that are connected to this controller.",
	}
	restartsMetric = metric{
		name:      "croft_worker_restarts_total",
		help:      "How often a worker has been started again.",
		labels:    []string{"worker"},
		isCounter: true,
	}
	queueDepthMetric = metric{
		name:   "croft_provisioner_queue_depth",
		help:   "The machines that wait for a worker, for a retry, or for their destroy.",
		labels: []string{"model", "queue"},
	}
	provisionerWorkersMetric = metric{
		name:   "croft_provisioner_workers",
		help:   "How many starts may be in flight.",
		labels: []string{"model"},
	}
	busyWorkersMetric = metric{
		name:   "croft_provisioner_busy_workers",
		help:   "How many starts are in flight.",
		labels: []string{"model"},
	}
)

// A scrape receives the values for one request to /metrics.
type scrape chan<- prometheus.Metric

// add sends one series of a metric. The label values are in the order of the metric's labels.
func (out scrape) add(m metric, value int, labelValues ...string) {
	valueType := prometheus.GaugeValue
	if m.isCounter {
		valueType = prometheus.CounterValue
	}
	description := prometheus.NewDesc(m.name, m.help, m.labels, nil)
	out <- prometheus.MustNewConstMetric(description, valueType, float64(value), labelValues...)
}

// collector is the prometheus.Collector that reads the controller's workers and its database.
type collector struct {
	controller Controller

	// jobWaits gets a series for each pool that has demand, so that a rate can be taken from before its first job.
	jobWaits *prometheus.HistogramVec
}

// Describe implements prometheus.Collector. It describes nothing, since which series there are is
// known only at a scrape.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. A database that fails shows as croft_ready 0, and the
// scrape still has the metrics that need no database.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), databaseTimeout)
	defer cancel()
	out := scrape(metrics)

	out.add(infoMetric, 1, string(c.controller.State.Name()), c.controller.Version)
	for _, worker := range c.controller.Report().Workers {
		collectWorker(out, "", worker)
	}
	if err := c.collectDatabase(ctx, out); err != nil {
		out.add(readyMetric, 0)
		return
	}
	out.add(readyMetric, 1)
}

// collectWorker adds the metrics of a worker and of all workers below it. The parent's path is as
// in "model-manager/default", and is empty at the top.
func collectWorker(out scrape, parentPath string, worker report.Worker) {
	workerPath := path.Join(parentPath, worker.Name)
	out.add(restartsMetric, worker.Restarts, workerPath)

	if agents, isAPIServer := worker.Gauges["agents"]; isAPIServer {
		out.add(agentsMetric, agents)
	}
	if workers, isProvisioner := worker.Gauges["workers"]; isProvisioner {
		// A provisioner's parent is the engine of its model, which has the model's name.
		modelName := path.Base(parentPath)
		out.add(provisionerWorkersMetric, workers, modelName)
		out.add(busyWorkersMetric, worker.Gauges["starting"], modelName)
		for _, queue := range []string{"queued", "waiting", "destroying"} {
			out.add(queueDepthMetric, worker.Gauges[queue], modelName, queue)
		}
	}

	for _, child := range worker.Workers {
		collectWorker(out, workerPath, child)
	}
}

// collectDatabase adds the metrics that come from the database, if the controller is ready.
func (c collector) collectDatabase(ctx context.Context, out scrape) error {
	if err := c.controller.Ready(ctx); err != nil {
		return err
	}
	st := c.controller.State
	peers, err := st.Peers(ctx)
	if err != nil {
		return err
	}
	jobCounts, err := st.CountJobs(ctx)
	if err != nil {
		return err
	}
	models, err := st.HeldModels(ctx)
	if err != nil {
		return err
	}

	running := runningControllers(peers)
	out.add(controllersMetric, len(running), "running")
	out.add(controllersMetric, len(peers)-len(running), "away")
	for _, status := range []job.Status{job.Pending, job.Running, job.Succeeded, job.Failed, job.Canceled, job.Lost} {
		out.add(jobsMetric, jobCounts[status], string(status))
	}

	// Each model is reported by one controller, so that the series of all controllers add up. That
	// is the model's holder or, for a model without one, the first controller that runs.
	fallback := peers[0].Name
	if len(running) > 0 {
		fallback = running[0]
	}
	for _, held := range models {
		if cmp.Or(held.Holder, fallback) != st.Name() {
			continue
		}
		if err := c.collectModel(ctx, out, held.Model); err != nil {
			return err
		}
	}
	return nil
}

// runningControllers returns the names of the controllers that hold a lease.
func runningControllers(peers []peer.Controller) []peer.Name {
	var running []peer.Name
	for _, controller := range peers {
		if controller.Term != 0 {
			running = append(running, controller.Name)
		}
	}
	return running
}

func (c collector) collectModel(ctx context.Context, out scrape, m inventory.Model) error {
	backend := c.controller.State.Model(m.UUID)
	summary, err := backend.Summary(ctx)
	if err != nil {
		return err
	}
	groups, err := backend.CountMachines(ctx)
	if err != nil {
		return err
	}

	drift, err := backend.DriftOfStacks(ctx)
	if err != nil {
		return err
	}
	for stack, hasDrifted := range drift {
		value := 0
		if hasDrifted {
			value = 1
		}
		out.add(driftedMetric, value, m.Name, stack)
	}

	out.add(modelStatusMetric, 1, m.Name, string(m.Status()))
	out.add(straysMetric, summary.Strays, m.Name)
	out.add(keptMetric, summary.Kept, m.Name)
	for _, group := range groups {
		out.add(machinesMetric, group.Count, m.Name, group.Pool, string(group.Instance), string(group.Agent))
	}
	for _, pool := range summary.Pools {
		if pool.Scale == nil && pool.Forge == nil {
			continue
		}
		c.jobWaits.WithLabelValues(m.Name, pool.Name)
		if err := collectDemand(ctx, out, backend, m.Name, pool.Name); err != nil {
			return err
		}
	}
	return nil
}
