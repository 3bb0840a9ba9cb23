package terraform

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

const (
	ballastFile = "ballast"

	// lowWater is the free space below which a disk counts as full.
	lowWater = 4 << 20
)

// ErrDiskFull says that an engine could no longer be sure to save its state.
const ErrDiskFull = errors.ConstError("the disk of the executor's work directory is full")

// HoldRoom sets aside the room that the state will need, until release. If the
// disk fills up meanwhile, it frees that room and calls full, which should stop
// the engine while it can still save.
func (w *Workspace) HoldRoom(full func()) (release func(), err error) {
	path := filepath.Join(w.Dir, ballastFile)
	ballast, err := os.Create(path)
	if err == nil {
		size := 4*lowWater + 4*int64(len(w.Order.State))
		if err = allocate(ballast, size); errors.Is(err, unix.EOPNOTSUPP) {
			_, err = io.CopyN(ballast, rand.Reader, size) // zeros could be compressed away
		}
		_ = ballast.Close()
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || w.DiskFull() {
		_ = os.Remove(path)
		return nil, ErrDiskFull
	}
	if err != nil {
		return nil, errors.Annotate(err, "cannot set room aside for the state")
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil && !w.DiskFull() {
			select {
			case <-ctx.Done():
			case <-time.After(pollInterval):
			}
		}
		_ = os.Remove(path)
		if ctx.Err() == nil {
			full()
		}
	}()
	return func() {
		cancel()
		<-done
	}, nil
}

// DiskFull reports whether the workspace's disk has next to no room.
func (w *Workspace) DiskFull() bool {
	var disk unix.Statfs_t
	return unix.Statfs(w.Dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < lowWater
}
