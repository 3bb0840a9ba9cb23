package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/juju/errors"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// ErrDatabase is the kind of every error that comes from the database, and not from a rule.
	ErrDatabase = errors.ConstError("cannot use the database")

	// ErrUnavailable is the kind of error for a database that cannot be reached just now.
	ErrUnavailable = errors.ConstError("the database is unavailable")
)

// These are PostgreSQL's error codes, or the classes that they begin with.
const (
	codeConnectionException   = "08"
	codeDataException         = "22"
	codeReadOnlyTransaction   = "25006"
	codeIdleInTransaction     = "25P03"
	codeTooManyConnections    = "53300"
	codeProgramLimitExceeded  = "54"
	codeOperatorsIntervention = "57P"
)

// brokenConnectionErrors are what the drivers return when a connection has ended under them.
var brokenConnectionErrors = []error{
	io.EOF,
	io.ErrUnexpectedEOF,
	context.Canceled,
	context.DeadlineExceeded,
	driver.ErrBadConn,
	sql.ErrConnDone,
	sql.ErrTxDone,
	pgconn.ErrConnClosed,
}

// failure marks an error as the database's. It returns nil for nil.
func (db *DB) failure(err error) error {
	if err == nil {
		return nil
	}
	if db.Shared() && isOutage(err) {
		// Only the text is kept. The cause may be the end of one of the store's own contexts,
		// which a caller must not take for the end of its own.
		err = errors.WithType(errors.New(err.Error()), ErrUnavailable)
	}
	if isRefusedData(err) {
		// Whoever sent the data is told that it is no use sending it again.
		err = errors.WithType(err, errors.NotValid)
	}
	return errors.WithType(errors.Annotate(err, ErrDatabase.Error()), ErrDatabase)
}

// isOutage reports whether an error of PostgreSQL's is about the connection, and not about the
// statement.
func isOutage(err error) bool {
	if errors.HasType[*pgconn.PgError](err) {
		return hasPostgresCode(err,
			codeConnectionException, codeOperatorsIntervention, codeReadOnlyTransaction,
			codeIdleInTransaction, codeTooManyConnections)
	}
	if errors.HasType[net.Error](err) || errors.HasType[*pgconn.ConnectError](err) || pgconn.SafeToRetry(err) {
		return true
	}
	return slices.ContainsFunc(brokenConnectionErrors, func(broken error) bool {
		return errors.Is(err, broken)
	})
}

// isRefusedData reports whether a database has refused a value for its size or its content, as
// it always will.
func isRefusedData(err error) bool {
	return hasPostgresCode(err, codeDataException, codeProgramLimitExceeded) ||
		hasSQLiteCode(err, sqlite3.SQLITE_TOOBIG)
}

// hasPostgresCode reports whether an error is PostgreSQL's, with a code that begins with one of
// the prefixes.
func hasPostgresCode(err error, prefixes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(refusal.Code, prefix)
	})
}

// shortenLoginError cuts a failure to connect down to the server's own words, if it said any.
// The driver would first list each of its tries, such as one with TLS that the URL does not
// insist on.
func shortenLoginError(err error) error {
	// The tries are joined errors, among which errors.As looks and errors.AsType does not.
	var refusal *pgconn.PgError
	if errors.HasType[*pgconn.ConnectError](err) && errors.As(err, &refusal) {
		return errors.Errorf("PostgreSQL refuses: %s", refusal.Message)
	}
	return errors.Trace(err)
}
