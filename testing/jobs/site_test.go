// Package jobs_test runs the real binary with the real engines.
package jobs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/testing/parts"
)

const patience = 2 * time.Minute

var croftPath string

func TestMain(m *testing.M) { parts.RunWithCroft(m, &croftPath) }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func matches(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Fatalf("nothing matches %q in:\n%.4000s", pattern, got)
	}
}

func lacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(got, s) {
			t.Fatalf("%q is in:\n%.4000s", s, got)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// A site is a controller, its executors, and a directory that modules write in.
type site struct {
	t      *testing.T
	dir    string
	engine string
	env    []string
}

func withEachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	t.Parallel()
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) { test(t, engine) })
	}
}

// newSite starts a controller with flags. No executor may download unless a test
// gives it a mirror. Most modules here write in the site's directory, so
// executors have no sandbox unless the flags give them one.
func newSite(t *testing.T, engine string, flags ...string) *site {
	parts.Need(t, engine)
	t.Parallel()
	s := &site{t: t, dir: t.TempDir(), engine: engine}
	s.useMirror("")
	t.Cleanup(s.cleanUp)
	s.up(append([]string{"--executor-sandbox=false"}, flags...)...)
	return s
}

// newSandboxedSite starts a controller whose executor has the default, which is a sandbox.
func newSandboxedSite(t *testing.T, engine string) *site {
	parts.Need(t, engine, "bwrap")
	t.Parallel()
	s := &site{t: t, dir: t.TempDir(), engine: engine}
	s.useMirror("")
	t.Cleanup(s.cleanUp)
	s.up()
	return s
}

func (s *site) useMirror(mirror string) {
	if mirror == "" {
		mirror, _ = parts.Providers()
	}
	env, err := parts.EngineEnv(s.dir, mirror)
	require.NoError(s.t, err)
	s.env = slices.Concat(os.Environ(), env, []string{"CROFT_HOME=" + s.path("home"), "CROFT_TOKEN=", "CROFT_MODEL=", "LEAK=the-executors-own"})
}

func (s *site) up(flags ...string) {
	args := append([]string{"up", "--executor-no-download"}, flags...)
	if !s.has("home") {
		args = append(args, "--listen=127.0.0.1:0")
	}
	s.croft(args...)
}

// cleanUp fails a test whose controller and executors leave a process behind.
func (s *site) cleanUp() {
	_, _, _ = s.run("down")
	for deadline := time.Now().Add(10 * time.Second); len(s.processes()) > 0 && time.Now().Before(deadline); {
		time.Sleep(30 * time.Millisecond)
	}
	for pid, name := range s.processes() {
		s.t.Errorf("process %d is left: %s", pid, name)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	if s.t.Failed() {
		s.t.Log(s.read("home/controller/controller.log"), s.read("executor.log"))
	}
}

// processes returns those that work in the site's directory, or name it.
func (s *site) processes() map[int]string {
	found := map[int]string{}
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range all {
		cwd, _ := os.Readlink(process + "/cwd")
		args, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(cwd+"/"+string(args), s.dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(process))
			found[pid] = strings.ReplaceAll(string(args), "\x00", " ")
		}
	}
	return found
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) has(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

func (s *site) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

func (s *site) write(name, content string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	require.NoError(s.t, os.WriteFile(s.path(name), []byte(strings.ReplaceAll(content, "$SITE", s.dir)), 0o644))
}

func (s *site) await(name string) {
	s.t.Helper()
	eventually(s.t, name+" is there", func() bool { return s.has(name) })
}

func (s *site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	s.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, croftPath, args...)
	command.Dir, command.Env = s.dir, s.env
	return command
}

func (s *site) run(args ...string) (stdout, stderr string, code int) {
	command := s.command(args...)
	var out, errs bytes.Buffer
	command.Stdout, command.Stderr = &out, &errs
	_ = command.Run()
	return out.String(), errs.String(), command.ProcessState.ExitCode()
}

// croft runs a command that must succeed, and returns its standard output.
func (s *site) croft(args ...string) string {
	s.t.Helper()
	stdout, stderr, code := s.run(args...)
	if code != 0 {
		s.t.Fatalf("croft %v exits with %d:\n%.3000s%.3000s", args, code, stdout, stderr)
	}
	return stdout
}

// fails runs a command that must exit with a code, and say why.
func (s *site) fails(want int, pattern string, args ...string) string {
	s.t.Helper()
	stdout, stderr, code := s.run(args...)
	if code != want {
		s.t.Fatalf("croft %v exits with %d, not %d:\n%.3000s%.3000s", args, code, want, stdout, stderr)
	}
	matches(s.t, stderr, pattern)
	return stdout + stderr
}

