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
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// brokenCloud starts nothing, and lists one stray. Both have markup in their words.
const brokenCloud = `#!/bin/sh
request=$(cat)
field() { printf %s "$request" | sed "s/.*\"$1\":\"\([^\"]*\).*/\1/"; }
case $1 in
list) echo "{\"instances\": [{\"id\": \"<b>stray</b>\", \"tags\": {\"croft-controller\": \"$(field controller)\", \"croft-model\": \"$(field model)\", \"croft-owner\": \"cloud\"}}]}" ;;
*) echo '{"error": "no <img src=x onerror=alert(1)> here", "kind": "permanent", "created": false}'; exit 1 ;;
esac
`

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func TestAControllerCanBeObservedWithAndWithoutItsDatabase(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var spans []*tracepb.Span
	traces := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collector.ExportTraceServiceRequest
		data, _ := io.ReadAll(r.Body)
		_ = proto.Unmarshal(data, &request)
		mu.Lock()
		defer mu.Unlock()
		for _, resource := range request.GetResourceSpans() {
			spans = append(spans, resource.GetScopeSpans()[0].GetSpans()...)
		}
	}))
	defer traces.Close()
	postgres := parts.NewPostgres(t)
	database, err := postgres.NewDatabase()
	require.NoError(t, err)
	port, err := parts.FreePort()
	require.NoError(t, err)
	h, plain := newHome(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL, "OTEL_BSP_SCHEDULE_DELAY=100", "CROFT_DATABASE="+database), "http://127.0.0.1:"+port
	h.up("--log-format=json", "--metrics-listen=127.0.0.1:"+port)
	h.croft("cloud", "add", "bare", "--type=process")
	h.croft("model", "add", "lab", "--cloud=bare")
	h.croft("machine", "add", "-m", "lab", "--wait")
	h.croft("cloud", "add", "broken", "--type=plugin", "program="+h.write("cloud", brokenCloud))
	h.croft("model", "add", "failing", "--cloud=broken")
	h.croft("machine", "add", "-m", "failing")

	eventually(t, func() string {
		mu.Lock()
		defer mu.Unlock()
		var children []string
		if i := slices.IndexFunc(spans, func(s *tracepb.Span) bool { return s.GetName() == "machine add" }); i >= 0 {
			for _, s := range spans {
				if slices.Equal(s.GetTraceId(), spans[i].GetTraceId()) && slices.Equal(s.GetParentSpanId(), spans[i].GetSpanId()) {
					children = append(children, s.GetName())
				}
			}
		}
		if slices.Sort(children); fmt.Sprint(children) != "[boot cloud cloud call: start queued setup]" {
			return fmt.Sprint("the machine's trace has ", children)
		}
		return ""
	})

	rules, err := os.ReadFile(filepath.Join(parts.Root(), "examples/monitoring/alerts.yaml"))
	require.NoError(t, err)
	manual, err := os.ReadFile(filepath.Join(parts.Root(), "docs/monitoring.md"))
	require.NoError(t, err)
	wanted := append(regexp.MustCompile(`\bcroft_[a-z_]+`).FindAllString(string(rules)+string(manual), -1),
		`croft_machines{agent_status="started",instance_status="running",model="lab",pool=""} 1`, `croft_machine_start_seconds_count{model="lab"} 1`,
		`croft_cloud_call_seconds_count{model="lab",operation="start"} 1`, `croft_cloud_errors_total{kind="permanent",model="failing",operation="start"} 1`,
		`croft_provisioner_workers{model="lab"} 16`, `croft_agents_connected 1`, `croft_ready 1`)
	var metrics string
	eventually(t, func() string {
		_, metrics = get(t, plain+"/metrics")
		if i := slices.IndexFunc(wanted, func(series string) bool { return !strings.Contains(metrics, "\n"+series) }); i >= 0 {
			return "there is no " + wanted[i] + " in:\n" + metrics
		}
		return ""
	})
	for _, declared := range regexp.MustCompile(`# TYPE (croft_\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(string(manual), "`"+declared[1]+"`") {
			t.Errorf("the manual lacks %s", declared[1])
		}
	}

	answers := func(readiness int) {
		t.Helper()
		eventually(t, func() string {
			health, _ := get(t, plain+"/healthz")
			if ready, _ := get(t, plain+"/readyz"); health != http.StatusOK || ready != readiness {
				return fmt.Sprint("health and readiness are ", health, ready)
			}
			return ""
		})
	}
	answers(http.StatusOK)
	postgres.Stop()
	answers(http.StatusServiceUnavailable)
	if _, metrics := get(t, plain+"/metrics"); !strings.Contains(metrics, "croft_ready 0") {
		t.Error(metrics)
	}
	require.NoError(t, postgres.Start())
	answers(http.StatusOK)
	h.croft("machine", "remove", "-m", "lab", "0", "--yes", "--wait")

	for line := range strings.Lines(h.read("controller/controller.log")) {
		var entry struct{ Time, Level, Message string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Message == "" || strings.Contains(line, "the-databases-password") {
			t.Errorf("the log has %q", line)
		}
	}
}
