package terraform

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// lockFile takes the lock of a file, which it creates if need be. The lock excludes other
// processes and other goroutines alike. lockFile waits for the lock until ctx ends.
func lockFile(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, errors.Trace(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Trace(err)
	}
	if err := awaitLock(ctx, file); err != nil {
		_ = file.Close()
		return nil, errors.Annotatef(err, "cannot lock %s", path)
	}
	return func() { _ = file.Close() }, nil
}

// awaitLock polls for a file's lock, because a blocking flock could not be cancelled.
func awaitLock(ctx context.Context, file *os.File) error {
	const longestPause = 10 * time.Millisecond
	pause := time.Millisecond
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		time.Sleep(pause)
		if err := ctx.Err(); err != nil {
			return err
		}
		pause = min(2*pause, longestPause)
	}
}

// isLocked reports whether anybody has a file's lock. A file that exists but cannot be opened
// counts as locked.
func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer func() { _ = file.Close() }()

	err = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	return errors.Is(err, unix.EWOULDBLOCK)
}
