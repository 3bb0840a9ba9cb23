package state

import (
	"fmt"

	"github.com/juju/errors"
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
	return errors.WithType(errors.Annotate(err, errDatabase.Error()), errDatabase)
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
