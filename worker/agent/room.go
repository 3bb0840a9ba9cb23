package agent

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

// Local machines share the disk with the controller, and one of them may fill it. The controller must then
// still be able to remove that machine. A machine that goes on writing takes whatever is freed within
// moments, so room is handed to SQLite as files, and is freed only just before SQLite needs it:
//
//   - The write-ahead log has its blocks allocated in advance, so a commit needs no free space. A second link
//     keeps those blocks when SQLite deletes the log at a stop, and a start on a full disk puts them back.
//   - A reserve of small files covers the log's index at a start, and the growth of the database itself.
const (
	walFile   = databaseFile + "-wal"
	indexFile = databaseFile + "-shm"

	reserveDir = "reserve"
	keptLog    = reserveDir + "/log"

	reserveSlices = 32
	sliceSize     = 256 << 10

	// startSlices of them are only for starts, each of which takes two.
	startSlices = 8

	// logRoom is twice what the log reaches before SQLite copies it into the database, and begins it anew.
	logRoom = 8 << 20

	roomInterval = 2 * time.Second
)

// diskRoom is the room that a controller keeps for itself, on the disk that its directory is on.
type diskRoom struct{ dir ControllerDir }

func (r diskRoom) free() int64 { return durable.FreeBytes(string(r.dir)) }

func (r diskRoom) slice(i int) string { return r.dir.path(reserveDir + "/" + strconv.Itoa(i)) }

// slices counts those of the reserve, which are made and given up in order.
func (r diskRoom) slices() int {
	count := reserveSlices
	for count > 0 && !r.dir.has(reserveDir+"/"+strconv.Itoa(count-1)) {
		count--
	}
	return count
}

// lendIndex gives SQLite a file for the log's index, if the disk is full. SQLite empties it and uses it at once.
// If this fails, opening the database says what is wrong.
func (r diskRoom) lendIndex() {
	if count := r.slices(); count > 0 && r.free() < logRoom && !r.dir.has(indexFile) {
		_ = os.Rename(r.slice(count-1), r.dir.path(indexFile))
	}
}

// open runs a step that opens the database. On a full disk a machine may win the race for the blocks of the
// index, so a step that fails there is tried again, with another slice of the reserve.
func (r diskRoom) open(step func() error) error {
	const tries = 4
	for try := 1; ; try++ {
		r.lendIndex()
		err := step()
		count := r.slices()
		if err == nil || try == tries || count == 0 || r.free() >= state.FullDisk {
			return err
		}
		if r.dir.has(indexFile) {
			_ = os.Remove(r.slice(count - 1)) // if it stays, the next try fails as this one did
		}
	}
}

// lendLog gives SQLite the blocks of its last log as an empty one, if the disk is full.
func (r diskRoom) lendLog() error {
	if r.free() >= logRoom || r.dir.has(walFile) || !r.dir.has(keptLog) {
		return nil
	}
	file, err := os.OpenFile(r.dir.path(keptLog), os.O_WRONLY, 0)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	var info unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &info); err != nil {
		return errors.Trace(err)
	}
	if info.Nlink > 1 {
		// SQLite has not deleted it. Somebody has moved it away, and may need it.
		return nil
	}
	// Without its header, none of its old commits can be played again on a database that has been replaced since.
	const headerSize = 32
	if _, err := file.WriteAt(make([]byte, headerSize), 0); err != nil {
		return errors.Trace(err)
	}
	if err := file.Sync(); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.Link(r.dir.path(keptLog), r.dir.path(walFile)))
}

// keep tends the room until ctx ends.
func (r diskRoom) keep(ctx context.Context, st *state.State, logger loggo.Logger) {
	ticker := time.NewTicker(roomInterval)
	defer ticker.Stop()
	for wasFull := false; ; {
		full := r.free() < state.FullDisk
		if full && !wasFull {
			logger.Warningf("the disk of %s is full; the controller goes on in the room that it has kept", r.dir)
		}
		wasFull = full
		var err error
		if full {
			err = r.emptyLog(ctx, st)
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

// refill takes what the log and the reserve lack, as far as the disk can spare it.
func (r diskRoom) refill() error {
	if !r.dir.has(walFile) {
		// The database is on another server.
		return nil
	}
	if err := os.MkdirAll(r.dir.path(reserveDir), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := r.keepLog(); err != nil {
		return err
	}
	for i := r.slices(); i < reserveSlices && r.spare() >= sliceSize; i++ {
		if err := allocate(r.slice(i), sliceSize); err != nil {
			_ = os.Remove(r.slice(i))
			return errors.Trace(err)
		}
	}
	return nil
}

// spare is how much can be taken from the disk, and leave it far from full.
func (r diskRoom) spare() int64 { return r.free() - 2*state.FullDisk }

// keepLog links to the present log, and gives it its blocks.
func (r diskRoom) keepLog() error {
	log, err := os.Stat(r.dir.path(walFile))
	if err != nil {
		return errors.Trace(err)
	}
	if kept, err := os.Stat(r.dir.path(keptLog)); err != nil || !os.SameFile(log, kept) {
		if err := os.RemoveAll(r.dir.path(keptLog)); err != nil {
			return errors.Trace(err)
		}
		if err := os.Link(r.dir.path(walFile), r.dir.path(keptLog)); err != nil {
			return errors.Trace(err)
		}
	}
	const blockSize = 512
	held := log.Sys().(*syscall.Stat_t).Blocks * blockSize
	size := min(logRoom, held+r.spare())
	if size <= held {
		return nil
	}
	// SQLite holds no lock on its log, so opening and closing that drops none.
	return errors.Trace(allocateBeyondEnd(r.dir.path(walFile), size))
}

// emptyLog copies the log into the database, so that its room can be used again. If the database must
// grow for that, it gets a slice of the reserve.
func (r diskRoom) emptyLog(ctx context.Context, st *state.State) error {
	if err := st.Checkpoint(ctx); !errors.Is(err, state.ErrDiskFull) {
		return err
	}
	count := r.slices()
	if count <= startSlices {
		return errors.New("the reserve is used up")
	}
	if err := os.Remove(r.slice(count - 1)); err != nil {
		return errors.Trace(err)
	}
	return st.Checkpoint(ctx)
}
