// Package telemetry measures and traces what a controller does, and serves /metrics, /healthz and
// /readyz.
//
// Begin with Telemetry, which records events as they happen. The values that are looked up at each
// scrape are in collector.go, and the routes are in handler.go.
package telemetry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"time"

	"github.com/juju/errors"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/worker/internal/tracing"
	"github.com/croftworks/croft/worker/provisioner"
)

// Telemetry records machine starts and cloud calls, as metrics and as traces.
type Telemetry struct {
	tracer   trace.Tracer
	registry *prometheus.Registry

	startSeconds      *prometheus.HistogramVec
	startPhaseSeconds *prometheus.HistogramVec
	cloudCallSeconds  *prometheus.HistogramVec
	cloudErrors       *prometheus.CounterVec
	jobWaitSeconds    *prometheus.HistogramVec
}

// New returns a Telemetry that has recorded nothing yet.
func New(tracer trace.Tracer) *Telemetry {
	t := &Telemetry{
		tracer:   tracer,
		registry: prometheus.NewRegistry(),
		startSeconds: newSecondsHistogram("croft_machine_start_seconds",
			"From a machine's creation until it is first ready.", "model"),
		startPhaseSeconds: newSecondsHistogram("croft_machine_start_phase_seconds",
			"The parts of that time.", "model", "phase"),
		cloudCallSeconds: newSecondsHistogram("croft_cloud_call_seconds",
			"How long the calls to a model's cloud take.", "model", "operation"),
		cloudErrors: prometheus.NewCounterVec(
			prometheus.CounterOpts{Name: "croft_cloud_errors_total", Help: "The calls to a model's cloud that failed."},
			[]string{"model", "operation", "kind"}),
		jobWaitSeconds: newSecondsHistogram("croft_pool_job_wait_seconds",
			"How long the jobs of a pool's forge have waited for a runner.", "model", "pool"),
	}
	t.registry.MustRegister(
		t.startSeconds,
		t.startPhaseSeconds,
		t.cloudCallSeconds,
		t.cloudErrors,
		t.jobWaitSeconds,
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return t
}

func newSecondsHistogram(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800}
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

// MeasureCloudCall runs proceed, which makes a call to a model's cloud, and returns its error.
// A call that is about one machine becomes a part of that machine's trace.
func (t *Telemetry) MeasureCloudCall(
	ctx context.Context, m inventory.Model, call provisioner.Call, proceed func() error,
) error {
	operation := string(call.Operation)
	parent := context.Background()
	if call.Machine != "" {
		parent = trace.ContextWithSpanContext(parent, machineRootSpan(m.UUID, call.Machine))
	}
	_, span := t.tracer.Start(parent, "cloud call: "+operation,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("croft.model", m.Name), attribute.String("croft.cloud", m.Cloud)),
	)
	defer span.End()

	began := time.Now()
	err := proceed()
	t.cloudCallSeconds.WithLabelValues(m.Name, operation).Observe(time.Since(began).Seconds())

	// A call that Croft itself has cancelled says nothing about the cloud.
	cancelled := errors.Is(ctx.Err(), context.Canceled)
	if err != nil && !cancelled {
		kind := cmp.Or(string(environs.Classify(err).Kind), "unclassified")
		t.cloudErrors.WithLabelValues(m.Name, operation, kind).Inc()
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}

// RecordStart records a machine that has become ready. It sends the root span of the machine's
// trace, with a child for each phase, all dated back to when they happened.
func (t *Telemetry) RecordStart(m inventory.Model, start inventory.Start) {
	t.startSeconds.WithLabelValues(m.Name).Observe(start.Started.Sub(start.Created).Seconds())

	ctx := tracing.WithRootIDs(context.Background(), machineRootSpan(m.UUID, start.Machine))
	ctx, root := t.tracer.Start(ctx, "machine add",
		trace.WithTimestamp(start.Created),
		trace.WithAttributes(
			attribute.String("croft.model", m.Name),
			attribute.String("croft.machine", string(start.Machine)),
			attribute.String("croft.pool", start.Pool),
		),
	)
	defer root.End(trace.WithTimestamp(start.Started))
	root.AddEvent("agent joined", trace.WithTimestamp(start.Joined))

	for _, phase := range start.Phases() {
		t.startPhaseSeconds.WithLabelValues(m.Name, phase.Name).Observe(phase.Ended.Sub(phase.Began).Seconds())
		_, span := t.tracer.Start(ctx, phase.Name, trace.WithTimestamp(phase.Began))
		span.End(trace.WithTimestamp(phase.Ended))
	}
}

// RecordJobWait records a forge's job that a machine has taken.
func (t *Telemetry) RecordJobWait(m inventory.Model, wait ci.Wait) {
	t.jobWaitSeconds.WithLabelValues(m.Name, wait.Pool).Observe(wait.Length.Seconds())
}

// ForgetModel drops the series of a model that has been removed.
func (t *Telemetry) ForgetModel(m inventory.Model) {
	ofModel := prometheus.Labels{"model": m.Name}
	t.startSeconds.DeletePartialMatch(ofModel)
	t.startPhaseSeconds.DeletePartialMatch(ofModel)
	t.cloudCallSeconds.DeletePartialMatch(ofModel)
	t.cloudErrors.DeletePartialMatch(ofModel)
	t.jobWaitSeconds.DeletePartialMatch(ofModel)
}

// machineRootSpan returns the ids of the root span of a machine's trace. They are computed from the
// machine, so any controller can add to that trace, even before the root span has been sent.
func machineRootSpan(uuid model.UUID, id machine.ID) trace.SpanContext {
	sum := sha256.Sum256([]byte(string(uuid) + "/" + string(id)))
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID:    trace.TraceID(sum[:16]),
		SpanID:     trace.SpanID(sum[16:24]),
		TraceFlags: trace.FlagsSampled,
	})
}
