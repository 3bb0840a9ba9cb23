package supervisor

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A reaper collects every child of this process that exits, and not only the agent. A supervisor
// can be a container's process 1, which inherits all orphans and must not leave them as zombies.
type reaper struct {
	// childExited gets SIGCHLD.
	childExited chan os.Signal
}

func newReaper() reaper {
	r := reaper{childExited: make(chan os.Signal, 1)}
	signal.Notify(r.childExited, syscall.SIGCHLD)
	return r
}

func (r reaper) close() {
	signal.Stop(r.childExited)
}

// waitFor reaps children until one of them is pid, or ctx ends. It reports whether pid has exited.
func (r reaper) waitFor(ctx context.Context, pid int) (exited bool) {
	const anyChild = -1
	for {
		reaped, err := syscall.Wait4(anyChild, nil, syscall.WNOHANG, nil)
		if reaped > 0 && reaped == pid {
			return true
		}
		// One SIGCHLD can stand for several children, so there may be more to reap.
		if reaped > 0 || errors.Is(err, syscall.EINTR) {
			continue
		}

		select {
		case <-r.childExited:
		case <-ctx.Done():
			return false
		}
	}
}

// pause waits for a duration, or until ctx ends, and reaps children meanwhile.
func (r reaper) pause(ctx context.Context, duration time.Duration) {
	const noChild = 0
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	r.waitFor(ctx, noChild)
}
