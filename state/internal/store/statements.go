package store

import (
	"context"
	"database/sql"
)

// Exec runs a statement whose result is not needed. On PostgreSQL the statement may be held back,
// and then its error is returned by a later statement, or by the commit.
func (tx *Tx) Exec(query string, args ...any) error {
	if tx.pipeline != nil {
		return tx.enqueue(query, args)
	}
	_, err := tx.ExecTouched(query, args...)
	return err
}

// ExecTouched runs a statement at once, and reports whether it touched any row.
func (tx *Tx) ExecTouched(query string, args ...any) (bool, error) {
	statement, err := tx.prepare(query)
	if err != nil {
		return false, err
	}
	result, err := statement.ExecContext(tx.ctx, tx.db.dialect.arguments(args)...)
	if err != nil {
		return false, tx.db.failure(err)
	}
	count, err := result.RowsAffected()
	if err != nil {
		return false, tx.db.failure(err)
	}
	if count > 0 {
		tx.touchedRow = true
	}
	return count > 0, nil
}

func (tx *Tx) query(query string, args []any) (*sql.Rows, error) {
	statement, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(tx.ctx, tx.db.dialect.arguments(args)...)
	return rows, tx.db.failure(err)
}

func (tx *Tx) database() *DB {
	return tx.db
}

// prepare returns a compiled statement that is bound to the transaction. It first sends the
// statements that were held back, so that all run in the order in which they were given.
func (tx *Tx) prepare(query string) (*sql.Stmt, error) {
	if err := tx.flush(); err != nil {
		return nil, err
	}
	if statement, ok := tx.statements[query]; ok {
		return statement, nil
	}
	shared, err := tx.pool.prepare(tx.ctx, query)
	if err != nil {
		return nil, tx.db.failure(err)
	}
	statement := tx.sql.StmtContext(tx.ctx, shared)
	tx.statements[query] = statement
	return statement, nil
}

// prepare compiles each text of SQL once for the life of the pool.
func (p *connectionPool) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := p.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := p.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	known, anotherWasFirst := p.statements.LoadOrStore(query, statement)
	if anotherWasFirst {
		_ = statement.Close()
	}
	return known.(*sql.Stmt), nil
}

// Unlocked runs single statements outside any transaction. They do not wait for the write lock,
// which a frozen controller may hold, and they tell no watcher.
type Unlocked struct {
	db  *DB
	ctx context.Context
}

// Unlocked returns a way to run statements that end with ctx, and take no lock.
func (db *DB) Unlocked(ctx context.Context) Unlocked {
	return Unlocked{db: db, ctx: ctx}
}

// Exec runs a statement, and commits it.
func (u Unlocked) Exec(query string, args ...any) error {
	_, err := u.db.writer.ExecContext(u.ctx, query, u.db.dialect.arguments(args)...)
	return u.db.failure(err)
}

func (u Unlocked) query(query string, args []any) (*sql.Rows, error) {
	rows, err := u.db.writer.QueryContext(u.ctx, query, u.db.dialect.arguments(args)...)
	return rows, u.db.failure(err)
}

func (u Unlocked) database() *DB {
	return u.db
}
