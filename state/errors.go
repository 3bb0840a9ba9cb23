package state

import (
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	// ErrConflict is the kind of error for a request that the present state does not allow.
	ErrConflict = errors.ConstError("conflict")

	// ErrWrongKey says that the database was made with another key.
	ErrWrongKey = errors.ConstError("it belongs to a controller with other keys")

	// ErrUnavailable is the kind of error for a database that cannot be reached just now.
	ErrUnavailable = store.ErrUnavailable

	// ErrDiskFull says that SQLite's file could not grow.
	ErrDiskFull = store.ErrDiskFull
)

// refuse returns an error for a user, of a kind from which the API chooses its status code.
func refuse(kind errors.ConstError, format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), kind)
}

// invalid marks an error as one in the user's input.
func invalid(err error) error {
	return errors.WithType(err, errors.NotValid)
}

func isNotFound(err error) bool {
	return errors.Is(err, errors.NotFound)
}

// isDatabaseError tells a failure of the database, which must end the transaction, from a refusal
// that the caller may be able to work with.
func isDatabaseError(err error) bool {
	return errors.Is(err, store.ErrDatabase)
}

// notFound returns the error for a name that does not exist. It suggests the nearest of the names
// that a query lists.
func (t *tx) notFound(what, name, listNames string, args ...any) error {
	known, err := store.Values[string](t, listNames, args...)
	if err != nil {
		return err
	}
	return refuse(errors.NotFound, "there is no %s %q; %s", what, name, text.Suggest(name, known))
}

// notFoundInController is notFound for models, clouds and credentials. A token that is limited to
// some models is not told which others of those the controller has.
func (t *tx) notFoundInController(what, name, listNames string) error {
	if t.actor.limitedToModels() {
		return refuse(errors.NotFound, "there is no %s %q", what, name)
	}
	return t.notFound(what, name, listNames)
}
