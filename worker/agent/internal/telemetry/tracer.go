package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"time"

	"github.com/juju/loggo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// NewTracer returns a tracer that follows OpenTelemetry's own environment variables.
// Unless they name a collector, it sends nothing anywhere.
func NewTracer(version string, logger loggo.Logger) (tracer trace.Tracer, stop func()) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") == "" && os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		return noop.Tracer{}, func() {}
	}
	ctx := context.Background()
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		logger.Warningf("cannot send traces: %v", err)
		return noop.Tracer{}, func() {}
	}
	service, _ := resource.New(ctx, // what it could read of a bad variable is kept
		resource.WithAttributes(attribute.String("service.name", "croft"), attribute.String("service.version", version)), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service), sdktrace.WithIDGenerator(ids{}))
	return provider.Tracer("github.com/croftworks/croft"), func() {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logger.Warningf("cannot send the last traces: %v", err)
		}
	}
}

// startOf returns the root of a machine's trace. It follows from the machine, so every
// controller adds to the same trace, and before the root has been sent.
func startOf(uuid model.UUID, id machine.ID) trace.SpanContext {
	sum := sha256.Sum256([]byte(string(uuid) + "/" + string(id)))
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(sum[:16]), SpanID: trace.SpanID(sum[16:24]), TraceFlags: trace.FlagsSampled})
}

type rootKey struct{}

// ids are random, but for a root that the context asks for.
type ids struct{}

func (i ids) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	if root, ok := ctx.Value(rootKey{}).(trace.SpanContext); ok {
		return root.TraceID(), root.SpanID()
	}
	_, _ = rand.Read(id[:])
	return id, i.NewSpanID(ctx, id)
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:])
	return id
}
