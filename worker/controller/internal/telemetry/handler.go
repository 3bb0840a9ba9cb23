package telemetry

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/state"
)

const (
	// databaseTimeout is how long a scrape or a probe waits for the database.
	databaseTimeout = 3 * time.Second

	maxConcurrentScrapes = 4
)

// Controller is what telemetry needs of the controller that it monitors.
type Controller struct {
	State   *state.State
	Version string

	// Report returns the tree of the controller's workers.
	Report func() report.Worker

	// Ready returns the reason why the controller cannot serve, or nil if it can.
	Ready func(context.Context) error
}

// Handler returns the routes /metrics, /healthz and /readyz. It must be called only once, and it
// checks no login.
func (t *Telemetry) Handler(controller Controller) http.Handler {
	t.registry.MustRegister(collector{controller: controller, jobWaits: t.jobWaitSeconds})
	metrics := promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxConcurrentScrapes})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", serveOK)
	mux.HandleFunc("GET /readyz", controller.serveReadiness)
	return mux
}

func serveOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "ok\n")
}

func (c Controller) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
	defer cancel()
	if err := c.Ready(ctx); err != nil {
		// Anybody may ask, so the answer leaves out the cause. The controller's log has that.
		http.Error(w, "the controller has no lease, or no database", http.StatusServiceUnavailable)
		return
	}
	serveOK(w, r)
}
