// Package lockfile lets one process at a time use a directory, by locking a file in it. Other
// processes can find the holder of the lock, and stop it. It is not offered to other programs.
//
// The lock is a POSIX record lock. The kernel drops the lock when its process ends, and can name
// the holder, so there is no file of process ids that could go stale.
//
// A process must not call [Holder] or [Stop] for a lock that it holds itself. Both open and close
// the file, and the kernel drops a process's lock when the process closes any descriptor of it.
package lockfile

import (
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// ErrHeld says that another process has the lock.
const ErrHeld = errors.ConstError("the lock is held")

// Acquire takes the lock without waiting, or fails with ErrHeld. The lock is held until the
// returned file is closed.
func Acquire(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Trace(err)
	}

	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		_ = file.Close()
		// POSIX allows either error for a lock that is held.
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return nil, ErrHeld
		}
		return nil, errors.Annotatef(err, "cannot lock %s", path)
	}
	return file, nil
}

// Holder returns the id of the process that has the lock, or 0 if no process has it.
func Holder(path string) (int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	// The kernel overwrites lock with the lock that would conflict with it, if there is one.
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil {
		return 0, errors.Trace(err)
	}
	if lock.Type == unix.F_UNLCK {
		return 0, nil
	}
	if lock.Pid <= 0 {
		// The holder is in another PID namespace, or on another host.
		return 0, errors.Errorf("%s is locked by a process that cannot be seen from here", path)
	}
	return int(lock.Pid), nil
}

// Stop ends the process that has the lock, and waits until that process no longer has it. The
// process gets SIGTERM, and SIGKILL once gracePeriod has passed. Stop returns the id of the
// process, or 0 if no process had the lock.
func Stop(ctx context.Context, path string, gracePeriod time.Duration) (int, error) {
	pid, err := Holder(path)
	if err != nil {
		return 0, err
	}
	if pid == 0 {
		return 0, nil
	}

	killTime := time.Now().Add(gracePeriod)
	if err := sendSignal(pid, unix.SIGTERM); err != nil {
		return pid, err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return pid, errors.Trace(ctx.Err())
		}

		holder, err := Holder(path)
		if err != nil {
			return pid, err
		}
		if holder != pid {
			return pid, nil
		}
		if time.Now().After(killTime) {
			if err := sendSignal(pid, unix.SIGKILL); err != nil {
				return pid, err
			}
		}
	}
}

// sendSignal signals a process. It is no error if the process has already ended.
func sendSignal(pid int, signal unix.Signal) error {
	err := unix.Kill(pid, signal)
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	return errors.Annotatef(err, "cannot signal process %d", pid)
}
