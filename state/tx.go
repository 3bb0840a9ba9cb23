package state

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/backoff"
	"github.com/croftworks/croft/core/provision"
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

// prepared compiles each text of SQL once. What it returns runs after all that came before.
func (t *tx) prepared(query string) (*sql.Stmt, error) {
	if err := t.flush(); err != nil {
		return nil, err
	}
	if stmt, ok := t.statements[query]; ok {
		return stmt, nil
	}
	shared, ok := t.pool.statements.Load(query)
	if !ok {
		stmt, err := t.pool.PrepareContext(t.ctx, query)
		if err != nil {
			return nil, t.st.failure(err)
		}
		if shared, ok = t.pool.statements.LoadOrStore(query, stmt); ok {
			_ = stmt.Close()
		}
	}
	stmt := t.sql.StmtContext(t.ctx, shared.(*sql.Stmt))
	t.statements[query] = stmt
	return stmt, nil
}

// exec runs a statement. Its error may be that of a later one, or of the commit.
func (t *tx) exec(query string, args ...any) error {
	if t.pipeline != nil {
		if t.pipeline.batch.Queue(query, t.st.arguments(args)...); t.pipeline.batch.Len() < maxPipeline {
			return nil
		}
		return t.flush()
	}
	_, err := t.changed(query, args...)
	return err
}

// changed runs a statement, and reports whether it touched a row.
func (t *tx) changed(query string, args ...any) (bool, error) {
	stmt, err := t.prepared(query)
	if err != nil {
		return false, err
	}
	result, err := stmt.ExecContext(t.ctx, t.st.arguments(args)...)
	if err != nil {
		return false, t.st.failure(err)
	}
	n, err := result.RowsAffected()
	t.wrote = t.wrote || n > 0
	return n > 0, t.st.failure(err)
}

// each reads every row of a query into one T, whose places columns returns, and shows it to visit.
func each[T any](t *tx, columns func(*T) []any, visit func(*T), query string, args ...any) error {
	stmt, err := t.prepared(query)
	if err != nil {
		return err
	}
	cursor, err := stmt.QueryContext(t.ctx, t.st.arguments(args)...)
	if err != nil {
		return t.st.failure(err)
	}
	defer func() { _ = cursor.Close() }()
	var row, zero T
	places := columns(&row)
	for cursor.Next() {
		row = zero
		if err := cursor.Scan(places...); err != nil {
			return t.st.failure(err)
		}
		visit(&row)
	}
	return t.st.failure(cursor.Err())
}

// rows returns every row of a query.
func rows[T any](t *tx, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	if err := each(t, columns, func(row *T) { all = append(all, *row) }, query, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// first returns the first row of a query, or nil.
func first[T any](t *tx, columns func(*T) []any, query string, args ...any) (*T, error) {
	all, err := rows(t, columns, query, args...)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}

// column returns the values of a query with one column.
func column[T any](t *tx, query string, args ...any) ([]T, error) {
	return rows(t, func(v *T) []any { return []any{v} }, query, args...)
}

// one returns the first value of a query with one column, or the zero value.
func one[T any](t *tx, query string, args ...any) (value T, err error) {
	all, err := column[T](t, query, args...)
	if len(all) > 0 {
		value = all[0]
	}
	return value, err
}

const errDatabase = errors.ConstError("cannot use the database")

// failure marks an error, if there is one, as the database's.
func (st *State) failure(err error) error {
	if err == nil {
		return nil
	}
	if st.Shared() && passing(err) {
		// Its cause may be a context's end, which is not to be taken for the caller's.
		err = errors.WithType(errors.New(err.Error()), ErrUnavailable)
	}
	return errors.WithType(errors.Annotate(err, errDatabase.Error()), errDatabase)
}

func (d database) arguments(args []any) []any {
	if d.dialect.argument == nil {
		return args
	}
	sent := make([]any, len(args))
	for i, arg := range args {
		sent[i] = d.dialect.argument(arg)
	}
	return sent
}

// ErrConflict is the kind of error for what the present state does not allow.
const ErrConflict = errors.ConstError("conflict")

// refuse returns an error for a user, of a kind that the API can tell.
func refuse(kind errors.ConstError, format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), kind)
}

// invalid marks an error, if there is one, as the user's.
func invalid(err error) error {
	return errors.WithType(err, errors.NotValid)
}
