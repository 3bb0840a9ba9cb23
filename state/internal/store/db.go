package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"sync"

	"github.com/juju/errors"
)

const (
	// maxReaders is how many read transactions run at once.
	maxReaders = 4

	// maxIdleConnections has room for the readers, the writer, a lease's renewal, and the
	// preparation of a statement.
	maxIdleConnections = maxReaders + 3
)

// Config says which database to open, and for whom.
type Config struct {
	Location Location
	Schema   Schema

	// Controller is the name of the controller that opens the database.
	Controller string
}

// DB is an open database.
type DB struct {
	config  Config
	dialect dialect

	// run tells this opening of the database from any earlier one by the same controller.
	run string

	// writeSlot and readSlots are semaphores. There is one write at a time, so watchers hear of
	// the writes in the order of their commits.
	writeSlot chan struct{}
	readSlots chan struct{}

	// backgroundSlot is a semaphore too. Its holder counts backgroundWrites.
	backgroundSlot   chan struct{}
	backgroundWrites int

	// writer and readers are the same pool on PostgreSQL. On SQLite they differ, because a
	// connection loses its page cache whenever another connection writes.
	writer  *connectionPool
	readers *connectionPool

	subscriptions subscriptions

	// changeLog is nil on SQLite, where no other controller writes.
	changeLog *changeLog
}

// A connectionPool is a set of connections, with the statements that were prepared for them.
type connectionPool struct {
	*sql.DB

	// statements maps SQL text to its *sql.Stmt.
	statements sync.Map
}

// Open opens or creates a database, and migrates it. On PostgreSQL it also rolls back the
// transactions that an earlier run of the same controller has left open.
func Open(ctx context.Context, config Config) (*DB, error) {
	primary, err := config.Location.connect(ctx, config.Controller)
	if err != nil {
		return nil, err
	}
	primary.pool.SetMaxIdleConns(maxIdleConnections)

	writer := &connectionPool{DB: primary.pool}
	db := &DB{
		config:         config,
		dialect:        primary.dialect,
		run:            rand.Text(),
		writeSlot:      make(chan struct{}, 1),
		readSlots:      make(chan struct{}, maxReaders),
		backgroundSlot: make(chan struct{}, 1),
		writer:         writer,
		readers:        writer,
	}
	if err := db.start(ctx, primary); err != nil {
		_ = db.Close() // The failure to start is the one to report.
		return nil, err
	}
	return db, nil
}

// start migrates the database, and then sets up what its kind needs.
func (db *DB) start(ctx context.Context, primary connection) error {
	if err := primary.migrate(ctx, db.config.Schema); err != nil {
		return err
	}
	if !db.Shared() {
		return db.openSQLiteReaders()
	}

	if err := db.EndTransactionsOf(ctx, db.config.Controller); err != nil {
		return err
	}
	changes, err := startChangeLog(ctx, db)
	if err != nil {
		return err
	}
	db.changeLog = changes
	return nil
}

func (db *DB) openSQLiteReaders() error {
	readers, err := openSQLite(db.config.Location.Path, readerCacheKiB)
	if err != nil {
		return err
	}
	readers.SetMaxIdleConns(maxIdleConnections)
	db.readers = &connectionPool{DB: readers}
	return nil
}

// Close waits for the write that is under way, and closes the database.
func (db *DB) Close() error {
	db.writeSlot <- struct{}{}
	defer func() { <-db.writeSlot }()

	if db.changeLog != nil {
		db.changeLog.stop()
	}

	// Both pools are closed, even if the first fails.
	readersErr := db.readers.Close()
	writerErr := db.writer.Close()
	if readersErr != nil {
		return errors.Trace(readersErr)
	}
	return errors.Trace(writerErr)
}

// Run returns a random text that is new each time that the database is opened.
func (db *DB) Run() string {
	return db.run
}

// Shared reports whether other controllers can use the database too.
func (db *DB) Shared() bool {
	return db.config.Location.URL != ""
}

// Ping makes sure that the database answers.
func (db *DB) Ping(ctx context.Context) error {
	return db.failure(db.writer.PingContext(ctx))
}

// Statements returns the SQL of each statement that has been prepared, so that a test can check
// how the database plans them.
func (db *DB) Statements() []string {
	var all []string
	for _, pool := range []*connectionPool{db.writer, db.readers} {
		for query := range pool.statements.Range {
			all = append(all, query.(string))
		}
	}
	return all
}
