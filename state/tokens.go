package state

import (
	"context"
	"crypto/rand"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/watcher"
)

const (
	tokenFields = `name, role, tags, created`
	insertToken = `INSERT INTO tokens (` + tokenFields + `, hash) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO `
)

func tokenColumns(t *access.Token) []any {
	return []any{&t.Name, &t.Role, asJSON{&t.Tags}, millis{&t.Created}}
}

// SetToken gives one of the controller's own tokens its secret.
func (st *State) SetToken(ctx context.Context, name string, role access.Role, secret string) error {
	return st.write(ctx, func(t *tx) error {
		token := access.Token{Name: name, Role: role, Created: t.now}
		return t.exec(insertToken+`UPDATE SET hash = $5`, append(tokenColumns(&token), hashSecret(secret))...)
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
		return rows(t, tokenColumns, `SELECT `+tokenFields+` FROM tokens ORDER BY name`)
	})
}

// RevokeToken ends a token. The jobs that its executors hold can still be delivered.
func (st *State) RevokeToken(ctx context.Context, name string) error {
	if access.Reserved(name) {
		return refuse(ErrConflict, "token %q is the controller's own, and cannot be revoked", name)
	}
	return st.write(ctx, func(t *tx) error {
		t.notify(topic{kind: tokensTopic})
		if removed, err := t.changed(`DELETE FROM tokens WHERE name = $1`, name); removed || err != nil {
			return err
		}
		return t.unknown("token", name, `SELECT name FROM tokens ORDER BY name`)
	})
}

// CheckToken returns the token that has the secret, or an Unauthorized error.
func (st *State) CheckToken(ctx context.Context, secret string) (access.Token, error) {
	return reads(ctx, st, func(t *tx) (access.Token, error) {
		token, err := first(t, tokenColumns, `SELECT `+tokenFields+` FROM tokens WHERE hash = $1`, hashSecret(secret))
		if err != nil {
			return access.Token{}, err
		}
		if token == nil {
			return access.Token{}, refuse(errors.Unauthorized, "the controller does not know this token")
		}
		return *token, nil
	})
}

// WatchTokens watches for tokens being revoked.
func (st *State) WatchTokens() watcher.Notify {
	return st.watch(topic{kind: tokensTopic})
}
