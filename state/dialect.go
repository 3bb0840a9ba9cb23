package state

import (
	"database/sql"
	"net/url"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// A dialect is all the SQL that databases do not share. Everything else in this
// package is written for both SQLite and PostgreSQL.
type dialect struct {
	goose goose.Dialect

	// elements is a query for the strings of the JSON array in parameter $2.
	elements string
}

var sqliteDialect = dialect{
	goose:    goose.DialectSQLite3,
	elements: `SELECT value FROM json_each($2)`,
}

func openSQLite(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, errors.Trace(err)
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			"busy_timeout(10000)",
			"journal_mode(WAL)",
			"synchronous(FULL)",
			"fullfsync(ON)", // on macOS, a plain fsync does not survive a power cut
			"foreign_keys(ON)",
			"temp_store(MEMORY)",
			"cache_size(-16000)",
			"journal_size_limit(16777216)",
		},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, errors.Trace(err)
	}
	// The readers, the writer, and one on which to prepare a statement.
	db.SetMaxIdleConns(maxReaders + 2)
	return db, nil
}
