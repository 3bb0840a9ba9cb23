package agent

import (
	"context"
	"os"

	"github.com/juju/loggo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// newTracer returns a tracer that follows OpenTelemetry's own environment variables.
// Unless they name a collector, it sends nothing anywhere.
func newTracer(version string, logger loggo.Logger) (tracer trace.Tracer, stop func()) {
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
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return provider.Tracer("github.com/croftworks/croft"), func() {
		ctx, cancel := context.WithTimeout(ctx, stopPatience)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logger.Warningf("cannot send the last traces: %v", err)
		}
	}
}
