package state

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/juju/errors"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const errDatabase = errors.ConstError("cannot use the database")

// failure marks an error, if there is one, as the database's.
func (st *State) failure(err error) error {
	if err == nil {
		return nil
	}
	if st.Shared() && passing(err) {
		// Its cause may be a context's end, which is not to be taken for the caller's.
		err = errors.WithType(errors.New(err.Error()), ErrUnavailable)
	}
	if refusesData(err) {
		// Whoever sent the data is told that it is no use sending it again.
		err = errors.WithType(err, errors.NotValid)
	}
	return errors.WithType(errors.Annotate(err, errDatabase.Error()), errDatabase)
}

// refusesData reports whether a database has refused a value for its size or its content, as it always will.
func refusesData(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const dataException, programLimitExceeded = "22", "54"
		return strings.HasPrefix(refusal.Code, dataException) || strings.HasPrefix(refusal.Code, programLimitExceeded)
	}
	refusal, ok := errors.AsType[*sqlite.Error](err)
	return ok && refusal.Code() == sqlite3.SQLITE_TOOBIG
}

// ErrConflict is the kind of error for what the present state does not allow.
const ErrConflict = errors.ConstError("conflict")

// refuse returns an error for a user, of a kind that the API can tell.
func refuse(kind errors.ConstError, format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), kind)
}

// invalid marks an error, if there is one, as the user's.
func invalid(err error) error {
	return errors.WithType(err, errors.NotValid)
}
