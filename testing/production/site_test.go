// Package production_test runs the real binary as a company would: several controllers
// on PostgreSQL, a collector of traces, and a browser.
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

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/testing/parts"
)

const patience = 2 * time.Minute

var croftPath string

func TestMain(m *testing.M) { parts.RunWithCroft(m, &croftPath) }

// eventually waits until check finds nothing wrong.
func eventually(t *testing.T, check func() (wrong string)) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		wrong := check()
		if wrong == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(wrong)
		}
	}
}

// A home is one controller's.
type home struct {
	t   *testing.T
	dir string
	env []string
}

// newHome returns a home that nothing is left of when the test ends.
func newHome(t *testing.T, env ...string) *home {
	dir := t.TempDir()
	engineEnv, err := parts.EngineEnv(dir, dir)
	require.NoError(t, err)
	h := &home{t: t, dir: dir, env: slices.Concat(os.Environ(), engineEnv, []string{"CROFT_HOME=" + dir, "CROFT_TOKEN=", "CROFT_MODEL=", "PATH=" + parts.Path()}, env)}
	t.Cleanup(func() {
		if log, _ := os.ReadFile(h.path("controller/controller.log")); t.Failed() {
			t.Logf("%s", log[max(0, len(log)-8000):])
		}
		h.signal(syscall.SIGKILL)
		uninstallAgents(t, dir)
	})
	return h
}

// uninstallAgents ends those that have their directories below one.
func uninstallAgents(t *testing.T, dir string) {
	for _, pattern := range []string{"*/agent/agent.json", "instances/process/*/agent/agent.json", "instances/process/*/agent.json"} {
		found, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range found {
			if said, err := exec.Command(croftPath, "agent", "uninstall", "--dir", filepath.Dir(path)).CombinedOutput(); err != nil {
				t.Errorf("cannot uninstall an agent: %v: %s", err, said)
			}
		}
	}
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) read(name string) string {
	data, err := os.ReadFile(h.path(name))
	require.NoError(h.t, err)
	return strings.TrimSpace(string(data))
}

func (h *home) write(name, content string) string {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	require.NoError(h.t, os.WriteFile(h.path(name), []byte(content), 0o755))
	return h.path(name)
}

func (h *home) command(args ...string) *exec.Cmd {
	command := exec.Command(croftPath, args...)
	command.Env = h.env
	return command
}

// pipe runs a command that must succeed, and returns what it prints.
func (h *home) pipe(input string, args ...string) string {
	h.t.Helper()
	var stderr bytes.Buffer
	command := h.command(args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil {
		h.t.Fatalf("croft %v: %v\n%s%s", args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (h *home) croft(args ...string) string {
	h.t.Helper()
	return h.pipe("", args...)
}

// up starts the controller on a port that stays free while it is away.
func (h *home) up(flags ...string) {
	h.t.Helper()
	if _, err := os.Stat(h.path("controller/network.json")); err != nil {
		port, err := parts.FreePort()
		require.NoError(h.t, err)
		flags = append(flags, "--listen=127.0.0.1:"+port)
	}
	h.croft(append([]string{"up"}, flags...)...)
}

// signal signals the controller if it runs. After SIGKILL it waits for its end.
func (h *home) signal(signal syscall.Signal) {
	holder := func() int {
		pid, _ := lockfile.Holder(h.path("controller/lock"))
		return pid
	}
	if pid := holder(); pid != 0 {
		require.NoError(h.t, syscall.Kill(pid, signal))
	}
	for signal == syscall.SIGKILL && holder() != 0 {
		time.Sleep(time.Millisecond)
	}
}

func (h *home) client() *api.Client {
	login, err := api.ParseLogin(h.read("admin.login"))
	require.NoError(h.t, err)
	client := api.NewClient(login)
	h.t.Cleanup(client.Close)
	return client
}
