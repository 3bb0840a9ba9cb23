package agent

import (
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/state"
)

// Local machines share the disk with the controller, and one of them may fill it. The controller must then
// still be able to remove that machine. It keeps room in two ways:
//
//   - SQLite's write-ahead log has its blocks allocated in advance, so a commit needs no free space, and a
//     machine that goes on writing has nothing to take from it.
//   - A file holds a reserve. That is given up in slices when the database itself must grow, and as a whole
//     for a start, since the log goes when the controller stops.
const (
	reserveFile = "reserve"

	reserveSize  = 8 << 20
	reserveSlice = 512 << 10

	// startReserve is the part of the reserve that only a start may have.
	startReserve = 2 << 20

	// logRoom is twice what the log reaches before SQLite copies it into the database, and begins it anew.
	logRoom = 8 << 20

	roomInterval = 2 * time.Second
)

// diskRoom is the room that a controller keeps for itself, on the disk that its directory is on.
type diskRoom struct{ dir ControllerDir }

func (r diskRoom) free() int64 { return durable.FreeBytes(string(r.dir)) }

// releaseForStart gives up the reserve, if the disk could not take a new log without it.
func (r diskRoom) releaseForStart() {
	if r.free() < logRoom {
		_ = os.Remove(r.dir.path(reserveFile)) // if the start then finds no room, it says so
	}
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

// refill takes what the log and the reserve lack, as far as the disk has it. The log comes first.
func (r diskRoom) refill() error {
	log, err := os.OpenFile(r.dir.path(databaseFile+"-wal"), os.O_WRONLY, 0)
	if err == nil {
		// SQLite holds no lock on this file, so closing it drops none.
		defer func() { _ = log.Close() }()
		if err := r.grow(log, logRoom, allocateBeyondEnd); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return errors.Trace(err)
	}
	reserve, err := os.OpenFile(r.dir.path(reserveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = reserve.Close() }()
	return r.grow(reserve, reserveSize, allocate)
}

// grow gives a file blocks for so many bytes, or for as many as leave the disk far from full.
func (r diskRoom) grow(file *os.File, wanted int64, allocate func(*os.File, int64) error) error {
	const blockSize = 512
	var info unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &info); err != nil {
		return errors.Trace(err)
	}
	held := info.Blocks * blockSize
	size := min(wanted, held+r.free()-2*state.FullDisk)
	if size <= held {
		return nil
	}
	return errors.Trace(allocate(file, size))
}

// emptyLog copies the log into the database, so that its room can be used again. If the database must
// grow for that, it gets a slice of the reserve, a moment before it is needed.
func (r diskRoom) emptyLog(ctx context.Context, st *state.State) error {
	if err := st.Checkpoint(ctx); !errors.Is(err, state.ErrDiskFull) {
		return err
	}
	info, err := os.Stat(r.dir.path(reserveFile))
	if err != nil {
		return errors.Trace(err)
	}
	if info.Size() <= startReserve {
		return errors.New("the reserve is used up")
	}
	if err := os.Truncate(r.dir.path(reserveFile), info.Size()-reserveSlice); err != nil {
		return errors.Trace(err)
	}
	return st.Checkpoint(ctx)
}
