// Package tracing sets up OpenTelemetry for the controller and the executor. Begin with NewTracer.
package tracing

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"github.com/juju/loggo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// flushTimeout is how long a program that stops waits for its last spans to be sent.
const flushTimeout = 5 * time.Second

// NewTracer returns a tracer that follows OpenTelemetry's own environment variables, and a function
// that sends the last spans and stops it. Unless the variables name a collector, nothing is sent.
func NewTracer(version string, logger loggo.Logger) (tracer trace.Tracer, stop func()) {
	if !hasCollector() {
		return noop.Tracer{}, func() {}
	}
	ctx := context.Background()
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		logger.Warningf("cannot send traces: %v", err)
		return noop.Tracer{}, func() {}
	}

	// If a variable is malformed, New still returns the attributes that it could read.
	service, _ := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", "croft"),
			attribute.String("service.version", version),
		),
		resource.WithFromEnv(),
	)
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter),
		sdktrace.WithResource(service),
		sdktrace.WithIDGenerator(idGenerator{}),
	)

	stop = func() {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logger.Warningf("cannot send the last traces: %v", err)
		}
	}
	return provider.Tracer("github.com/croftworks/croft"), stop
}

func hasCollector() bool {
	return os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" || os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != ""
}

// rootKey is the context key of WithRootIDs.
type rootKey struct{}

// WithRootIDs returns a context in which a new root span gets the ids of root, and not random ones.
// Spans that were sent earlier, and named root as their parent, then become its children.
func WithRootIDs(ctx context.Context, root trace.SpanContext) context.Context {
	return context.WithValue(ctx, rootKey{}, root)
}

// idGenerator makes random ids, except for a root span that is started under WithRootIDs.
type idGenerator struct{}

// NewIDs returns the ids of a root span.
func (g idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	if root, ok := ctx.Value(rootKey{}).(trace.SpanContext); ok {
		return root.TraceID(), root.SpanID()
	}
	var traceID trace.TraceID
	_, _ = rand.Read(traceID[:]) // Read never fails.
	return traceID, g.NewSpanID(ctx, traceID)
}

// NewSpanID returns the id of a span that has a parent.
func (idGenerator) NewSpanID(context.Context, trace.TraceID) trace.SpanID {
	var spanID trace.SpanID
	_, _ = rand.Read(spanID[:]) // Read never fails.
	return spanID
}
