package state

import (
	"context"

	"github.com/juju/errors"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/croftworks/croft/internal/durable"
)

// FullDisk is the number of free bytes below which a disk counts as full.
const FullDisk = 1 << 20

// CheckRoom refuses to add to a SQLite database whose disk is full. Its commits may still succeed, in
// room that the controller has kept, but that is for those that can end the trouble.
func (st *State) CheckRoom() error {
	if st.Shared() || durable.FreeBytes(st.config.Path) >= FullDisk {
		return nil
	}
	return st.failure(errors.New("its disk is full, and the room that is left is kept for mending that; " +
		"free some, or remove the machine that has filled it"))
}

// ErrDiskFull says that SQLite's file could not grow.
const ErrDiskFull = errors.ConstError("the disk is full")

// Checkpoint copies SQLite's write-ahead log into the database, as far as no reader still needs it, so
// that the next commits can write over the log. On PostgreSQL it does nothing.
func (st *State) Checkpoint(ctx context.Context) error {
	if st.Shared() {
		return nil
	}
	_, err := st.readers.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && cause.Code() == sqlite3.SQLITE_FULL {
		return ErrDiskFull
	}
	return st.failure(err)
}
