package controller

import (
	"context"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/state"
)

// SQLite's own files beside the database: its write-ahead log (WAL), and the index of that log.
const (
	walFile      = sqliteFile + "-wal"
	walIndexFile = sqliteFile + "-shm"
)

const (
	// reserveDir has the spare files, which are named 0, 1, 2 and so on, and walLink.
	reserveDir = "reserve"

	// walLink is a second hard link to the WAL.
	walLink = reserveDir + "/log"

	maxSpareFiles = 32
	spareFileSize = 256 << 10

	// spareFilesForStarts of the spare files are kept for starts, each of which takes two.
	spareFilesForStarts = 8

	// walAllocation is twice the size that the WAL reaches before SQLite copies it into the
	// database and begins it anew.
	walAllocation = 8 << 20

	diskCheckInterval = 2 * time.Second
)

// A diskReserve is disk space that a controller on SQLite sets aside for itself.
//
// Local machines share the disk with the controller, and one of them may fill it. The controller
// must then still be able to remove that machine. A machine that goes on writing takes any freed
// space within moments, so space is handed to SQLite as files, or is freed only just before SQLite
// needs it:
//
//   - The WAL has its blocks allocated in advance, so a commit needs no free space. A second link
//     keeps those blocks when SQLite deletes the WAL at a stop, and a start on a full disk puts
//     them back.
//   - Small spare files cover the WAL's index at a start, and the growth of the database itself.
type diskReserve struct{ dir Dir }

func (r diskReserve) freeBytes() int64 { return durable.FreeBytes(string(r.dir)) }

func (r diskReserve) diskIsFull() bool { return r.freeBytes() < state.FullDisk }

// takeableBytes is how much the reserve can take and still leave the disk far from full.
func (r diskReserve) takeableBytes() int64 { return r.freeBytes() - 2*state.FullDisk }

func spareFileName(index int) string { return reserveDir + "/" + strconv.Itoa(index) }

func (r diskReserve) spareFilePath(index int) string { return r.dir.path(spareFileName(index)) }

// countSpareFiles relies on their being made from the first, and given up from the last.
func (r diskReserve) countSpareFiles() int {
	count := maxSpareFiles
	for count > 0 && !r.dir.has(spareFileName(count-1)) {
		count--
	}
	return count
}

// retryOpen runs a step that opens the database. On a full disk a machine may win the race for the
// blocks of the WAL's index, so a step that fails there is tried again with another spare file.
func (r diskReserve) retryOpen(open func() error) error {
	const maxTries = 4
	for try := 1; ; try++ {
		r.lendWALIndex()
		err := open()
		if err == nil {
			return nil
		}

		spareFiles := r.countSpareFiles()
		canRetry := try < maxTries && spareFiles > 0 && r.diskIsFull()
		if !canRetry {
			return err
		}
		// An index that exists is not replaced by lendWALIndex, so it is given free space instead.
		if r.dir.has(walIndexFile) {
			_ = os.Remove(r.spareFilePath(spareFiles - 1)) // If it stays, the next try fails too.
		}
	}
}

// lendWALIndex gives SQLite a spare file as the WAL's index, if the disk is nearly full. SQLite
// empties the file and uses its blocks at once.
func (r diskReserve) lendWALIndex() {
	spareFiles := r.countSpareFiles()
	if spareFiles == 0 || r.freeBytes() >= walAllocation || r.dir.has(walIndexFile) {
		return
	}
	// If this fails, opening the database says what is wrong.
	_ = os.Rename(r.spareFilePath(spareFiles-1), r.dir.path(walIndexFile))
}

// lendWAL gives SQLite the blocks of its last WAL as an empty WAL, if the disk is nearly full.
func (r diskReserve) lendWAL() error {
	if r.freeBytes() >= walAllocation || r.dir.has(walFile) || !r.dir.has(walLink) {
		return nil
	}
	file, err := os.OpenFile(r.dir.path(walLink), os.O_WRONLY, 0)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	var info unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &info); err != nil {
		return errors.Trace(err)
	}
	if info.Nlink > 1 {
		// SQLite has not deleted this WAL. Somebody has moved it away, and may still need it.
		return nil
	}

	// The header is wiped, so that SQLite cannot replay the old commits on a database that has been
	// replaced since.
	const walHeaderSize = 32
	if _, err := file.WriteAt(make([]byte, walHeaderSize), 0); err != nil {
		return errors.Trace(err)
	}
	if err := file.Sync(); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.Link(r.dir.path(walLink), r.dir.path(walFile)))
}

// maintain fills the reserve while the disk has space, and draws on it while the disk is full. It
// returns when ctx ends.
func (r diskReserve) maintain(ctx context.Context, st *state.State, logger loggo.Logger) {
	ticker := time.NewTicker(diskCheckInterval)
	defer ticker.Stop()

	wasFull := false
	for {
		isFull := r.diskIsFull()
		if isFull && !wasFull {
			logger.Warningf("the disk of %s is full; the controller goes on in the room that it has kept", r.dir)
		}
		wasFull = isFull

		var err error
		if isFull {
			err = r.checkpoint(ctx, st)
		} else {
			err = r.refill()
		}
		if err != nil {
			logger.Debugf("cannot keep room on the disk: %v", err)
		}

		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// refill allocates the WAL's blocks and the missing spare files, as far as the disk allows.
func (r diskReserve) refill() error {
	if !r.dir.has(walFile) {
		// The database is PostgreSQL, and needs no reserve here.
		return nil
	}
	if err := os.MkdirAll(r.dir.path(reserveDir), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := r.reserveWAL(); err != nil {
		return errors.Trace(err)
	}

	for i := r.countSpareFiles(); i < maxSpareFiles && r.takeableBytes() >= spareFileSize; i++ {
		if err := allocate(r.spareFilePath(i), spareFileSize); err != nil {
			_ = os.Remove(r.spareFilePath(i)) // A file without its blocks must not be counted.
			return errors.Trace(err)
		}
	}
	return nil
}

// reserveWAL points walLink at the present WAL, and allocates the WAL's blocks.
func (r diskReserve) reserveWAL() error {
	wal, err := os.Stat(r.dir.path(walFile))
	if err != nil {
		return err
	}
	linked, err := os.Stat(r.dir.path(walLink))
	isLinked := err == nil && os.SameFile(wal, linked)
	if !isLinked {
		if err := os.RemoveAll(r.dir.path(walLink)); err != nil {
			return err
		}
		if err := os.Link(r.dir.path(walFile), r.dir.path(walLink)); err != nil {
			return err
		}
	}

	const statBlockSize = 512
	allocated := wal.Sys().(*syscall.Stat_t).Blocks * statBlockSize
	wanted := min(walAllocation, allocated+r.takeableBytes())
	if wanted <= allocated {
		return nil
	}
	// Closing a file drops this process's locks on it. That is safe here: SQLite has none on the WAL.
	return allocateBeyondEnd(r.dir.path(walFile), wanted)
}

// checkpoint copies the WAL into the database, so that the WAL's blocks can be used again. If the
// database must grow for that, one spare file is freed for it.
func (r diskReserve) checkpoint(ctx context.Context, st *state.State) error {
	err := st.Checkpoint(ctx)
	if !errors.Is(err, state.ErrDiskFull) {
		return err
	}

	spareFiles := r.countSpareFiles()
	if spareFiles <= spareFilesForStarts {
		return errors.New("the reserve is used up")
	}
	if err := os.Remove(r.spareFilePath(spareFiles - 1)); err != nil {
		return errors.Trace(err)
	}
	return st.Checkpoint(ctx)
}
