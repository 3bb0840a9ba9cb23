package state

import (
	"context"
	"database/sql"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/backoff"
)

// A tx is one transaction.
type tx struct {
	st   *State
	pool *pool
	sql  *sql.Tx
	now  time.Time

	// ctx is not the caller's. A transaction is short, and a caller that gives up
	// must not leave it unclear to the watchers whether it committed.
	ctx context.Context

	// actor is nil unless a user has asked for the transaction.
	actor *Actor

	// pipeline is nil on SQLite.
	pipeline *pipeline

	statements map[string]*sql.Stmt
	notices    map[topic][]string
	wrote      bool

	// ledgered says whether any model's ledger has an entry. It is nil until that is known.
	ledgered *bool

	// last is what is done once before the commit, however often it was asked for.
	last map[string]func() error
}

// outagePatience is how long a transaction waits for a database that is restarting.
const outagePatience = 10 * time.Second

// write runs fn in a transaction, and tells the watchers once that is durable. There
// is one at a time, among all controllers, so fn sees the latest of everything.
func (st *State) write(ctx context.Context, fn func(*tx) error) error {
	actor, audited := actorOf(ctx), false
	err := st.transact(ctx, st.writing, nil, func(t *tx) error {
		run, err := one[string](t, st.dialect.turn, st.Name())
		if err != nil {
			return err
		}
		if run != st.run {
			return provision.ErrFenced
		}
		if err := fn(t); err != nil {
			return err
		}
		if !actor.unaudited() {
			return nil
		}
		if err := t.flush(); err != nil {
			return err
		}
		if audited = t.wrote || len(t.notices) > 0; audited {
			return t.audit()
		}
		return nil
	})
	if audited && err == nil {
		actor.audited.Store(true)
	}
	return err
}

// read runs fn on a snapshot.
func (st *State) read(ctx context.Context, fn func(*tx) error) error {
	return st.transact(ctx, st.reading, &sql.TxOptions{ReadOnly: true, Isolation: st.dialect.snapshot}, fn)
}

func (st *State) transact(ctx context.Context, turn chan struct{}, options *sql.TxOptions, fn func(*tx) error) (err error) {
	if err := ctx.Err(); err != nil {
		return errors.Trace(err)
	}
	asked := time.Now()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}
	t := &tx{st: st, pool: st.readers, actor: actorOf(ctx), statements: map[string]*sql.Stmt{}, notices: map[topic][]string{}}
	if turn == st.writing {
		t.pool = st.writer
	}
	for pause := backoff.Retry(); ; {
		if err = t.begin(options); !errors.Is(err, ErrUnavailable) || time.Since(asked) > outagePatience || !pause.Wait(ctx) {
			break
		}
	}
	if err != nil {
		return err
	}
	defer t.end()
	if err := fn(t); err != nil {
		return err
	}
	return t.commit()
}

func (t *tx) begin(options *sql.TxOptions) (err error) {
	if t.st.log == nil {
		t.ctx = context.Background()
		t.sql, err = t.pool.BeginTx(t.ctx, options)
	} else {
		t.ctx = t.st.log.lifetime()
		t.sql, t.pipeline, err = beginPipeline(t.ctx, t.pool.DB, options)
	}
	t.now = time.Now().Truncate(time.Millisecond)
	return t.st.failure(err)
}

func (t *tx) end() {
	if _ = t.sql.Rollback(); t.pipeline != nil {
		_ = t.pipeline.conn.Close()
	}
}

// commit tells this controller's watchers itself. If its outcome is unknown, they
// hear of it from the change log, as those of other controllers do.
func (t *tx) commit() (err error) {
	for _, do := range t.last {
		if err := do(); err != nil {
			return err
		}
	}
	var entry int64
	if t.st.log != nil && len(t.notices) > 0 {
		if entry, err = t.st.log.append(t); err != nil {
			return err
		}
	}
	if err := t.flush(); err != nil {
		return err
	}
	if err := t.sql.Commit(); err != nil {
		return t.st.failure(err)
	}
	t.st.hub.publish(t.notices)
	if entry != 0 {
		t.st.log.pass(entry)
	}
	return nil
}

// reads returns what fn finds in a snapshot.
func reads[T any](ctx context.Context, st *State, fn func(*tx) (T, error)) (T, error) {
	return returning(ctx, st.read, fn)
}

// writes returns what fn returned in a transaction that committed.
func writes[T any](ctx context.Context, st *State, fn func(*tx) (T, error)) (T, error) {
	return returning(ctx, st.write, fn)
}

func returning[X, T any](ctx context.Context, run func(context.Context, func(X) error) error, fn func(X) (T, error)) (T, error) {
	var result, zero T
	err := run(ctx, func(t X) (err error) {
		result, err = fn(t)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}
