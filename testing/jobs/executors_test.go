package jobs_test

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/executorclient"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/worker/executor"
)

func TestAJobThatNoExecutorCanTakeSaysWhy(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", chain(""), "--executor-tag", "site=lab")
	id := s.detach("a")
	j := s.job(id)
	equal(t, []string{j.Status, j.Message}, []string{"pending", "no connected executor has the tags site=lab"})
	s.croft("job", "cancel", id)
	s.awaitJob(id, "canceled")

	id = s.detach("a")
	s.token("lab", "--tag", "site=lab", "--tag", "arch=any")
	s.executor("lab", "--debug")
	s.awaitJob(id, "succeeded")
	matches(t, s.croft("job", "logs", id), `^\S+ debug +executor +host: .*\n.*executor: .*\n.*sandbox: none\n.*engine: tofu 1`)

	s.croft("template", "push", "a", "a", "--engine=tofu", "--engine-version=1.6.1")
	s.croft("stack", "set", "a", "--template=a")
	matches(t, s.job(s.detach("a")).Message, "needs tofu 1.6.1, .* may not download")

	s.croft("down")
	s.up("--no-executor")
	eventually(t, "the executor is back", func() bool { return strings.Contains(s.croft("executor", "list"), "lab/") })
	s.fails(4, "no connected executor is without tags", "template", "push", "a", "a", "--timeout=0s")
}

func TestOneSignalDrainsAnExecutorAndASecondCancels(t *testing.T) {
	s := newSite(t, "tofu", "--no-executor")
	e := s.executor("lab")
	s.stack("a", chain(gate))
	s.stack("b", chain("touch b-reached; sleep 600"))
	s.croft("stack", "add", "c", "--template", "a")
	a, b := s.detach("a"), s.detach("b")
	s.await("reached")
	s.await("b-reached")
	require.NoError(t, e.Process.Signal(syscall.SIGTERM))
	eventually(t, "it is stopping", func() bool { return strings.Contains(s.croft("executor", "list"), "stopping") })
	c := s.detach("c")
	s.write("go", "")
	s.awaitJob(a, "succeeded")
	matches(t, s.job(c).Message, "is stopping")
	require.NoError(t, e.Process.Signal(syscall.SIGTERM))
	s.awaitJob(b, "canceled")
	<-e.ended
	equal(t, []int{e.ProcessState.ExitCode(), len(s.jobDirs("lab"))}, []int{0, 0})

	e = s.executor("lab")
	s.awaitJob(c, "succeeded")
	require.NoError(t, e.Process.Signal(syscall.SIGTERM))
	<-e.ended
	equal(t, e.ProcessState.ExitCode(), 0)
}

// packedMirror makes a mirror whose provider is zipped, so that an init has to
// unpack it into the cache.
func packedMirror(t *testing.T) string {
	parts.Need(t, "providers")
	mirror, _ := parts.Providers()
	platform, dir := runtime.GOOS+"_"+runtime.GOARCH, filepath.Join("registry.terraform.io", "hashicorp", "random")
	programs, _ := filepath.Glob(filepath.Join(mirror, dir, "*", platform, "terraform-provider-*"))
	if len(programs) == 0 {
		return mirror // it is packed already
	}
	content, err := os.ReadFile(programs[0])
	require.NoError(t, err)
	packed, version := t.TempDir(), filepath.Base(filepath.Dir(filepath.Dir(programs[0])))
	require.NoError(t, os.MkdirAll(filepath.Join(packed, dir), 0o755))
	file, err := os.Create(filepath.Join(packed, dir, fmt.Sprintf("terraform-provider-random_%s_%s.zip", version, platform)))
	require.NoError(t, err)
	zipped, header := zip.NewWriter(file), &zip.FileHeader{Name: filepath.Base(programs[0])}
	header.SetMode(0o755)
	entry, err := zipped.CreateHeader(header)
	require.NoError(t, err)
	_, err = entry.Write(content)
	require.NoError(t, err)
	require.NoError(t, zipped.Close())
	require.NoError(t, file.Close())
	return packed
}