func ask[T any](s *site, args ...string) (answer T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.croft(append(args, "--format=json")...)), &answer))
	return answer
}

// stack pushes a module of one file, and adds a stack of the same name.
func (s *site) stack(name, module string, flags ...string) {
	s.t.Helper()
	s.write(name+"/main.tf", module)
	s.croft("template", "push", name, name, "--engine", s.engine)
	s.croft(append([]string{"stack", "add", name, "--template", name}, flags...)...)
}

// queue runs a stack's command, and returns its job.
func (s *site) queue(args ...string) string {
	s.t.Helper()
	return ask[struct{ Job string }](s, append([]string{"stack"}, args...)...).Job
}

func (s *site) detach(stack string) string { return s.queue("apply", stack, "--yes", "--detach") }

type jobView struct {
	Status, Error, Message, Diff string
	Percent                      int
	Changes                      struct{ Add, Change, Destroy int }
}

func (s *site) job(id string) jobView { return ask[jobView](s, "job", "show", id) }

func (s *site) awaitJob(id, status string) jobView {
	s.t.Helper()
	_, _, _ = s.run("job", "wait", id)
	j := s.job(id)
	if j.Status != status {
		s.t.Fatalf("job %s is %s, not %s: %s\n%.4000s", id, j.Status, status, j.Error, s.croft("job", "logs", id))
	}
	return j
}

type stackView struct {
	Status                string
	Resources, Unrecorded []struct{ Address, ID string }
}

func (s *site) show(stack string) stackView { return ask[stackView](s, "stack", "show", stack) }

func (s *site) resources(stack string) (addresses []string) {
	for _, r := range s.show(stack).Resources {
		addresses = append(addresses, r.Address)
	}
	return addresses
}

func (s *site) signalController(signal syscall.Signal) {
	lock := s.path("home/controller/lock")
	pid, err := lockfile.Holder(lock)
	require.NoError(s.t, err)
	require.NoError(s.t, syscall.Kill(pid, signal))
	eventually(s.t, "the controller is gone", func() bool { pid, _ := lockfile.Holder(lock); return pid == 0 })
}

// A separate is an executor in a process of its own.
type separate struct {
	*exec.Cmd
	ended chan struct{}
}

// token returns an executor's token, which it makes if need be.
func (s *site) token(name string, flags ...string) string {
	if !s.has(name + ".token") {
		s.write(name+".token", s.croft(append([]string{"token", "create", name, "--role=executor"}, flags...)...))
	}
	return s.read(name + ".token")
}

// executor starts one whose token and work directory have the name.
func (s *site) executor(name string, flags ...string) *separate {
	args := append([]string{"executor", "run", "--work-dir", s.path(name), "--no-download", "--sandbox=false"}, flags...)
	e := &separate{Cmd: s.command(args...), ended: make(chan struct{})}
	log, err := os.OpenFile(s.path("executor.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	defer func() { _ = log.Close() }()
	e.Env, e.Stderr = append(slices.Clone(s.env), "CROFT_TOKEN="+s.token(name)), log
	require.NoError(s.t, e.Start())
	go func() {
		_ = e.Wait()
		close(e.ended)
	}()
	s.t.Cleanup(e.kill)
	return e
}

func (e *separate) kill() {
	_ = e.Process.Kill()
	<-e.ended
}

func (s *site) jobDirs(executor string) []string {
	dirs, _ := filepath.Glob(s.path(executor + "/jobs/*"))
	return dirs
}

// chain returns a module whose resources r1, r2, ... are made in turn. Each notes
// that in the file "made", and then runs its script.
func chain(scripts ...string) string {
	var module strings.Builder
	for i, script := range scripts {
		var after string
		if i > 0 {
			after = fmt.Sprintf("terraform_data.r%d", i)
		}
		command := fmt.Sprintf("cd $SITE; echo r%d >>made; %s", i+1, script)
		fmt.Fprintf(&module, "resource \"terraform_data\" \"r%d\" {\n  depends_on = [%s]\n  provisioner \"local-exec\" {\n    command = %q\n  }\n}\n", i+1, after, command)
	}
	return module.String()
}

// gate is a script that says that it was reached, and waits to be let go.
const gate = "touch reached; until [ -e go ]; do sleep 0.05; done"

const random = `
terraform {
  required_providers {
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}
`
