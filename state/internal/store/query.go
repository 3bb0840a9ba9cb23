package store

import "database/sql"

// A Querier can run queries. It is a *Tx, a type that embeds one, or an Unlocked.
type Querier interface {
	query(query string, args []any) (*sql.Rows, error)
	database() *DB
}

// eachRow runs a query, and calls visit for each of its rows. All rows are read into the same T,
// so visit must copy what it keeps. The function targets returns the pointers into that T that
// the query's columns are read into.
func eachRow[T any](q Querier, targets func(*T) []any, visit func(*T), query string, args []any) error {
	rows, err := q.query(query, args)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()

	var row, empty T
	pointers := targets(&row)
	for rows.Next() {
		row = empty
		if err := rows.Scan(pointers...); err != nil {
			return q.database().failure(err)
		}
		visit(&row)
	}
	return q.database().failure(rows.Err())
}

// Rows returns every row of a query. The function targets returns one pointer into a T for each
// of the query's columns. A Mapping serves better where a table is read in several places.
func Rows[T any](q Querier, targets func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	keep := func(row *T) { all = append(all, *row) }
	if err := eachRow(q, targets, keep, query, args); err != nil {
		return nil, err
	}
	return all, nil
}

// FirstRow returns the first row of a query, or nil if there is none.
func FirstRow[T any](q Querier, targets func(*T) []any, query string, args ...any) (*T, error) {
	all, err := Rows(q, targets, query, args...)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, nil
	}
	return &all[0], nil
}

// Values returns all the values of a query that has one column.
func Values[T any](q Querier, query string, args ...any) ([]T, error) {
	target := func(value *T) []any { return []any{value} }
	return Rows(q, target, query, args...)
}

// Value returns the first value of a query that has one column. Without a row it returns the
// zero value, so "SELECT TRUE FROM ..." tells whether a row exists.
func Value[T any](q Querier, query string, args ...any) (T, error) {
	var zero T
	all, err := Values[T](q, query, args...)
	if err != nil {
		return zero, err
	}
	if len(all) == 0 {
		return zero, nil
	}
	return all[0], nil
}
