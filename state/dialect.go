package state

import (
	"database/sql"
	"strings"

	"github.com/pressly/goose/v3"
)

// A dialect is all the SQL that databases do not share. Everything else in this
// package is written for both SQLite and PostgreSQL, but for the change log.
type dialect struct {
	goose goose.Dialect

	// schema rewrites a migration.
	schema *strings.Replacer

	// tables is a query for the names of all tables.
	tables string

	// among tests a column against the strings of the JSON array in parameter $2.
	among string

	// turn begins a write: it waits until no other is under way, and returns the
	// run of the controller in $1.
	turn string

	// snapshot is the level at which a read sees one moment.
	snapshot sql.IsolationLevel

	// argument makes a value fit to be sent.
	argument func(any) any
}

var sqliteDialect = dialect{
	goose:  goose.DialectSQLite3,
	schema: strings.NewReplacer("/* clustered */", "WITHOUT ROWID"),
	tables: `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid`,
	among:  `IN (SELECT value FROM json_each($2))`,
	turn:   `SELECT run FROM peers WHERE name = $1`, // BEGIN IMMEDIATE has waited
}

var postgresDialect = dialect{
	goose:    goose.DialectPostgres,
	schema:   strings.NewReplacer(" TEXT ", ` TEXT COLLATE "C" `), // it sorts as SQLite and Go do
	tables:   `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`,
	among:    `= ANY (ARRAY (SELECT json_array_elements_text($2::text::json)))`,
	turn:     `SELECT COALESCE((SELECT run FROM peers WHERE name = $1), '') FROM pg_advisory_xact_lock(` + writeLock + `)`,
	snapshot: sql.LevelRepeatableRead,
	argument: postgresArgument,
}
