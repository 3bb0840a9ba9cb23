// Package telemetry measures and traces what a controller does.
package telemetry

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/worker/provisioner"
)

// Telemetry takes note of events as they happen.
type Telemetry struct {
	tracer   trace.Tracer
	registry *prometheus.Registry

	starts, phases, calls *prometheus.HistogramVec
	failures              *prometheus.CounterVec
}

// New returns a telemetry that has seen nothing yet.
func New(tracer trace.Tracer) *Telemetry {
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800}
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	t := &Telemetry{
		tracer: tracer, registry: prometheus.NewRegistry(),
		starts: seconds("croft_machine_start_seconds", "From a machine's creation until it is first ready.", "model"),
		phases: seconds("croft_machine_start_phase_seconds", "The parts of that time.", "model", "phase"),
		calls:  seconds("croft_cloud_call_seconds", "How long the calls to a model's cloud take.", "model", "operation"),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "croft_cloud_errors_total", Help: "The calls to a model's cloud that failed."},
			[]string{"model", "operation", "kind"}),
	}
	t.registry.MustRegister(t.starts, t.phases, t.calls, t.failures, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return t
}

// Call makes a call to a model's cloud.
func (t *Telemetry) Call(ctx context.Context, m inventory.Model, call provisioner.Call, proceed func() error) error {
	parent, began := context.Background(), time.Now()
	if call.Machine != "" {
		parent = trace.ContextWithSpanContext(parent, startOf(m.UUID, call.Machine))
	}
	_, span := t.tracer.Start(parent, "cloud call: "+string(call.Operation), trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("croft.model", m.Name), attribute.String("croft.cloud", m.Cloud)))
	defer span.End()
	err := proceed()
	t.calls.WithLabelValues(m.Name, string(call.Operation)).Observe(time.Since(began).Seconds())
	// A call that Croft itself has cancelled says nothing of the cloud.
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		t.failures.WithLabelValues(m.Name, string(call.Operation), cmp.Or(string(environs.Classify(err).Kind), "unclassified")).Inc()
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}

// Started takes note of a machine that has become ready.
func (t *Telemetry) Started(m inventory.Model, start inventory.Start) {
	t.starts.WithLabelValues(m.Name).Observe(start.Started.Sub(start.Created).Seconds())
	ctx, root := t.tracer.Start(context.WithValue(context.Background(), rootKey{}, startOf(m.UUID, start.Machine)), "machine add", trace.WithTimestamp(start.Created),
		trace.WithAttributes(attribute.String("croft.model", m.Name), attribute.String("croft.machine", string(start.Machine)), attribute.String("croft.pool", start.Pool)))
	defer root.End(trace.WithTimestamp(start.Started))
	root.AddEvent("agent joined", trace.WithTimestamp(start.Joined))
	for _, phase := range start.Phases() {
		t.phases.WithLabelValues(m.Name, phase.Name).Observe(phase.Ended.Sub(phase.Began).Seconds())
		_, span := t.tracer.Start(ctx, phase.Name, trace.WithTimestamp(phase.Began))
		span.End(trace.WithTimestamp(phase.Ended))
	}
}

// Forget drops the series of a model that is removed.
func (t *Telemetry) Forget(m inventory.Model) {
	for _, series := range []*prometheus.MetricVec{t.starts.MetricVec, t.phases.MetricVec, t.calls.MetricVec, t.failures.MetricVec} {
		series.DeletePartialMatch(prometheus.Labels{"model": m.Name})
	}
}
