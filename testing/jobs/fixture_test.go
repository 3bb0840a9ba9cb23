package jobs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/wait"
)

// waitTimeout is how long a test waits for a condition.
const waitTimeout = 2 * time.Minute

var poller = wait.Poller{Timeout: waitTimeout, Interval: 30 * time.Millisecond}

// croftPath is the path of the binary, which TestMain builds.
var croftPath string

func TestMain(m *testing.M) {
	parts.RunWithCroft(m, &croftPath)
}

// withEachEngine runs a test once with tofu, and once with terraform.
func withEachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	t.Parallel()
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) { test(t, engine) })
	}
}

// A fixture is a controller and its executors, in a directory of their own.
type fixture struct {
	t *testing.T

	// dir holds the controller's home, the modules, and whatever those modules write. Commands run in
	// it, and the file names that a fixture's methods take are relative to it.
	dir string

	// engine is "tofu" or "terraform".
	engine string

	// env is the environment of each later command.
	env []string
}

// newFixture makes a test parallel, and starts a controller with the flags. Most modules here write
// in the fixture's directory, so the built-in executor has no sandbox unless the flags give it one.
func newFixture(t *testing.T, engine string, flags ...string) *fixture {
	f := newStoppedFixture(t, engine)
	f.up(append([]string{"--executor-sandbox=false"}, flags...)...)
	return f
}

// newSandboxedFixture is like newFixture, but its executor keeps the default, which is a sandbox.
func newSandboxedFixture(t *testing.T, engine string) *fixture {
	parts.Need(t, "bwrap")
	f := newStoppedFixture(t, engine)
	f.up()
	return f
}

// newStoppedFixture makes a test parallel, and returns a fixture whose controller is yet to be started.
func newStoppedFixture(t *testing.T, engine string) *fixture {
	parts.Need(t, engine)
	t.Parallel()
	f := &fixture{t: t, dir: t.TempDir(), engine: engine}

	// Most tests need no provider. Those that do say so with parts.Need.
	mirror, _ := parts.Providers()
	f.useMirror(mirror)
	t.Cleanup(f.cleanUp)
	return f
}

// useMirror resets the fixture's environment to one in which the engines find their providers in a
// mirror, and nowhere else.
func (f *fixture) useMirror(mirror string) {
	engineEnv, err := parts.EngineEnv(f.dir, mirror)
	require.NoError(f.t, err)
	f.env = slices.Concat(os.Environ(), engineEnv, []string{
		"CROFT_HOME=" + f.path("home"),
		"CROFT_TOKEN=",
		"CROFT_MODEL=",

		// Tests look for this variable to see whether an executor's environment has reached a job.
		"LEAK=the-executors-own",
	})
}

// up starts the controller, whose executor may download no engine. The first start chooses a port,
// which the home then remembers.
func (f *fixture) up(flags ...string) {
	args := append([]string{"up", "--executor-no-download"}, flags...)
	if !f.exists("home") {
		args = append(args, "--listen=127.0.0.1:0")
	}
	f.croft(args...)
}

// cleanUp stops the controller, and fails the test if any process is left behind.
func (f *fixture) cleanUp() {
	f.run("down") // The test may have destroyed its home already.

	// A timeout needs no message of its own, because each process that is left is reported below.
	exitPoller := wait.Poller{Timeout: 10 * time.Second, Interval: poller.Interval}
	_ = exitPoller.Poll(f.checkNoProcesses)
	for pid, commandLine := range f.processes() {
		assert.Failf(f.t, "a process is left", "process %d: %s", pid, commandLine)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}

	if f.t.Failed() {
		f.t.Log(f.read("home/controller/controller.log"), f.read("executor.log"))
	}
}

// path returns the absolute path of a file of the fixture.
func (f *fixture) path(name string) string {
	return filepath.Join(f.dir, name)
}

// exists reports whether the fixture has a file or a directory.
func (f *fixture) exists(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

// glob returns the absolute paths of the fixture's files that match a pattern.
func (f *fixture) glob(pattern string) []string {
	paths, err := filepath.Glob(f.path(pattern))
	require.NoError(f.t, err)
	return paths
}

// read returns the content of a file, or "" if there is no such file.
func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

// write makes a file and its directories. It replaces each $TEST_DIR in the content with the
// fixture's directory.
func (f *fixture) write(name, content string) {
	path := f.path(name)
	content = strings.ReplaceAll(content, "$TEST_DIR", f.dir)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o644))
}

// awaitFile waits until a file exists.
func (f *fixture) awaitFile(name string) {
	f.t.Helper()
	poller.True(f.t, name+" exists", func() bool { return f.exists(name) })
}
