package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state/internal/store"
)

// A session is a login of the dashboard. It begins as an invitation, whose code is in the link
// that "croft dashboard" prints. Opening the link trades the code, once, for the session's secret.

const (
	invitationLifetime = 5 * time.Minute
	sessionLifetime    = 12 * time.Hour

	// maxSessions is how many sessions and invitations one token has at once.
	maxSessions = 100
)

// A sessionStage is the value of the column "opened".
type sessionStage bool

const (
	invitation  sessionStage = false
	openSession sessionStage = true
)

// Invite returns a code that opens one session in a token's name.
func (st *State) Invite(ctx context.Context, token access.Token) (string, error) {
	return withResult(ctx, st.write, func(t *tx) (string, error) {
		if token.IsLogin() {
			return t.inviteToDashboard(token)
		}
		if err := t.Exec(`DELETE FROM sessions WHERE expires < $1`, t.timestamp()); err != nil {
			return "", err
		}

		// A token that has all its sessions loses the one that would expire first.
		err := t.Exec(`DELETE FROM sessions WHERE hash IN (
				SELECT hash FROM sessions WHERE token = $1 ORDER BY expires DESC LIMIT 1 OFFSET $2)`,
			token.Name, maxSessions-1)
		if err != nil {
			return "", err
		}

		code := rand.Text()
		expires := store.NewTimestamp(t.Now().Add(invitationLifetime))
		err = t.Exec(`INSERT INTO sessions (hash, token, controller, opened, expires) VALUES ($1, $2, $3, FALSE, $4)`,
			hashSecret(code), token.Name, token.Controller, expires)
		return code, err
	})
}

// OpenSession trades the code of an invitation, once, for the secret of a session.
func (st *State) OpenSession(ctx context.Context, code string) (string, error) {
	// The code may be that of a person who has signed in.
	if secret, _, err := st.OpenLogin(ctx, code, ""); !errors.Is(err, errors.Unauthorized) {
		return secret, err
	}

	// A stranger is refused by a read, and so cannot queue for the write lock.
	err := st.read(ctx, func(t *tx) error { return t.checkInvitation(code) })
	if err != nil {
		return "", err
	}

	return withResult(ctx, st.write, func(t *tx) (string, error) {
		if err := t.checkInvitation(code); err != nil {
			return "", err
		}
		secret := rand.Text()
		expires := store.NewTimestamp(t.Now().Add(sessionLifetime))
		err := t.Exec(`UPDATE sessions SET hash = $2, opened = TRUE, expires = $3 WHERE hash = $1`,
			hashSecret(code), hashSecret(secret), expires)
		return secret, err
	})
}

func (t *tx) checkInvitation(code string) error {
	token, err := t.tokenOfSession(code, invitation)
	if err != nil {
		return err
	}
	if token == nil {
		return refuse(errors.Unauthorized, "this link has been used, or has expired; get another with: croft dashboard")
	}
	return nil
}

// CloseSession ends a session, or a person's login.
func (st *State) CloseSession(ctx context.Context, secret string) error {
	return st.write(ctx, func(t *tx) error {
		if err := t.endLogin(hashSecret(secret)); err != nil {
			return err
		}
		return t.Exec(`DELETE FROM sessions WHERE hash = $1`, hashSecret(secret))
	})
}

// tokenOfSession returns the token behind a session or an invitation that has not expired, or nil.
// The token is cut down to what a session may do: it is never an admin's, and it ends with the
// session.
func (t *tx) tokenOfSession(secret string, stage sessionStage) (*access.Token, error) {
	var sessionEnds time.Time
	targets := func(token *access.Token) []any {
		return append(tokenColumns.Targets(token), store.Time(&sessionEnds))
	}
	token, err := store.FirstRow(t, targets,
		`SELECT `+tokenColumns.Names()+`, session_ends FROM tokens JOIN (
			SELECT controller, token AS name, expires AS session_ends FROM sessions
			WHERE hash = $1 AND opened = $2 AND expires > $3
		) AS found USING (controller, name)`,
		hashSecret(secret), stage, t.timestamp())
	if err != nil || token == nil {
		return nil, err
	}

	*token = token.ForSession()
	if token.Expires.IsZero() || sessionEnds.Before(token.Expires) {
		token.Expires = sessionEnds
	}
	return token, nil
}
