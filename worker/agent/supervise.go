package agent

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/lockfile"
)

const (
	firstRestart = 50 * time.Millisecond
	maxRestart   = 10 * time.Second
)

// Supervise runs a machine agent as a child, and again whenever it ends, until ctx
// does. It reaps every process that it inherits, so it can be a container's init.
func Supervise(ctx context.Context, config MachineConfig) error {
	lock, err := lockfile.Acquire(filepath.Join(config.Dir, supervisorLock))
	if err != nil {
		return errors.Annotatef(err, "cannot supervise another agent in %s", config.Dir)
	}
	defer func() { _ = lock.Close() }()
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)

	logger := textLogs.newLogs(config.Log, "supervisor").GetLogger("croft.agent")
	for delay := firstRestart; ; delay = min(2*delay, maxRestart) {
		began := time.Now()
		pid, err := syscall.ForkExec(config.Executable, []string{config.Executable, "agent", "run", "--dir", config.Dir},
			&syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
		if err != nil {
			logger.Errorf("cannot start the agent: %v", err)
		} else if !reapUntil(ctx, ended, pid) {
			stopChild(ended, pid)
			return nil
		}
		if uninstalled(lock) {
			return nil
		}
		if time.Since(began) > delay+time.Second {
			delay = firstRestart
		}
		logger.Warningf("the agent has ended, and starts again in %v", delay)
		pause, cancel := context.WithTimeout(ctx, delay)
		reapUntil(pause, ended, 0)
		cancel()
		if ctx.Err() != nil {
			return nil
		}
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
