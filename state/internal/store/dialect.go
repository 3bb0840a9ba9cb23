package store

import (
	"database/sql"
	"strings"

	"github.com/pressly/goose/v3"
)

// A dialect holds all the SQL that SQLite and PostgreSQL do not share. Every other statement is
// written for both, except those of the change log and the write lock, which only PostgreSQL has.
type dialect struct {
	// migrations is the dialect's name in the migration library.
	migrations goose.Dialect

	// schemaRewriter adapts the text of a migration script.
	schemaRewriter *strings.Replacer

	// listTables is a query for the names of all tables.
	listTables string

	// inJSONArray follows a column, and tests it against the strings of the JSON array in $2.
	inJSONArray string

	// snapshotLevel is the isolation level at which a read sees a single moment.
	snapshotLevel sql.IsolationLevel

	// convertArgument makes a value fit to be sent. It is nil if values are sent as they are.
	convertArgument func(value any) any
}

var sqliteDialect = dialect{
	migrations:     goose.DialectSQLite3,
	schemaRewriter: strings.NewReplacer("/* clustered */", "WITHOUT ROWID"),
	listTables:     `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid`,
	inJSONArray:    `IN (SELECT value FROM json_each($2))`,
}

var postgresDialect = dialect{
	migrations: goose.DialectPostgres,

	// The collation "C" sorts text as SQLite and Go do.
	schemaRewriter: strings.NewReplacer(" TEXT ", ` TEXT COLLATE "C" `),

	listTables:      `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`,
	inJSONArray:     `= ANY (ARRAY (SELECT json_array_elements_text(NULLIF($2::text, 'null')::json)))`,
	snapshotLevel:   sql.LevelRepeatableRead,
	convertArgument: postgresArgument,
}

// arguments returns the values to send for a statement's arguments.
func (d dialect) arguments(args []any) []any {
	if d.convertArgument == nil {
		return args
	}
	converted := make([]any, len(args))
	for i, arg := range args {
		converted[i] = d.convertArgument(arg)
	}
	return converted
}
