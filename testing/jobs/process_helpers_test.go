package jobs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/lockfile"
)

// An executorProcess is an executor that runs apart from the controller.
type executorProcess struct {
	t       *testing.T
	command *exec.Cmd

	// exited is closed when the process has ended.
	exited chan struct{}
}

// startExecutor starts an executor whose token and work directory have the name. It has no sandbox
// and downloads no engine, unless the flags say otherwise. It is killed when the test ends.
func (f *fixture) startExecutor(name string, flags ...string) *executorProcess {
	logFile, err := os.OpenFile(f.path("executor.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(f.t, err)
	defer func() { _ = logFile.Close() }()

	args := []string{"executor", "run", "--work-dir", f.path(name), "--no-download", "--sandbox=false"}
	command := f.command(append(args, flags...)...)
	command.Env = append(slices.Clone(f.env), "CROFT_TOKEN="+f.executorToken(name))
	command.Stderr = logFile
	require.NoError(f.t, command.Start())

	e := &executorProcess{t: f.t, command: command, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // A test that cares about the exit code gets it from awaitExit.
		close(e.exited)
	}()
	f.t.Cleanup(e.kill)
	return e
}

// terminate sends SIGTERM to the executor, and does not wait.
func (e *executorProcess) terminate() {
	e.t.Helper()
	require.NoError(e.t, e.command.Process.Signal(syscall.SIGTERM))
}

// kill kills the executor if it still runs, and waits for it to end.
func (e *executorProcess) kill() {
	_ = e.command.Process.Kill()
	<-e.exited
}

// awaitExit waits for the executor to end, and returns its exit code.
func (e *executorProcess) awaitExit() int {
	<-e.exited
	return e.command.ProcessState.ExitCode()
}

// executorToken returns the token of an executor. The first call for a name creates it, with the flags.
func (f *fixture) executorToken(name string, flags ...string) string {
	file := name + ".token"
	if !f.exists(file) {
		args := append([]string{"token", "create", name, "--role=executor"}, flags...)
		f.write(file, f.croft(args...))
	}
	return f.read(file)
}

// jobDirs returns the directories of the jobs in an executor's work directory.
func (f *fixture) jobDirs(workDir string) []string {
	return f.glob(workDir + "/jobs/*")
}

// killController sends SIGKILL to the controller, and waits for it to end.
func (f *fixture) killController() {
	lockPath := f.path("home/controller/lock")
	pid, err := lockfile.Holder(lockPath)
	require.NoError(f.t, err)
	require.NotZero(f.t, pid, "the controller does not run")
	require.NoError(f.t, syscall.Kill(pid, syscall.SIGKILL))
	poller.True(f.t, "the controller is gone", func() bool {
		holder, _ := lockfile.Holder(lockPath)
		return holder == 0
	})
}

// processes returns, by process id, the command lines of the processes that work in the fixture's
// directory or name a path in it.
func (f *fixture) processes() map[int]string {
	found := map[int]string{}
	procDirs, _ := filepath.Glob("/proc/[0-9]*") // The pattern is well formed.
	for _, procDir := range procDirs {
		// Both are empty for a process that has ended meanwhile.
		workingDir, _ := os.Readlink(procDir + "/cwd")
		args, _ := os.ReadFile(procDir + "/cmdline")
		if strings.Contains(workingDir+"/"+string(args), f.dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(procDir))
			found[pid] = strings.ReplaceAll(string(args), "\x00", " ")
		}
	}
	return found
}

// checkNoProcesses returns an error if the fixture has any process.
func (f *fixture) checkNoProcesses() error {
	if left := f.processes(); len(left) > 0 {
		return fmt.Errorf("these processes still run: %v", left)
	}
	return nil
}

// killProcesses kills the fixture's processes whose command line has the text, and returns their number.
func (f *fixture) killProcesses(text string) int {
	f.t.Helper()
	killed := 0
	for pid, commandLine := range f.processes() {
		if strings.Contains(commandLine, text) {
			require.NoError(f.t, syscall.Kill(pid, syscall.SIGKILL))
			killed++
		}
	}
	return killed
}

// awaitNoEngine waits until the engines and their children are gone, and only croft itself runs.
func (f *fixture) awaitNoEngine() {
	f.t.Helper()
	poller.NoError(f.t, func() error {
		for pid, commandLine := range f.processes() {
			if !strings.HasPrefix(commandLine, croftPath) {
				return fmt.Errorf("process %d still runs: %s", pid, commandLine)
			}
		}
		return nil
	})
}
