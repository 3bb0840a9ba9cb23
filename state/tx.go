package state

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/provision"
)

// A tx is one transaction.
type tx struct {
	st  *State
	sql *sql.Tx
	now time.Time

	// ctx is never cancelled. A transaction is short, and a caller that gives up
	// must not leave it unclear to the watchers whether it committed.
	ctx context.Context

	statements map[string]*sql.Stmt
	notices    map[topic][]string
}

// write runs fn in a transaction, and tells the watchers once that is durable.
func (st *State) write(ctx context.Context, fn func(*tx) error) error {
	return st.transact(ctx, st.writing, nil, func(t *tx) error {
		fence, err := one[int64](t, `SELECT fence FROM controller`)
		if err != nil {
			return err
		}
		if fence != st.fence {
			return provision.ErrFenced
		}
		return fn(t)
	})
}

// read runs fn on a snapshot.
func (st *State) read(ctx context.Context, fn func(*tx) error) error {
	return st.transact(ctx, st.reading, &sql.TxOptions{ReadOnly: true}, fn)
}

func (st *State) transact(ctx context.Context, turn chan struct{}, options *sql.TxOptions, fn func(*tx) error) error {
	if err := ctx.Err(); err != nil {
		return errors.Trace(err)
	}
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}
	t := &tx{
		st: st, ctx: context.WithoutCancel(ctx), now: time.Now().Truncate(time.Millisecond),
		statements: map[string]*sql.Stmt{}, notices: map[topic][]string{},
	}
	var err error
	if t.sql, err = st.db.BeginTx(t.ctx, options); err != nil {
		return databaseError(err)
	}
	defer func() { _ = t.sql.Rollback() }()
	if err := fn(t); err != nil {
		return err
	}
	if err := t.sql.Commit(); err != nil {
		return databaseError(err)
	}
	st.hub.publish(t.notices)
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

// prepared compiles each text of SQL once.
func (t *tx) prepared(query string) (*sql.Stmt, error) {
	if stmt, ok := t.statements[query]; ok {
		return stmt, nil
	}
	shared, ok := t.st.statements.Load(query)
	if !ok {
		stmt, err := t.st.db.PrepareContext(t.ctx, query)
		if err != nil {
			return nil, databaseError(err)
		}
		if shared, ok = t.st.statements.LoadOrStore(query, stmt); ok {
			_ = stmt.Close()
		}
	}
	stmt := t.sql.StmtContext(t.ctx, shared.(*sql.Stmt))
	t.statements[query] = stmt
	return stmt, nil
}

func (t *tx) exec(query string, args ...any) error {
	_, err := t.changed(query, args...)
	return err
}

// changed runs a statement, and reports whether it touched a row.
func (t *tx) changed(query string, args ...any) (bool, error) {
	stmt, err := t.prepared(query)
	if err != nil {
		return false, err
	}
	result, err := stmt.ExecContext(t.ctx, args...)
	if err != nil {
		return false, databaseError(err)
	}
	n, err := result.RowsAffected()
	return n > 0, databaseError(err)
}

// rows reads every row of a query into a T, whose places columns returns.
func rows[T any](t *tx, columns func(*T) []any, query string, args ...any) ([]T, error) {
	stmt, err := t.prepared(query)
	if err != nil {
		return nil, err
	}
	cursor, err := stmt.QueryContext(t.ctx, args...)
	if err != nil {
		return nil, databaseError(err)
	}
	defer func() { _ = cursor.Close() }()
	var all []T
	var row, zero T
	places := columns(&row)
	for cursor.Next() {
		row = zero
		if err := cursor.Scan(places...); err != nil {
			return nil, databaseError(err)
		}
		all = append(all, row)
	}
	return all, databaseError(cursor.Err())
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

func databaseError(err error) error {
	return errors.WithType(errors.Annotate(err, errDatabase.Error()), errDatabase)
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
