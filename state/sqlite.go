package state

import (
	"database/sql"
	"net/url"
	"path/filepath"

	"github.com/juju/errors"
	_ "modernc.org/sqlite" // the driver
)

// The sizes of a connection's cache, in KiB. A reader's is emptied by every write.
const writersCache, readersCache = "16000", "1000"

func openSQLite(path, cache string) (*sql.DB, error) {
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
			"cache_size(-" + cache + ")",
			"journal_size_limit(16777216)",
		},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	return db, errors.Trace(err)
}
