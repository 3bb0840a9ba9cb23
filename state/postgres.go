package state

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/peer"
)

// writeLock is the advisory lock that every write holds. It spells "croft".
const writeLock = "427104036468"

// ErrUnavailable is the kind of error for a database that cannot be reached just now.
const ErrUnavailable = errors.ConstError("the database is unavailable")

// PostgresURL is the address of a PostgreSQL database. It may have a password, and prints without.
type PostgresURL string

// Validate refuses what is no such address.
func (u PostgresURL) Validate() error {
	_, err := u.parse("")
	return err
}

func (u PostgresURL) String() string {
	config, err := u.parse("")
	if err != nil {
		return "PostgreSQL"
	}
	return fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, cmp.Or(config.Database, config.User))
}

func (u PostgresURL) parse(controller peer.Name) (*pgx.ConnConfig, error) {
	const form = "postgres://USER:PASSWORD@HOST:PORT/DATABASE"
	if !strings.HasPrefix(string(u), "postgres://") && !strings.HasPrefix(string(u), "postgresql://") {
		return nil, errors.Errorf("the database must be given as %s; without one, SQLite is used", form)
	}
	config, err := pgx.ParseConfig(string(u))
	if err != nil {
		// The parser's own words could quote the password.
		return nil, errors.Errorf("cannot read the database's URL, or a file that it names; its form is %s, with any odd character written as %%XX", form)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 3*time.Second)
	// A write must see what was committed while it waited for its turn.
	config.RuntimeParams["default_transaction_isolation"] = "read committed"
	config.RuntimeParams["application_name"] = sessionName(controller)
	// A plan that was made for an empty table is kept while the table grows.
	config.RuntimeParams["enable_seqscan"], config.RuntimeParams["jit"] = "off", "off"
	// This frees the write lock of a frozen controller whose sessions no other may end.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "30s"
	return config, nil
}

func sessionName(controller peer.Name) string {
	return strings.TrimSpace("croft " + string(controller))
}

func openPostgres(config *pgx.ConnConfig) *sql.DB {
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', FALSE) WHERE current_setting('synchronous_commit') = 'off'`)
		return errors.Trace(err)
	}))
}

// endTransactions rolls back those of a controller that is not going to finish them.
func (st *State) endTransactions(ctx context.Context, controller peer.Name) error {
	_, err := st.db.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND application_name = $1 AND xact_start IS NOT NULL AND pid <> pg_backend_pid()`,
		sessionName(controller))
	return st.failure(err)
}

// postgresArgument sends what SQLite would be sent, but for the bytes that no text may have here.
func postgresArgument(value any) any {
	plain, err := driver.DefaultParameterConverter.ConvertValue(value)
	if err != nil {
		return value // the driver says what is wrong with it
	}
	if s, ok := plain.(string); ok {
		return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
	}
	return plain
}

// loginRefusal cuts a failure to connect down to the server's own words, if it said any. The
// driver would list each try first, such as one with TLS that the URL does not insist on.
func loginRefusal(err error) error {
	var refusal *pgconn.PgError // AsType would not look among the tries
	if errors.HasType[*pgconn.ConnectError](err) && errors.As(err, &refusal) {
		return errors.Errorf("PostgreSQL refuses: %s", refusal.Message)
	}
	return errors.Trace(err)
}

// passing reports whether an error of PostgreSQL's is about the connection, and not the statement.
func passing(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if ok {
		const connection, shutdown, readOnly, idle, tooMany = "08", "57P", "25006", "25P03", "53300"
		return slices.ContainsFunc([]string{connection, shutdown, readOnly, idle, tooMany}, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
	}
	broken := []error{io.EOF, io.ErrUnexpectedEOF, context.Canceled, context.DeadlineExceeded, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed}
	return errors.HasType[net.Error](err) || errors.HasType[*pgconn.ConnectError](err) || pgconn.SafeToRetry(err) ||
		slices.ContainsFunc(broken, func(kind error) bool { return errors.Is(err, kind) })
}