func TestTenStacksShareAColdCacheWhichHeals(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine, "--no-executor")
		mirror := packedMirror(t)
		s.useMirror(mirror)
		first := s.executor("one", "--cache-dir", s.path("cache"))
		s.stack("s0", random+`resource "random_id" "r" { byte_length = 4 }`)
		first.kill()
		ids := []string{s.detach("s0")}
		for i := 1; i < 10; i++ {
			s.croft("stack", "add", fmt.Sprint("s", i), "--template", "s0")
			ids = append(ids, s.detach(fmt.Sprint("s", i)))
		}
		for _, name := range []string{"one", "two"} {
			s.executor(name, "--concurrency=5", "--cache-dir", s.path("cache"))
		}
		for _, id := range ids {
			s.awaitJob(id, "succeeded")
		}
		cached, _ := filepath.Glob(s.path("cache/providers/*/*/*/*/*/terraform-provider-*"))
		equal(t, len(cached), 1)
		require.NoError(t, os.Truncate(cached[0], 1000))
		matches(t, s.croft("stack", "plan", "s0", "--exit-code"), "the cached provider .* is damaged")
		warm := s.croft("stack", "apply", "s0", "--plan", s.queue("plan", "s0"))
		lacks(t, warm, "damaged", "Installing")
		matches(t, warm, "from the shared cache")

		// A lock file from another platform vouches only for the zip.
		zips, _ := filepath.Glob(filepath.Join(mirror, "*/*/*/*.zip"))
		zipped, err := os.ReadFile(zips[0])
		require.NoError(t, err)
		s.write("b/.terraform.lock.hcl", fmt.Sprintf("provider \"registry.terraform.io/hashicorp/random\" {\n  version = %q\n  hashes = [\"zh:%x\"]\n}\n",
			strings.Split(filepath.Base(zips[0]), "_")[1], sha256.Sum256(zipped)))
		before, err := os.Stat(cached[0])
		require.NoError(t, err)
		s.stack("b", random+`resource "random_id" "r" { byte_length = 4 }`)
		s.croft("stack", "apply", "b", "--plan", s.queue("plan", "b"))
		after, err := os.Stat(cached[0])
		require.NoError(t, err)
		equal(t, after.ModTime(), before.ModTime())
	})
}

func TestSecretsStayPutBehindTheSandbox(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		parts.Need(t, "bwrap", "providers")
		s := newSite(t, engine, "--no-executor")
		s.useMirror(packedMirror(t))
		e := s.executor("lab", "--sandbox")
		s.stack("other", random+`resource "random_id" "r" { byte_length = 4 }
resource "terraform_data" "r" {
  depends_on = [random_id.r]
  provisioner "local-exec" { command = "touch others-file; echo reached; sleep 600" }
}`)
		other := s.detach("other")
		eventually(t, "the other job runs", func() bool { return strings.Contains(s.croft("job", "logs", other), "r: reached") })
		s.stack("a", `resource "terraform_data" "r" {
  provisioner "local-exec" {
    command = "find $SITE -type f; cat /proc/[0-9]*/environ | tr '\\0' '\\n'; touch $SITE/lab/cache/providers/x /usr/x; true"
  }
}`, "--env", "OWN=the-stacks-own")
		seen := s.croft("stack", "apply", "a", "--yes")
		matches(t, seen, `work/module/main.tf(?s:.*)OWN=the-stacks-own(?s:.*)providers/x': Read-only(?s:.*)/usr/x': Read-only`)
		lacks(t, seen, "others-file", "order.json", "croft.db", "lab.token", "CROFT_TOKEN", "LEAK")

		e.kill()
		s.executor("lab", "--sandbox")
		s.awaitJob(other, "failed")
		matches(t, strings.Join(s.resources("other"), " "), "^random_id.r")
	})
}

func peakMemory(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kib << 10
}

