package state

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	// invitationLife is how long a dashboard's link can be opened.
	invitationLife = 5 * time.Minute

	sessionLife = 12 * time.Hour

	// maxSessions is how many a token has at once, with its invitations.
	maxSessions = 100
)

// Invite returns a code that opens one session in a token's name.
func (st *State) Invite(ctx context.Context, token access.Token) (string, error) {
	code := rand.Text()
	return code, st.write(ctx, func(t *tx) error {
		if err := t.exec(`DELETE FROM sessions WHERE expires < $1`, store.Time(&t.now)); err != nil {
			return err
		}
		err := t.exec(`DELETE FROM sessions WHERE hash IN (SELECT hash FROM sessions WHERE token = $1 ORDER BY expires DESC LIMIT 1 OFFSET $2)`,
			token.Name, maxSessions-1)
		if err != nil {
			return err
		}
		return t.exec(`INSERT INTO sessions (hash, token, controller, opened, expires) VALUES ($1, $2, $3, FALSE, $4)`,
			hashSecret(code), token.Name, token.Controller, t.now.Add(invitationLife).UnixMilli())
	})
}

// OpenSession trades a code, once, for the secret of a session.
func (st *State) OpenSession(ctx context.Context, code string) (string, error) {
	check := func(t *tx) error {
		token, err := t.sessionToken(code, false)
		if token == nil {
			return cmp.Or(err, refuse(errors.Unauthorized, "this link has been used, or has expired; get another with: croft dashboard"))
		}
		return nil
	}
	// Strangers are refused before they can queue for a write.
	if err := st.read(ctx, check); err != nil {
		return "", err
	}
	secret := rand.Text()
	return secret, st.write(ctx, func(t *tx) error {
		if err := check(t); err != nil {
			return err
		}
		return t.exec(`UPDATE sessions SET hash = $2, opened = TRUE, expires = $3 WHERE hash = $1`,
			hashSecret(code), hashSecret(secret), t.now.Add(sessionLife).UnixMilli())
	})
}

// CloseSession ends a session.
func (st *State) CloseSession(ctx context.Context, secret string) error {
	return st.write(ctx, func(t *tx) error {
		t.notify(topic{kind: tokensTopic})
		return t.exec(`DELETE FROM sessions WHERE hash = $1`, hashSecret(secret))
	})
}

// sessionToken returns the token behind a session, as far as the session may use it, or nil.
func (t *tx) sessionToken(secret string, opened bool) (*access.Token, error) {
	var ends time.Time
	token, err := first(t, func(token *access.Token) []any { return append(tokenColumns(token), store.Time(&ends)) },
		`SELECT name, controller, role, tags, models, created, tokens.expires, sessions.expires FROM sessions JOIN tokens USING (controller)
		WHERE name = token AND sessions.hash = $1 AND opened = $2 AND sessions.expires > $3`, hashSecret(secret), opened, store.Time(&t.now))
	if token == nil {
		return nil, err
	}
	if token.Session = true; token.Role == access.Admin {
		token.Role = access.Operator
	}
	if token.Expires.IsZero() || ends.Before(token.Expires) {
		token.Expires = ends
	}
	return token, nil
}
