package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/juju/errors"
)

// writeLockKey names the advisory lock that every write holds. Its bytes spell "croft".
const writeLockKey = "427104036468"

const (
	defaultConnectTimeout = 3 * time.Second

	// urlForm is shown to a user whose URL cannot be read.
	urlForm = "postgres://USER:PASSWORD@HOST:PORT/DATABASE"
)

// sessionSettings are made once a session has begun. As parameters of the login, a pooler would
// refuse or drop them.
const sessionSettings = `
	-- A write must see what was committed while it waited for the write lock.
	SET default_transaction_isolation = 'read committed';

	-- The plan of a prepared statement may be made for an empty table, and is kept while the table grows.
	SET enable_seqscan = off;
	SET jit = off;

	-- This frees the write lock of a frozen controller whose sessions no other may end.
	SET idle_in_transaction_session_timeout = '30s';

	-- Commits are durable, whatever the server's default is.
	SELECT set_config('synchronous_commit', 'on', FALSE) WHERE current_setting('synchronous_commit') = 'off'`

// PostgresURL is the address of a PostgreSQL database. It may hold a password.
type PostgresURL string

// Validate refuses a text that is not such an address.
func (u PostgresURL) Validate() error {
	_, err := u.parse()
	return err
}

// String returns the address without the user and the password.
func (u PostgresURL) String() string {
	config, err := u.parse()
	if err != nil {
		return "PostgreSQL"
	}
	// Without the name of a database, PostgreSQL takes the user's.
	database := cmp.Or(config.Database, config.User)
	return fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, database)
}

func (u PostgresURL) parse() (*pgx.ConnConfig, error) {
	address := string(u)
	if !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") {
		return nil, errors.Errorf("the database must be given as %s; without one, SQLite is used", urlForm)
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// The parser's own message could quote the password.
		return nil, errors.Errorf("cannot read the database's URL, or a file that it names; "+
			"its form is %s, with any odd character written as %%XX", urlForm)
	}
	return config, nil
}

// connectionConfig returns the settings of a controller's sessions.
func (u PostgresURL) connectionConfig(controller string) (*pgx.ConnConfig, error) {
	config, err := u.parse()
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	config.RuntimeParams["application_name"] = sessionName(controller)

	// A pooler may have added to the name, so that is set once more.
	setName := "SET application_name = '" + strings.ReplaceAll(sessionName(controller), "'", "''") + "';"
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		_, err := execWhileConnecting(ctx, conn, &config.Config, setName+sessionSettings)
		return err
	}
	return config, nil
}

// sessionName is how a controller's sessions are known in pg_stat_activity.
func sessionName(controller string) string {
	return strings.TrimSpace("croft " + controller)
}

// EndTransactionsOf rolls back the open transactions of a controller that is not going to finish
// them, since one may hold the write lock. Only PostgreSQL can do this.
func (db *DB) EndTransactionsOf(ctx context.Context, controller string) error {
	return db.Unlocked(ctx).Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND application_name = $1
		AND xact_start IS NOT NULL AND pid <> pg_backend_pid()`,
		sessionName(controller))
}

// postgresArgument returns the value that SQLite would be sent. In a text it replaces the bytes
// that PostgreSQL refuses, which are NUL and invalid UTF-8.
func postgresArgument(value any) any {
	converted, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err != nil {
		return value // The driver will say what is wrong with it.
	}
	text, isText := converted.(string)
	if !isText {
		return converted
	}
	const replacement = "\uFFFD"
	withoutNUL := strings.ReplaceAll(text, "\x00", replacement)
	return strings.ToValidUTF8(withoutNUL, replacement)
}