func TestALogOf200MBKeepsItsStartAndItsEnd(t *testing.T) {
	s := newSite(t, "terraform", "--no-executor")
	// The heap's peak is a multiple of GOGC, which may have been raised for the compiler.
	s.env = append(s.env, "GOGC=100")
	e := s.executor("lab")
	// An engine passes on only about 1 MB a second of what a provisioner prints.
	s.stack("a", chain("echo the start", "yes $(printf %0199d 0) | head -n 1000000 >>/proc/$PPID/fd/1; echo the end"))
	id := s.detach("a")
	s.awaitJob(id, "succeeded")
	log := s.croft("job", "logs", id)
	for _, pattern := range []string{"r1: the start", `lines with 19\d{7} bytes are cut here`, "r2: the end", "Apply complete"} {
		matches(t, log, pattern)
	}
	if peak := peakMemory(t, e.Process.Pid); len(log) > 6<<20 || peak > 100<<20 {
		t.Errorf("the log has %d bytes, and the executor took %d", len(log), peak)
	}
}

func TestAnEngineThatIsMissingIsDownloadedOnce(t *testing.T) {
	s := newSite(t, "tofu", "--no-executor")
	engine, _ := parts.Engine("tofu")
	mirror := parts.ServeEngine(t, "tofu", "1.10.99", "#!/bin/sh\nexec "+engine+` "$@"`+"\n")
	s.write("key.asc", string(mirror.Key))
	s.executor("lab", "--no-download=false", "--tofu-mirror", mirror.URL, "--signing-key", "key.asc")
	s.write("a/main.tf", chain(""))
	s.croft("template", "push", "a", "a", "--engine=tofu", "--engine-version=1.10.99")
	s.croft("stack", "add", "a", "--template", "a")
	matches(t, s.croft("stack", "plan", "a"), "downloading tofu 1.10.99, because .* is tofu 1")
	lacks(t, s.croft("stack", "plan", "a"), "downloading")
}

func TestEachJobAndStepHasASpan(t *testing.T) {
	var mu sync.Mutex
	var received []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		received = append(received, body...)
	}))
	defer collector.Close()
	s := newSite(t, "tofu", "--no-executor")
	s.env = append(s.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	e := s.executor("lab")
	s.stack("a", chain(""))
	s.croft("stack", "apply", "a", "--plan", s.queue("plan", "a"))
	require.NoError(t, e.Process.Signal(syscall.SIGTERM))
	<-e.ended
	mu.Lock()
	defer mu.Unlock()
	for _, name := range []string{"job import", "inspect", "job apply", "engine", "unpack", "init", "plan", "apply", "save"} {
		// A span's name is its field 5.
		matches(t, strconv.Quote(string(received)), regexp.QuoteMeta(strings.Trim(strconv.Quote(fmt.Sprintf("*%c%s", len(name), name)), `"`)))
	}
}

// A bomb is a tracer that panics at the first span of a name.
type bomb struct {
	noop.Tracer
	at   string
	once sync.Once
}

func (b *bomb) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if name == b.at {
		b.once.Do(func() { panic("boom") })
	}
	return b.Tracer.Start(ctx, name, options...)
}

func TestAPanicFailsOneJobAndKeepsItsState(t *testing.T) {
	s := newSite(t, "tofu", "--no-executor")
	login, err := api.ParseLogin(s.token("lab"))
	require.NoError(t, err)
	client, settings := executorclient.New(login), executor.DefaultSettings()
	defer client.Close()
	engine, _ := parts.Engine("tofu")
	settings.Sandbox = false
	settings.Download, settings.Engines = false, map[template.EngineName]string{template.Tofu: engine}
	e, err := executor.New(executor.Config{
		Backend: client, Settings: settings, Dir: s.path("lab"), Place: "here", Drained: func() {}, Tracer: &bomb{at: "save"},
		Guard:  func(run string) []string { return []string{croftPath, "executor", "guard", s.path("lab"), run, "1m"} },
		Logger: loggo.NewContext(loggo.CRITICAL).GetLogger("executor"),
	})
	require.NoError(t, err)
	defer func() { require.NoError(t, worker.Stop(e)) }()
	s.stack("a", chain(""))
	s.croft("stack", "apply", "a", "--yes")
	s.fails(1, "the executor has a bug: boom", "stack", "apply", "a", "--yes", "--replace", "terraform_data.r1")
	equal(t, len(ask[struct{ Versions []struct{} }](s, "stack", "state", "list", "a").Versions), 2)
	s.croft("stack", "plan", "a", "--exit-code")
}
