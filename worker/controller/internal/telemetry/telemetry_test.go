package telemetry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/provisioner"
)

var lab = inventory.Model{Name: "lab", UUID: "a-uuid"}

// newController returns a ready controller "a", with the default model and no workers.
func newController(t *testing.T) Controller {
	st, err := state.Open(t.Context(), state.Config{
		Location: state.Location{Path: filepath.Join(t.TempDir(), "croft.db")},
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: "a"},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	localCloud := func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: "sim"} }
	require.NoError(t, st.Initialize(t.Context(), localCloud))
	_, err = st.BeginTerm(t.Context())
	require.NoError(t, err)

	return Controller{
		State:   st,
		Version: "1.0.0",
		Report:  func() report.Worker { return report.Worker{} },
		Ready:   func(context.Context) error { return nil },
	}
}

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
	return recorder
}

func TestAScrapeHasTheWorkersAndTheDatabase(t *testing.T) {
	controller := newController(t)
	controller.Report = func() report.Worker {
		provisioner := report.Worker{
			Name:     "environ-provisioner",
			Restarts: 2,
			Gauges:   map[string]int{"workers": 16, "starting": 3, "queued": 5},
		}
		return report.Worker{Workers: []report.Worker{
			{Name: "api-server", Gauges: map[string]int{"agents": 7}},
			{Name: "model-manager", Workers: []report.Worker{{Name: "lab", Workers: []report.Worker{provisioner}}}},
		}}
	}

	metrics := get(New(noop.Tracer{}).Handler(controller), "/metrics").Body.String()
	for _, line := range []string{
		`croft_info{controller="a",version="1.0.0"} 1`,
		`croft_ready 1`,
		`croft_agents_connected 7`,
		`# TYPE croft_worker_restarts_total counter`,
		`croft_worker_restarts_total{worker="model-manager/lab/environ-provisioner"} 2`,
		`croft_provisioner_workers{model="lab"} 16`,
		`croft_provisioner_busy_workers{model="lab"} 3`,
		`croft_provisioner_queue_depth{model="lab",queue="queued"} 5`,
		`croft_controllers{status="running"} 1`,
		`croft_controllers{status="away"} 0`,
		`croft_jobs{status="pending"} 0`,
		`croft_strays{model="default"} 0`,
	} {
		assert.Contains(t, metrics, "\n"+line+"\n")
	}
}

func TestAControllerThatIsNotReadyIsHealthyAndKeepsTheCauseToItself(t *testing.T) {
	controller := newController(t)
	controller.Ready = func(context.Context) error { return assert.AnError }
	handler := New(noop.Tracer{}).Handler(controller)

	assert.Equal(t, http.StatusOK, get(handler, "/healthz").Code)
	readiness := get(handler, "/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, readiness.Code)
	assert.NotContains(t, readiness.Body.String(), assert.AnError.Error())
	assert.Contains(t, get(handler, "/metrics").Body.String(), "\ncroft_ready 0\n")
}

func TestACloudErrorCountsUnlessCroftCancelledTheCall(t *testing.T) {
	telemetry := New(noop.Tracer{})
	handler := telemetry.Handler(newController(t))
	call := provisioner.Call{Operation: "start", Machine: "0"}
	fail := func() error { return assert.AnError }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	require.ErrorIs(t, telemetry.MeasureCloudCall(t.Context(), lab, call, fail), assert.AnError)
	require.ErrorIs(t, telemetry.MeasureCloudCall(cancelled, lab, call, fail), assert.AnError)
	require.NoError(t, telemetry.MeasureCloudCall(t.Context(), lab, call, func() error { return nil }))

	metrics := get(handler, "/metrics").Body.String()
	assert.Contains(t, metrics, `croft_cloud_call_seconds_count{model="lab",operation="start"} 3`)
	assert.Contains(t, metrics, `croft_cloud_errors_total{kind="unclassified",model="lab",operation="start"} 1`)
}

func TestAStartIsMeasuredUntilItsModelIsForgotten(t *testing.T) {
	telemetry := New(noop.Tracer{})
	handler := telemetry.Handler(newController(t))
	telemetry.RecordStart(lab, inventory.Start{
		Machine:   "0",
		Created:   time.Unix(10, 0),
		Attempted: time.Unix(11, 0),
		Running:   time.Unix(13, 0),
		Joined:    time.Unix(16, 0),
		Started:   time.Unix(20, 0),
	})
	assert.Contains(t, get(handler, "/metrics").Body.String(), `croft_machine_start_seconds_sum{model="lab"} 10`)

	telemetry.ForgetModel(lab)
	assert.NotContains(t, get(handler, "/metrics").Body.String(), `model="lab"`)
}

func TestEachMachineHasATraceOfItsOwn(t *testing.T) {
	root := machineRootSpan("one", "0")
	assert.True(t, root.IsValid())
	assert.Equal(t, root, machineRootSpan("one", "0"))
	assert.NotEqual(t, root.TraceID(), machineRootSpan("one", "1").TraceID())
	assert.NotEqual(t, root.TraceID(), machineRootSpan("two", "0").TraceID())
}
