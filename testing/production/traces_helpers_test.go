package production_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A traceCollector is an HTTP handler that keeps the spans that it is sent with OTLP.
type traceCollector struct {
	mu    sync.Mutex
	spans []*tracepb.Span
}

func (c *traceCollector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	// A request that cannot be read shows as missing spans.
	var request collectorpb.ExportTraceServiceRequest
	body, _ := io.ReadAll(r.Body)
	_ = proto.Unmarshal(body, &request)

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		c.spans = append(c.spans, resource.GetScopeSpans()[0].GetSpans()...)
	}
}

// childNames returns the sorted names of the children of the first span that has a name.
func (c *traceCollector) childNames(parentName string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.spans, func(span *tracepb.Span) bool { return span.GetName() == parentName })
	if i < 0 {
		return nil
	}
	parent := c.spans[i]

	var names []string
	for _, span := range c.spans {
		sameTrace := bytes.Equal(span.GetTraceId(), parent.GetTraceId())
		if sameTrace && bytes.Equal(span.GetParentSpanId(), parent.GetSpanId()) {
			names = append(names, span.GetName())
		}
	}
	slices.Sort(names)
	return names
}
