// Package lockfile lets one process at a time use a directory, and lets others
// find that process. It is not offered to other programs.
//
// The lock is a POSIX record lock. The kernel drops it when its process ends, and
// names the holder, so there is no file of process ids to go stale. A process
// must not ask about a lock that it holds: closing the file would drop it.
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

// Acquire takes the lock, until the file is closed.
func Acquire(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Trace(err)
	}
	if err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return nil, ErrHeld
	}
	return nil, errors.Annotatef(err, "cannot lock %s", path)
}

// Holder returns the id of the process that has the lock, or 0 if none has.
func Holder(path string) (int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil || lock.Type == unix.F_UNLCK {
		return 0, errors.Trace(err)
	}
	if lock.Pid <= 0 {
		return 0, errors.Errorf("%s is locked by a process that cannot be seen from here", path)
	}
	return int(lock.Pid), nil
}

// Stop ends the process that has the lock, if there is one, and returns its id.
// The process gets SIGTERM, and SIGKILL once patience has run out.
func Stop(ctx context.Context, path string, patience time.Duration) (int, error) {
	pid, err := Holder(path)
	if pid == 0 {
		return 0, err
	}
	signal, deadline := unix.SIGTERM, time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if signal != 0 {
			if err := unix.Kill(pid, signal); err != nil && !errors.Is(err, unix.ESRCH) {
				return pid, errors.Annotatef(err, "cannot signal process %d", pid)
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return pid, errors.Trace(ctx.Err())
		}
		if holder, err := Holder(path); holder != pid {
			return pid, err
		}
		signal = 0
		if time.Now().After(deadline) {
			signal = unix.SIGKILL
		}
	}
}
