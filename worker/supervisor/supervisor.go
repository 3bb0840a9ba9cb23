// Package supervisor is the command "croft agent supervise --dir DIR", which every machine runs for
// as long as it lives. It starts the machine's agent, starts it again whenever it ends, and falls
// back to the earlier program if an upgrade fails. It is not offered to other programs.
//
// Begin with Run.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/croftworks/croft/internal/lockfile"
)

// Lock is the name of the file in the agent's directory that a supervisor holds locked.
const Lock = "supervisor.lock"

const (
	firstRestartDelay = 50 * time.Millisecond
	maxRestartDelay   = 10 * time.Second
)

// Args returns the arguments of a supervisor for an agent's directory, which is an absolute path.
func Args(dir string) []string {
	return []string{"agent", "supervise", "--dir", dir}
}

// logf writes a line in the format of the agent's log.
func logf(level, format string, args ...any) {
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	fmt.Fprintf(os.Stderr, "%s %-7s croft.agent supervisor: %s\n", now, level, fmt.Sprintf(format, args...))
}

// Run runs a machine's agent as a child, and again whenever the agent ends. It returns when ctx
// ends, or the agent has uninstalled itself.
func Run(ctx context.Context, dir string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	lock, err := lockfile.Acquire(dir + "/" + Lock)
	if err != nil {
		return fmt.Errorf("cannot supervise another agent in %s: %w", dir, err)
	}
	defer func() { _ = lock.Close() }()

	// A second signal must not end the supervisor before it has ended the agent.
	repeatedSignals := make(chan os.Signal, 1)
	signal.Notify(repeatedSignals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(repeatedSignals)

	children := newReaper()
	defer children.close()
	agent := agentRunner{dir: dir, originalProgram: executable, children: children}

	var delay time.Duration
	for {
		began := time.Now()
		agent.runOnce(ctx)
		if ctx.Err() != nil || isUninstalled(lock) {
			return nil
		}

		delay = restartDelay(delay, time.Since(began))
		logf("WARNING", "the agent has ended, and starts again in %v", delay)
		children.pause(ctx, delay)
		if ctx.Err() != nil {
			return nil
		}
	}
}

// restartDelay returns how long to wait before the agent's next start. The delay doubles each time.
// It goes back to the shortest once an agent has outlived the doubled delay by over a second.
func restartDelay(previousDelay, uptime time.Duration) time.Duration {
	doubled := min(2*previousDelay, maxRestartDelay)
	if previousDelay == 0 || uptime > doubled+time.Second {
		return firstRestartDelay
	}
	return doubled
}

// isUninstalled reports whether the supervisor's lock file has been removed, or replaced by that of
// a new installation.
func isUninstalled(lock *os.File) bool {
	onDisk, err := os.Stat(lock.Name())
	if err != nil {
		return errors.Is(err, os.ErrNotExist)
	}
	held, err := lock.Stat()
	return err == nil && !os.SameFile(held, onDisk)
}
