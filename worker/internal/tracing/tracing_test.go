package tracing

import (
	"testing"

	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/trace"
)

func TestWithoutACollectorNothingIsRecorded(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
	tracer, stop := NewTracer("1.0.0", loggo.Logger{})
	defer stop()

	_, span := tracer.Start(t.Context(), "step")
	assert.False(t, span.IsRecording())
}

func TestARootSpanHasRandomIDsUnlessItIsGivenSome(t *testing.T) {
	first, _ := idGenerator{}.NewIDs(t.Context())
	second, _ := idGenerator{}.NewIDs(t.Context())
	assert.NotEqual(t, first, second)

	root := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	traceID, spanID := idGenerator{}.NewIDs(WithRootIDs(t.Context(), root))
	assert.Equal(t, root.TraceID(), traceID)
	assert.Equal(t, root.SpanID(), spanID)
}
