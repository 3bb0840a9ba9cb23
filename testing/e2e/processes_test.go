package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// signalsByName has the signals that a script can send.
var signalsByName = map[string]syscall.Signal{
	"KILL": syscall.SIGKILL,
	"TERM": syscall.SIGTERM,
}

// lockNames are the names of the lock files that Croft's processes hold while they run.
var lockNames = []string{"lock", "supervisor.lock", "agent.lock", "setup.lock", "run.lock"}

// signal KILL|TERM controller|agent|supervisor [ID]
//
// cmdSignal signals the controller or a process of machine ID, and waits for that process to end.
func cmdSignal(ts *testscript.TestScript, _ bool, args []string) {
	h := homeOf(ts)
	signal := signalsByName[args[0]]
	role := args[1]
	machineID := strings.Join(args[2:], "")
	currentPID := func() int {
		if role == "controller" {
			return h.controllerPID()
		}
		return h.machinePID(role, machineID)
	}

	pid := currentPID()
	if pid == 0 {
		ts.Fatalf("there is no such process")
	}
	ts.Check(syscall.Kill(pid, signal))
	processPoller.True(ts, "the process has ended", func() bool {
		return currentPID() != pid
	})
}

// reboot
//
// cmdReboot kills every process of the home and leaves its files, as a power cut would.
func cmdReboot(ts *testscript.TestScript, _ bool, _ []string) {
	killProcessesIn(testOf(ts), homeOf(ts).dir)
}

// failer is the part of a testing.T, or of a testscript.T, that fails the test.
type failer interface {
	Fatal(args ...any)
}

// killProcessesIn kills every process that holds a lock in dir, or whose working directory is below it.
func killProcessesIn(t failer, dir string) {
	// One process may start another before it is killed, so the search is repeated until it finds none.
	err := processPoller.Poll(func() error {
		if killed := killLockHolders(dir); len(killed) > 0 {
			return fmt.Errorf("the processes %v still hold locks in %s", killed, dir)
		}
		return nil
	})

	// The scripts of a process machine can be recognised only by their working directory.
	killByWorkingDir(dir)
	if err != nil {
		t.Fatal(err)
	}
}

// killLockHolders kills the processes that hold a lock in dir, and returns their ids.
func killLockHolders(dir string) []int {
	var lockPaths []string
	for _, name := range lockNames {
		lockPaths = append(lockPaths, findFiles(dir, name)...)
	}

	var killed []int
	for _, path := range lockPaths {
		if pid := lockHolder(path); pid != 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
			killed = append(killed, pid)
		}
	}
	return killed
}

// killByWorkingDir kills the processes whose working directory is below dir.
func killByWorkingDir(dir string) {
	for _, procDir := range procDirs() {
		workingDir, _ := os.Readlink(filepath.Join(procDir, "cwd")) // It is empty for a process that has ended.
		if strings.HasPrefix(workingDir, dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(procDir))
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// procDirs returns the directory in /proc of each process.
func procDirs() []string {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // The pattern is well formed.
	return dirs
}
