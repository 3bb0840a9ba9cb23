// Package supervisor is the command "croft agent supervise --dir DIR", which every machine
// runs for as long as it lives. It is not offered to other programs.
//
// It runs while the program is being initialised, and never returns. Go initialises a package
// as soon as its imports are, so this one has few: it then spares each machine the
// 5 MB and the 15 ms that the clouds' libraries take to set themselves up.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/internal/programs"
)

// Lock is the file in the agent's directory that a supervisor holds.
const Lock = "supervisor.lock"

const (
	firstRestart = 50 * time.Millisecond
	maxRestart   = 10 * time.Second

	// stopPatience is how long an agent gets to stop in order.
	stopPatience = 5 * time.Second
)

// Args returns the arguments of a supervisor for an agent's directory, which is an absolute path.
func Args(dir string) []string { return []string{"agent", "supervise", "--dir", dir} }

func init() {
	if len(os.Args) < 2 || os.Args[1] != "agent" {
		return
	}
	// The machine's cores and memory are for its work. Each core that Go uses has caches of its own.
	runtime.GOMAXPROCS(1)
	runtime.MemProfileRate = 0
	if len(os.Args) != 5 || [3]string(os.Args[1:]) != [3]string(Args("")) {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := supervise(ctx, os.Args[4])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "croft:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func logf(level, format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %-7s croft.agent supervisor: %s\n", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), level, fmt.Sprintf(format, args...))
}

// supervise runs a machine agent as a child, and again whenever it ends, until ctx
// does. It reaps every process that it inherits, so it can be a container's init.
func supervise(ctx context.Context, dir string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	lock, err := lockfile.Acquire(dir + "/" + Lock)
	if err != nil {
		return fmt.Errorf("cannot supervise another agent in %s: %w", dir, err)
	}
	defer func() { _ = lock.Close() }()
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)

	for delay := firstRestart; ; delay = min(2*delay, maxRestart) {
		began := time.Now()
		if runAgent(ctx, dir, executable, ended); ctx.Err() != nil || uninstalled(lock) {
			return nil
		}
		if time.Since(began) > delay+time.Second {
			delay = firstRestart
		}
		logf("WARNING", "the agent has ended, and starts again in %v", delay)
		pause, cancel := context.WithTimeout(ctx, delay)
		reapUntil(pause, ended, 0)
		cancel()
		if ctx.Err() != nil {
			return nil
		}
	}
}

// runAgent returns once an agent has ended. One that is on trial is ended unless it joins in time.
func runAgent(ctx context.Context, dir, original string, ended <-chan os.Signal) {
	upgrades := programs.Dir(dir)
	program, patience := upgrades.Next(original)
	start := func(program string) (int, error) {
		return syscall.ForkExec(program, []string{original, "agent", "run", "--dir", dir}, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	}
	pid, err := start(program)
	if err != nil && program != original {
		logf("ERROR", "cannot start the upgraded agent: %v", err)
		if upgrades.Reject("the new one cannot be started: " + err.Error()) {
			return
		}
		pid, err = start(original)
	}
	if err != nil {
		logf("ERROR", "cannot start the agent: %v", err)
		return
	}
	if patience > 0 {
		trial, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if reapUntil(trial, ended, pid) {
			upgrades.Reject("the new one ended before it had joined")
			return
		}
		if ctx.Err() == nil && upgrades.Reject("the new one did not join within "+patience.String()) {
			stopChild(ended, pid)
			return
		}
	}
	if !reapUntil(ctx, ended, pid) {
		stopChild(ended, pid)
	}
}

// uninstalled reports whether the directory with the supervisor's lock has gone.
func uninstalled(lock *os.File) bool {
	held, _ := lock.Stat()
	there, err := os.Stat(lock.Name())
	return errors.Is(err, os.ErrNotExist) || (err == nil && held != nil && !os.SameFile(held, there))
}

// reapUntil reaps children until one of them is pid, and reports whether that was
// before ctx ended.
func reapUntil(ctx context.Context, ended <-chan os.Signal, pid int) bool {
	for {
		reaped, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if reaped > 0 && reaped == pid {
			return true
		}
		if reaped > 0 || errors.Is(err, syscall.EINTR) {
			continue
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return false
		}
	}
}

func stopChild(ended <-chan os.Signal, pid int) {
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	_ = syscall.Kill(pid, syscall.SIGTERM)
	if !reapUntil(ctx, ended, pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
