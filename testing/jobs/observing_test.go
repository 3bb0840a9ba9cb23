package jobs_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALogOf200MBKeepsItsStartAndItsEnd(t *testing.T) {
	f := newFixture(t, "terraform", "--no-executor")

	// The heap's peak is a multiple of GOGC, which may have been raised for the compiler.
	f.env = append(f.env, "GOGC=100")
	lab := f.startExecutor("lab")

	// An engine passes on only about 1 MB a second of what a provisioner prints, so this script writes
	// straight to the engine's own output.
	const floodScript = "yes $(printf %0199d 0) | head -n 1000000 >>/proc/$PPID/fd/1; echo the end"
	f.addStack("a", chainModule("echo the start", floodScript))
	id := f.startApply("a")
	f.awaitJob(id, "succeeded")

	log := f.croft("job", "logs", id)
	for _, pattern := range []string{"r1: the start", `lines with 19\d{7} bytes are cut here`, "r2: the end", "Apply complete"} {
		// A failure of require.Regexp would print megabytes of the log.
		matched := regexp.MustCompile(pattern).MatchString(log)
		require.Truef(t, matched, "nothing matches %q in:\n%.4000s", pattern, log)
	}
	assert.LessOrEqual(t, len(log), 6<<20, "the size of the log")
	assert.LessOrEqual(t, peakMemory(t, lab.command.Process.Pid), 100<<20, "the executor's peak memory")
}

// peakMemory returns the most bytes that a process has had in memory at once.
func peakMemory(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	require.NotNil(t, match, "the process has no VmHWM")
	kibibytes, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return kibibytes << 10
}

// A bodyRecorder is an HTTP handler that keeps the bodies of all its requests, one after another.
type bodyRecorder struct {
	mu     sync.Mutex
	bodies []byte
}

func (b *bodyRecorder) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A body that is cut short shows as a missing span.
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bodies = append(b.bodies, body...)
}

func (b *bodyRecorder) received() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.bodies)
}

func TestEachJobAndStepHasASpan(t *testing.T) {
	recorder := &bodyRecorder{}
	collector := httptest.NewServer(recorder)
	defer collector.Close()

	f := newFixture(t, "tofu", "--no-executor")
	f.env = append(f.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	lab := f.startExecutor("lab")
	f.addStack("a", chainModule(""))
	f.planAndApply("a")

	// An executor sends its last spans before it exits.
	lab.terminate()
	lab.awaitExit()

	received := recorder.received()
	for _, name := range []string{"job import", "inspect", "job apply", "engine", "unpack", "init", "plan", "apply", "save"} {
		// A span's name is its field 5. Protobuf encodes that as the tag "*", the length, and the text.
		encodedName := fmt.Sprintf("*%c%s", len(name), name)
		require.Contains(t, received, encodedName)
	}
}
