package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/pressly/goose/v3"
)

// CopyTo copies the database, as it is at one moment, into an empty one. Either may be SQLite or
// PostgreSQL. The copy has the rows of the schema's CopiedTables, all or none.
func (db *DB) CopyTo(ctx context.Context, target Location) error {
	return target.withMigrated(ctx, db.config.Schema, func(to connection) error {
		source, err := db.readers.BeginTx(ctx, db.snapshotOptions())
		if err != nil {
			return errors.Trace(err)
		}
		defer func() { _ = source.Rollback() }()

		destination, err := to.pool.BeginTx(ctx, nil)
		if err != nil {
			return errors.Trace(err)
		}
		defer func() { _ = destination.Rollback() }()

		copier := tableCopier{source: source, destination: destination, dialect: to.dialect}
		for _, table := range db.config.Schema.CopiedTables {
			if err := copier.copy(ctx, table); err != nil {
				return errors.Annotatef(err, "cannot copy the table %s", table)
			}
		}
		return errors.Trace(destination.Commit())
	})
}

// A tableCopier copies rows from one transaction to another.
type tableCopier struct {
	source      *sql.Tx
	destination *sql.Tx

	// dialect is the destination's.
	dialect dialect
}

func (c tableCopier) copy(ctx context.Context, table string) error {
	rows, err := c.source.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = rows.Close() }()

	columns, err := rows.ColumnTypes()
	if err != nil {
		return errors.Trace(err)
	}
	names := make([]string, len(columns))
	values := make([]any, len(columns))
	for i, column := range columns {
		names[i] = column.Name()
		values[i] = newValueOf(column)
	}

	insert, err := c.destination.PrepareContext(ctx,
		`INSERT INTO `+table+` (`+strings.Join(names, ", ")+`) VALUES (`+parameters(1, len(names))+`)`)
	if err != nil {
		return errors.Trace(err)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return errors.Trace(err)
		}
		if _, err := insert.ExecContext(ctx, c.dialect.arguments(values)...); err != nil {
			return errors.Trace(err)
		}
	}
	return errors.Trace(rows.Err())
}

// newValueOf returns a variable of the type that a column was declared with. The type of a value
// would not do, because SQLite returns a boolean as an integer.
func newValueOf(column *sql.ColumnType) Field {
	switch column.DatabaseTypeName() {
	case "BOOLEAN", "BOOL":
		return new(sql.Null[bool])
	case "BIGINT", "INT8":
		return new(sql.Null[int64])
	case "BYTEA":
		return new(sql.Null[[]byte])
	default:
		return new(sql.Null[string])
	}
}

// HasRows reports whether the database at a location has a table, with at least one row. It does
// not migrate the database.
func HasRows(ctx context.Context, location Location, table string) (bool, error) {
	c, err := location.connect(ctx, "")
	if err != nil {
		return false, shortenLoginError(err)
	}
	defer func() { _ = c.pool.Close() }()

	var hasTable bool
	err = c.pool.QueryRowContext(ctx, `SELECT '`+table+`' IN (`+c.dialect.listTables+`)`).Scan(&hasTable)
	if err != nil {
		return false, shortenLoginError(err)
	}
	if !hasTable {
		return false, nil
	}

	var hasRows bool
	err = c.pool.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+table+`)`).Scan(&hasRows)
	return hasRows, errors.Trace(err)
}

// DropTables drops all the tables of a schema from a PostgreSQL database.
func DropTables(ctx context.Context, url PostgresURL, schema Schema) error {
	tables := slices.Concat(schema.CopiedTables, schema.TransientTables, []string{goose.DefaultTablename})

	// The database is migrated first, so that every one of the tables exists.
	return Location{URL: url}.withMigrated(ctx, schema, func(c connection) error {
		_, err := c.pool.ExecContext(ctx, `DROP TABLE `+strings.Join(tables, ", "))
		return errors.Trace(err)
	})
}
