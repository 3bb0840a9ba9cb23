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
	// reserveFile takes up disk space in a job's directory, only to be removed if the disk fills
	// up.
	reserveFile = "ballast"

	// minFreeSpace is the free space below which a disk counts as full.
	minFreeSpace = 4 << 20
)

// ErrDiskFull says that an engine could no longer be sure to save its state.
const ErrDiskFull = errors.ConstError("the disk of the executor's work directory is full")

// ReserveDiskSpace sets aside the space that saving the state will need, until release is called.
// If the disk fills up meanwhile, the space is freed and onFull is called. onFull should interrupt
// the engine, while that can still save its state.
func (w *Workspace) ReserveDiskSpace(onFull func()) (release func(), err error) {
	path := filepath.Join(w.Dir, reserveFile)
	size := 4*minFreeSpace + 4*int64(len(w.Order.State))

	err = createFileOfSize(path, size)
	outOfSpace := errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)
	if outOfSpace || w.DiskFull() {
		_ = os.Remove(path)
		return nil, ErrDiskFull
	}
	if err != nil {
		return nil, errors.Annotate(err, "cannot set room aside for the state")
	}

	reserved, endReservation := context.WithCancel(context.Background())
	freed := make(chan struct{})
	go func() {
		defer close(freed)
		w.awaitFullDisk(reserved)
		_ = os.Remove(path)
		if reserved.Err() == nil {
			onFull()
		}
	}()
	return func() {
		endReservation()
		<-freed
	}, nil
}

// createFileOfSize makes a file that really takes up size bytes of the disk.
func createFileOfSize(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	err = allocate(file, size)
	if !errors.Is(err, unix.EOPNOTSUPP) {
		return err
	}
	// The bytes are random, because a file system could compress zeros away.
	_, err = io.CopyN(file, rand.Reader, size)
	return err
}

// awaitFullDisk returns when the disk is full, or ctx ends.
func (w *Workspace) awaitFullDisk(ctx context.Context) {
	for !w.DiskFull() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

// DiskFull reports whether the workspace's disk has next to no free space. A disk that does not
// tell its size is never full.
func (w *Workspace) DiskFull() bool {
	var disk unix.Statfs_t
	if err := unix.Statfs(w.Dir, &disk); err != nil || disk.Blocks == 0 {
		return false
	}
	return disk.Bavail*uint64(disk.Bsize) < minFreeSpace
}
