package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	tokenFields = `name, controller, role, tags, models, created, expires`
	insertToken = `INSERT INTO tokens (` + tokenFields + `, hash) VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (name, controller) DO `
)

func tokenColumns(t *access.Token) []any {
	return []any{&t.Name, &t.Controller, &t.Role, store.JSON(&t.Tags), store.JSON(&t.Models), store.Time(&t.Created), store.Time(&t.Expires)}
}

// SetToken gives one of this controller's own tokens its secret. With none, the token ends.
func (st *State) SetToken(ctx context.Context, name string, role access.Role, secret string) error {
	return st.write(ctx, func(t *tx) error {
		if secret == "" {
			return t.exec(`DELETE FROM tokens WHERE name = $1 AND controller = $2`, name, st.Name())
		}
		token := access.Token{Name: name, Controller: st.Name(), Role: role, Created: t.now}
		return t.exec(insertToken+`UPDATE SET hash = $8`, append(tokenColumns(&token), hashSecret(secret))...)
	})
}

// CreateToken returns the secret of a new token, which is not stored.
func (st *State) CreateToken(ctx context.Context, token access.Token) (string, error) {
	if err := token.Validate(); err != nil {
		return "", invalid(err)
	}
	return writes(ctx, st, func(t *tx) (string, error) {
		secret := rand.Text()
		token.Created = t.now
		added, err := t.changed(insertToken+`NOTHING`, append(tokenColumns(&token), hashSecret(secret))...)
		if err == nil && !added {
			err = refuse(errors.AlreadyExists, "token %q exists; to replace it, first run: croft token revoke %[1]s", token.Name)
		}
		return secret, err
	})
}

// Tokens lists the tokens, in the order of their names.
func (st *State) Tokens(ctx context.Context) ([]access.Token, error) {
	return reads(ctx, st, func(t *tx) ([]access.Token, error) {
		return rows(t, tokenColumns, `SELECT `+tokenFields+` FROM tokens ORDER BY name, controller`)
	})
}

// RevokeToken ends a token. The jobs that its executors hold can still be delivered.
func (st *State) RevokeToken(ctx context.Context, name string) error {
	if access.Reserved(name) {
		return refuse(ErrConflict, "token %q is the controller's own, and cannot be revoked; to replace an admin.login, delete it and restart its controller", name)
	}
	return st.write(ctx, func(t *tx) error {
		t.notify(topic{kind: tokensTopic})
		if removed, err := t.changed(`DELETE FROM tokens WHERE name = $1`, name); removed || err != nil {
			return err
		}
		return t.unknown("token", name, `SELECT DISTINCT name FROM tokens ORDER BY name`)
	})
}

// CheckToken returns the token that has the secret, or whose session has, or an
// Unauthorized error.
func (st *State) CheckToken(ctx context.Context, secret string) (access.Token, error) {
	return reads(ctx, st, func(t *tx) (access.Token, error) {
		token, err := first(t, tokenColumns, `SELECT `+tokenFields+` FROM tokens WHERE hash = $1`, hashSecret(secret))
		if err == nil && token == nil {
			token, err = t.sessionToken(secret, true)
		}
		switch {
		case err != nil:
			return access.Token{}, err
		case token == nil:
			return access.Token{}, refuse(errors.Unauthorized, "the controller does not know this token, which may have been revoked")
		case !token.Expires.IsZero() && !t.now.Before(token.Expires):
			return access.Token{}, refuse(errors.Unauthorized, "token %q expired at %s; an admin can make another", token.Name, token.Expires.UTC().Format(time.RFC3339))
		}
		return *token, nil
	})
}

// WatchTokens watches for tokens and sessions being ended.
func (st *State) WatchTokens() watcher.Notify {
	return st.watch(topic{kind: tokensTopic})
}
