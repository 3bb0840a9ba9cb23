package production_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestAControllerCanBeObservedWithAndWithoutItsDatabase(t *testing.T) {
	t.Parallel()
	collector := &traceCollector{}
	collectorServer := httptest.NewServer(collector)
	defer collectorServer.Close()

	postgres := parts.NewPostgres(t)
	databaseURL, err := postgres.NewDatabase()
	require.NoError(t, err)
	port, err := parts.FreePort()
	require.NoError(t, err)
	monitoringURL := "http://127.0.0.1:" + port
	h := newHome(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collectorServer.URL, "OTEL_BSP_SCHEDULE_DELAY=100", "CROFT_DATABASE="+databaseURL)
	h.up("--log-format=json", "--metrics-listen=127.0.0.1:"+port)

	// One machine starts, and one fails.
	h.croft("cloud", "add", "bare", "--type=process")
	h.croft("model", "add", "lab", "--cloud=bare")
	h.croft("machine", "add", "-m", "lab", "--wait")
	h.addFailingModel()

	// A job waits for a pool that may have no machine.
	h.croft("apply", "-m", "lab", h.write("fleet.yaml", "pools: {workers: {scale: {max: 0}}}"))
	h.croft("pool", "demand", "-m", "lab", "workers", "1")

	// A stack is watched for drift.
	h.write("watched/main.tf", `resource "terraform_data" "r" {}`)
	h.croft("stack", "add", "watched", "-m", "lab", "--source", h.path("watched"), "--check-every=1h")

	// A machine's trace has a span for each phase of its start.
	poller.NoError(t, func() error {
		names := collector.childNames("machine add")
		if !slices.Equal(names, []string{"boot", "cloud", "cloud call: start", "queued", "setup"}) {
			return fmt.Errorf("the machine's trace has %q", names)
		}
		return nil
	})

	// Every metric that the manual or the example alerts name is served, and the manual names every one
	// that is served.
	alerts := readRepositoryFile(t, "examples/monitoring/alerts.yaml")
	manual := readRepositoryFile(t, "docs/reference/metrics.md")
	wantSeries := regexp.MustCompile(`\bcroft_[a-z_]+`).FindAllString(alerts+manual, -1)
	wantSeries = append(wantSeries,
		`croft_machines{agent_status="started",instance_status="running",model="lab",pool=""} 1`,
		`croft_machine_start_seconds_count{model="lab"} 1`,
		`croft_cloud_call_seconds_count{model="lab",operation="start"} 1`,
		`croft_cloud_errors_total{kind="permanent",model="failing",operation="start"} 1`,
		`croft_provisioner_workers{model="lab"} 16`,
		`croft_pool_waiting_jobs{model="lab",pool="workers"} 1`,
		`croft_stack_drifted{model="lab",stack="watched"} 0`,
		`croft_agents_connected 1`,
		`croft_ready 1`,
	)
	metrics := awaitMetrics(t, monitoringURL, wantSeries)
	for _, match := range regexp.MustCompile(`# TYPE (croft_\w+)`).FindAllStringSubmatch(metrics, -1) {
		name := match[1]
		assert.Truef(t, strings.Contains(manual, "`"+name+"`"), "the manual lacks %s", name)
	}

	// Without its database, the controller is healthy but not ready.
	awaitReadiness(t, monitoringURL, http.StatusOK)
	postgres.Stop()
	awaitReadiness(t, monitoringURL, http.StatusServiceUnavailable)
	_, metrics = httpGet(t, monitoringURL+"/metrics")
	assert.Contains(t, metrics, "croft_ready 0")
	require.NoError(t, postgres.Start())
	awaitReadiness(t, monitoringURL, http.StatusOK)
	h.croft("machine", "remove", "-m", "lab", "0", "--yes", "--wait")

	// Each line of the log is JSON with a message, and none gives away the database's password.
	for line := range strings.Lines(h.read("controller/controller.log")) {
		var entry struct{ Time, Level, Message string }
		assert.NoErrorf(t, json.Unmarshal([]byte(line), &entry), "the log has %q", line)
		assert.NotEmptyf(t, entry.Message, "the log has %q", line)
		assert.NotContains(t, line, "the-databases-password")
	}
}

// awaitMetrics waits until the metrics have a line that begins with each of the series, and returns them.
func awaitMetrics(t *testing.T, monitoringURL string, wantSeries []string) string {
	t.Helper()
	var metrics string
	poller.NoError(t, func() error {
		_, metrics = httpGet(t, monitoringURL+"/metrics")
		for _, series := range wantSeries {
			if !strings.Contains(metrics, "\n"+series) {
				return fmt.Errorf("there is no %s in:\n%s", series, metrics)
			}
		}
		return nil
	})
	return metrics
}

// awaitReadiness waits until the controller says that it is healthy, and /readyz answers with the status.
func awaitReadiness(t *testing.T, monitoringURL string, wantStatus int) {
	t.Helper()
	poller.NoError(t, func() error {
		health, _ := httpGet(t, monitoringURL+"/healthz")
		readiness, _ := httpGet(t, monitoringURL+"/readyz")
		if health != http.StatusOK || readiness != wantStatus {
			return fmt.Errorf("health is %d, and readiness is %d", health, readiness)
		}
		return nil
	})
}

// httpGet fetches a URL whose server must answer.
func httpGet(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

// readRepositoryFile returns the content of a file, by its path from the repository's root.
func readRepositoryFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(parts.Root(), name))
	require.NoError(t, err)
	return string(content)
}
