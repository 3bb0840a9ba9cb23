package tfe

import (
	"net/http"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/state"
)

// On these routes the engines take the status 409 for "locked", or for "not locked", and do not show its
// message. So every other refusal gets a status whose message is shown.

// withoutStatusConflict gives a conflict the status 422 in the place of 409.
func withoutStatusConflict(err error) error {
	if errors.Is(err, state.ErrConflict) {
		return apierror.Invalid(err)
	}
	return err
}

func (*adapter) lock(w http.ResponseWriter, r *http.Request, ws workspace) error {
	err := ws.Backend().Lock(r.Context(), auth.TokenSecret(r.Context()))
	if errors.Is(err, state.ErrLocked) {
		return err // Only after this status does -lock-timeout try again.
	}
	if err != nil {
		return withoutStatusConflict(err)
	}
	return showAfterChange(w, r, http.StatusOK, ws.Backend())
}

func (*adapter) unlock(w http.ResponseWriter, r *http.Request, ws workspace) error {
	err := ws.Backend().ReleaseLock(r.Context(), auth.TokenSecret(r.Context()))
	if errors.Is(err, state.ErrLocked) {
		// The API's own client looks for these words.
		return errors.Annotate(err, "the workspace is locked by User")
	}
	if err != nil {
		return withoutStatusConflict(err)
	}
	return showAfterChange(w, r, http.StatusOK, ws.Backend())
}

// forceUnlock succeeds on a stack that is not locked, so that an engine may repeat it.
func (a *adapter) forceUnlock(w http.ResponseWriter, r *http.Request, ws workspace) error {
	if _, err := ws.Backend().Unlock(r.Context(), a.Executors.Holds); err != nil {
		return withoutStatusConflict(err)
	}
	return showAfterChange(w, r, http.StatusOK, ws.Backend())
}
