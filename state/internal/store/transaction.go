package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/backoff"
)

// outageTimeout is how long a transaction waits for a database that is restarting.
const outageTimeout = 10 * time.Second

// Tx is one transaction.
type Tx struct {
	db   *DB
	pool *connectionPool
	sql  *sql.Tx

	// ctx is not the caller's context. A transaction is short, and a caller that gives up must
	// not leave it unclear to the watchers whether the transaction committed.
	ctx context.Context

	// began is the time of the whole transaction, as precise as a stored time is.
	began time.Time

	// registeredRun is what the table peers said of this controller when a write began.
	registeredRun string

	// pipeline is nil on SQLite.
	pipeline *pipeline

	// statements are those of the pool's prepared statements that are bound to the transaction.
	statements map[string]*sql.Stmt

	notices    notices
	touchedRow bool

	// beforeCommit has the steps that BeforeCommit was given, by their keys.
	beforeCommit map[string]func() error
}

// Write runs fn in a transaction, commits if fn returns nil, and then tells the watchers. There
// is one write at a time among all controllers, so fn sees the latest of everything.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	return db.transact(ctx, db.writeSlot, db.writer, nil, func(tx *Tx) error {
		run, err := tx.lockAndReadRun()
		if err != nil {
			return err
		}
		tx.registeredRun = run

		// A write must not be dated before the one that it has waited for.
		tx.noteBeginning()
		return fn(tx)
	})
}

// lockAndReadRun waits until no other write is under way, and then returns the run that is on record
// for this controller.
func (tx *Tx) lockAndReadRun() (string, error) {
	const readRun = `SELECT COALESCE((SELECT run FROM peers WHERE name = $1), '')`
	controller := tx.db.config.Controller
	if !tx.db.Shared() {
		// The transaction began with BEGIN IMMEDIATE, which has already waited.
		return Value[string](tx, readRun, controller)
	}

	// A statement sees only what was committed before it began. So the wait and the read are two
	// statements, which share a round trip.
	var run string
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock(` + writeLockKey + `)`)
	batch.Queue(readRun, controller).QueryRow(func(row pgx.Row) error { return row.Scan(&run) })
	if err := tx.sendBatch(&batch); err != nil {
		return "", err
	}
	return run, nil
}

// Read runs fn on a snapshot of the database. It holds up no write.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	return db.transact(ctx, db.readSlots, db.readers, db.snapshotOptions(), fn)
}

func (db *DB) snapshotOptions() *sql.TxOptions {
	return &sql.TxOptions{ReadOnly: true, Isolation: db.dialect.snapshotLevel}
}

// transact waits for one of the slots, and runs fn in a transaction on the pool.
func (db *DB) transact(
	ctx context.Context,
	slots chan struct{},
	pool *connectionPool,
	options *sql.TxOptions,
	fn func(*Tx) error,
) error {
	if err := ctx.Err(); err != nil {
		return errors.Trace(err)
	}

	// The wait for a slot counts, so that a queue of callers does not wait out an outage in turn.
	giveUpAt := time.Now().Add(outageTimeout)
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}

	tx := &Tx{db: db, pool: pool, statements: map[string]*sql.Stmt{}, notices: notices{}}
	if err := tx.beginDespiteOutage(ctx, options, giveUpAt); err != nil {
		return err
	}
	defer tx.release()

	if err := fn(tx); err != nil {
		return err
	}
	return tx.commit()
}

// beginDespiteOutage begins the transaction, and tries again while the database is unavailable.
func (tx *Tx) beginDespiteOutage(ctx context.Context, options *sql.TxOptions, giveUpAt time.Time) error {
	pause := backoff.Retry()
	for {
		err := tx.db.failure(tx.begin(options))
		if !errors.Is(err, ErrUnavailable) || time.Now().After(giveUpAt) {
			return err
		}
		if !pause.Wait(ctx) {
			return err
		}
	}
}

func (tx *Tx) begin(options *sql.TxOptions) error {
	var err error
	if tx.db.Shared() {
		tx.ctx = tx.db.changeLog.contactContext()
		tx.sql, tx.pipeline, err = beginWithPipeline(tx.ctx, tx.pool.DB, options)
	} else {
		tx.ctx = context.Background()
		tx.sql, err = tx.pool.BeginTx(tx.ctx, options)
	}
	tx.noteBeginning()
	return err
}

func (tx *Tx) noteBeginning() {
	tx.began = time.Now().Truncate(time.Millisecond)
}

// release rolls the transaction back unless it has committed, and gives up its connection.
func (tx *Tx) release() {
	_ = tx.sql.Rollback()
	if tx.pipeline != nil {
		_ = tx.pipeline.conn.Close()
	}
}

// commit makes the transaction durable, and tells this controller's watchers. If the outcome of
// the commit is unknown, those watchers hear of it from the change log, as other controllers' do.
func (tx *Tx) commit() error {
	for _, step := range tx.beforeCommit {
		if err := step(); err != nil {
			return err
		}
	}

	logged := tx.db.Shared() && len(tx.notices) > 0
	var entryNumber int64
	if logged {
		var err error
		entryNumber, err = tx.db.changeLog.append(tx)
		if err != nil {
			return err
		}
	}
	if err := tx.flush(); err != nil {
		return err
	}
	if err := tx.sql.Commit(); err != nil {
		return tx.db.failure(err)
	}

	tx.db.subscriptions.publish(tx.notices)
	if logged {
		tx.db.changeLog.markPublished(entryNumber)
	}
	return nil
}

// Now returns the time at which the transaction began.
func (tx *Tx) Now() time.Time {
	return tx.began
}

// Superseded reports, in a write, that the run on record for this controller is not this one. So
// either the controller has not registered yet, or a later process has opened the database in
// its name.
func (tx *Tx) Superseded() bool {
	return tx.registeredRun != tx.db.run
}

// Notify tells the watchers of a topic which keys have changed, if the transaction commits.
func (tx *Tx) Notify(topic Topic, keys ...string) {
	tx.notices[topic] = append(tx.notices[topic], keys...)
}

// HasChanges reports whether the transaction has touched a row or notified a topic so far.
func (tx *Tx) HasChanges() (bool, error) {
	if err := tx.flush(); err != nil {
		return false, err
	}
	return tx.touchedRow || len(tx.notices) > 0, nil
}

// MarkChanged makes HasChanges report true from now on.
func (tx *Tx) MarkChanged() {
	tx.touchedRow = true
}

// BeforeCommit has a step run at the end of the transaction. Of the steps that are given with
// one key, only the last runs.
func (tx *Tx) BeforeCommit(key string, step func() error) {
	if tx.beforeCommit == nil {
		tx.beforeCommit = map[string]func() error{}
	}
	tx.beforeCommit[key] = step
}

// InJSONArray returns the SQL that follows a column to test whether its value is among the
// strings of a list. The list must be parameter $2, given with JSON. A nil list is an empty one.
func (tx *Tx) InJSONArray() string {
	return tx.db.dialect.inJSONArray
}
