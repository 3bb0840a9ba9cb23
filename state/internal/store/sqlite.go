package store

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/juju/errors"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/croftworks/croft/internal/durable"
)

// These are the sizes of one connection's page cache. A reader's cache is small, because every
// write empties it.
const (
	writerCacheKiB = 16_000
	readerCacheKiB = 1_000
)

// FullDisk is the number of free bytes below which a disk counts as full.
const FullDisk = 1 << 20

// ErrDiskFull says that SQLite's file could not grow.
const ErrDiskFull = errors.ConstError("the disk is full")

// openSQLite prepares connections to a file, whose commits survive a power cut.
func openSQLite(path string, cacheKiB int) (*sql.DB, error) {
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return nil, errors.Trace(err)
	}
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			"busy_timeout(10000)",
			"journal_mode(WAL)",
			"synchronous(FULL)",
			"fullfsync(ON)", // On macOS, a plain fsync does not survive a power cut.
			"foreign_keys(ON)",
			"temp_store(MEMORY)",
			fmt.Sprintf("cache_size(-%d)", cacheKiB),
			"journal_size_limit(16777216)",
		},
	}
	source := url.URL{Scheme: "file", Path: absolutePath, RawQuery: options.Encode()}
	pool, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, errors.Trace(err)
	}
	return pool, nil
}

// CheckRoom returns an error if the disk of a SQLite database is full. Commits may then still
// succeed, in room that the controller has reserved, but that room is for the writes that can
// end the trouble.
func (db *DB) CheckRoom() error {
	if db.Shared() || durable.FreeBytes(db.config.Location.Path) >= FullDisk {
		return nil
	}
	return db.failure(errors.New("its disk is full, and the room that is left is kept for mending that; " +
		"free some, or remove the machine that has filled it"))
}

// Checkpoint copies SQLite's write-ahead log into the database, as far as no reader still needs
// the log, so that the next commits can write over it. On PostgreSQL it does nothing.
func (db *DB) Checkpoint(ctx context.Context) error {
	if db.Shared() {
		return nil
	}
	_, err := db.readers.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`)
	if hasSQLiteCode(err, sqlite3.SQLITE_FULL) {
		return ErrDiskFull
	}
	return db.failure(err)
}

func hasSQLiteCode(err error, code int) bool {
	cause, ok := errors.AsType[*sqlite.Error](err)
	return ok && cause.Code() == code
}
