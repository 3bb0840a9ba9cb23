package state

import "database/sql"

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
