package production_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/wait"
)

// waitTimeout is how long a test waits for a condition.
const waitTimeout = 2 * time.Minute

var poller = wait.Poller{Timeout: waitTimeout, Interval: 100 * time.Millisecond}

// croftPath is the path of the binary, which TestMain builds.
var croftPath string

func TestMain(m *testing.M) {
	if err := parts.UseOwnNetwork(); err != nil {
		panic(err)
	}
	parts.RunWithCroft(m, &croftPath)
}

// A home is the CROFT_HOME of one controller.
type home struct {
	t *testing.T

	// dir is the home's directory. The file names that a home's methods take are relative to it.
	dir string

	// env is the environment of the home's commands.
	env []string

	// listenAddress is empty until the controller's first start.
	listenAddress string
}

// newHome returns a home whose commands have the extra environment variables. Its controller is yet
// to be started. When the test ends, the controller is killed and its agents are uninstalled.
func newHome(t *testing.T, extraEnv ...string) *home {
	dir := t.TempDir()
	engineEnv, err := parts.EngineEnv(dir, dir)
	require.NoError(t, err)
	homeEnv := []string{"CROFT_HOME=" + dir, "CROFT_TOKEN=", "CROFT_MODEL="}

	h := &home{t: t, dir: dir, env: slices.Concat(os.Environ(), engineEnv, homeEnv, extraEnv)}
	t.Cleanup(h.cleanUp)
	return h
}

// cleanUp ends the home's processes. If the test has failed, it first logs the end of the controller's log.
func (h *home) cleanUp() {
	if h.t.Failed() {
		log, _ := os.ReadFile(h.path("controller/controller.log")) // The controller may never have started.
		tailStart := max(0, len(log)-8000)
		h.t.Logf("%s", log[tailStart:])
	}
	h.killController()
	uninstallAgents(h.t, h.dir)
}

// uninstallAgents ends the agents whose directories are below dir.
func uninstallAgents(t *testing.T, dir string) {
	for _, pattern := range []string{"*/agent/agent.json", "instances/process/*/agent/agent.json", "instances/process/*/agent.json"} {
		configPaths, _ := filepath.Glob(filepath.Join(dir, pattern)) // The patterns are well formed.
		for _, path := range configPaths {
			uninstall := exec.Command(croftPath, "agent", "uninstall", "--dir", filepath.Dir(path))
			output, err := uninstall.CombinedOutput()
			assert.NoErrorf(t, err, "cannot uninstall an agent: %s", output)
		}
	}
}

// withToken returns a view of the home whose commands use a token, and not the admin's login.
func (h *home) withToken(token string) *home {
	env := append(slices.Clone(h.env), "CROFT_TOKEN="+token)
	return &home{t: h.t, dir: h.dir, env: env}
}

// path returns the absolute path of a file of the home.
func (h *home) path(name string) string {
	return filepath.Join(h.dir, name)
}

// read returns the content of a file that must exist, without the white space around it.
func (h *home) read(name string) string {
	content, err := os.ReadFile(h.path(name))
	require.NoError(h.t, err)
	return strings.TrimSpace(string(content))
}

// write makes an executable file and its directories, and returns its absolute path.
func (h *home) write(name, content string) string {
	path := h.path(name)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(h.t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// command returns a croft command that is yet to be started.
func (h *home) command(args ...string) *exec.Cmd {
	command := exec.Command(croftPath, args...)
	command.Env = h.env
	return command
}

// croft runs a command that must succeed. It returns the standard output, without the white space around it.
func (h *home) croft(args ...string) string {
	h.t.Helper()
	return h.croftWithInput("", args...)
}

// croftWithInput is like croft, and gives the command a standard input.
func (h *home) croftWithInput(input string, args ...string) string {
	h.t.Helper()
	var stderr bytes.Buffer
	command := h.command(args...)
	command.Stdin = strings.NewReader(input)
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoErrorf(h.t, err, "croft %v:\n%s%s", args, stdout, &stderr)
	return strings.TrimSpace(string(stdout))
}

// up starts the controller. The first start chooses a port that stays free while the controller is
// stopped, and the home remembers that port.
func (h *home) up(flags ...string) {
	h.t.Helper()
	args := append([]string{"up"}, flags...)
	if _, err := os.Stat(h.path("controller/network.json")); err != nil {
		port, err := parts.FreePort()
		require.NoError(h.t, err)
		h.listenAddress = "127.0.0.1:" + port
		args = append(args, "--listen="+h.listenAddress)
	}
	h.croft(args...)
}

// controllerName returns the name by which other controllers know this one.
func (h *home) controllerName() string {
	return h.read("controller/name")
}

// controllerPID returns the process id of the controller, or 0 if it does not run.
func (h *home) controllerPID() int {
	pid, _ := lockfile.Holder(h.path("controller/lock"))
	return pid
}

// signalController signals the controller if it runs.
func (h *home) signalController(signal syscall.Signal) {
	if pid := h.controllerPID(); pid != 0 {
		require.NoError(h.t, syscall.Kill(pid, signal))
	}
}

// killController kills the controller if it runs, and waits for it to end.
func (h *home) killController() {
	h.signalController(syscall.SIGKILL)

	// The interval is short because a test measures the time of a failover from this moment.
	exitPoller := wait.Poller{Timeout: waitTimeout, Interval: time.Millisecond}
	exitPoller.True(h.t, "the controller has ended", func() bool { return h.controllerPID() == 0 })
}

// newClient returns a client with the admin's login, which is closed when the test ends.
func (h *home) newClient() *api.Client {
	login, err := api.ParseLogin(h.read("admin.login"))
	require.NoError(h.t, err)
	client := api.NewClient(login)
	h.t.Cleanup(client.Close)
	return client
}
