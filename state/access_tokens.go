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

var tokenColumns = store.NewMapping(func(token *access.Token) []store.Binding {
	return []store.Binding{
		store.Bind("name", &token.Name),
		store.Bind("controller", &token.Controller),
		store.Bind("role", &token.Role),
		store.Bind("tags", store.JSON(&token.Tags)),
		store.Bind("models", store.JSON(&token.Models)),
		store.Bind("created", store.Time(&token.Created)),
		store.Bind("expires", store.Time(&token.Expires)),
	}
})

// insertToken takes the hash of the token's secret as $1.
var insertToken = `INSERT INTO tokens (hash, ` + tokenColumns.Names() + `) VALUES ($1, ` + tokenColumns.Parameters(2) + `)`

// SetToken gives one of this controller's own tokens its secret. An empty secret ends the token.
func (st *State) SetToken(ctx context.Context, name string, role access.Role, secret string) error {
	return st.write(ctx, func(t *tx) error {
		if secret == "" {
			return t.Exec(`DELETE FROM tokens WHERE name = $1 AND controller = $2`, name, st.Name())
		}
		token := access.Token{Name: name, Controller: st.Name(), Role: role, Created: t.Now()}
		return t.Exec(insertToken+` ON CONFLICT (name, controller) DO UPDATE SET hash = $1`,
			tokenColumns.Arguments(&token, hashSecret(secret))...)
	})
}

// CreateToken stores a new token, and returns its secret. Only a hash of the secret is stored.
func (st *State) CreateToken(ctx context.Context, token access.Token) (string, error) {
	if err := token.Validate(); err != nil {
		return "", invalid(err)
	}
	return withResult(ctx, st.write, func(t *tx) (string, error) {
		return t.createToken(token)
	})
}

func (t *tx) createToken(token access.Token) (string, error) {
	person, err := t.personNamedLike(token.Name)
	if err != nil {
		return "", err
	}
	if person != "" && person != token.Name {
		return "", refuse(errors.AlreadyExists, "a person signs in as %s; write the name like that, or choose another", person)
	}

	secret := rand.Text()
	token.Created = t.Now()
	added, err := t.ExecTouched(insertToken+` ON CONFLICT (name, controller) DO NOTHING`,
		tokenColumns.Arguments(&token, hashSecret(secret))...)
	if err != nil {
		return "", err
	}
	if !added {
		return "", refuse(errors.AlreadyExists,
			"token %q exists; to replace it, first run: croft token revoke %[1]s", token.Name)
	}
	return secret, nil
}

// personNamedLike returns the name of the person who has some name, in whichever case, or else "".
func (t *tx) personNamedLike(name string) (string, error) {
	return store.Value[string](t, `SELECT name FROM people WHERE LOWER(name) = LOWER($1)`, name)
}

// Tokens lists the tokens in the order of their names, and then the logins of people.
func (st *State) Tokens(ctx context.Context) ([]access.Token, error) {
	return withResult(ctx, st.read, func(t *tx) ([]access.Token, error) {
		tokens, err := tokenColumns.All(t, `FROM tokens ORDER BY name, controller`)
		if err != nil {
			return nil, err
		}
		logins, err := t.openLogins()
		return append(tokens, logins...), err
	})
}

// RevokeToken ends a token, and every login of the person who has that name. The jobs that its
// executors hold can still be delivered, since each has a pass of its own. The machines that it has
// claimed stay, for the next token of that name.
func (st *State) RevokeToken(ctx context.Context, name string) error {
	if access.Reserved(name) {
		return refuse(ErrConflict, "token %q is the controller's own, and cannot be revoked; "+
			"to replace an admin.login, delete it and restart its controller", name)
	}
	return st.write(ctx, func(t *tx) error {
		removed, err := t.ExecTouched(`DELETE FROM tokens WHERE name = $1`, name)
		if err != nil {
			return err
		}
		signedOut, err := t.ExecTouched(`DELETE FROM logins WHERE person = $1`, name)
		if err != nil {
			return err
		}
		if !removed && !signedOut {
			return t.notFound("token", name, `SELECT name FROM tokens UNION SELECT person FROM logins ORDER BY 1`)
		}
		t.Notify(controllerTopic(tokensTopic))
		return t.withdrawClaimsOf(name)
	})
}

// CheckToken returns the token that a secret stands for. The secret is the token's own, or that
// of one of its dashboard sessions. Any other gives an Unauthorized error.
func (st *State) CheckToken(ctx context.Context, secret string) (access.Token, error) {
	return withResult(ctx, st.read, func(t *tx) (access.Token, error) {
		token, err := t.tokenWithSecret(secret)
		if err != nil {
			return access.Token{}, err
		}
		if token == nil {
			return access.Token{}, refuse(errors.Unauthorized,
				"the controller does not know this token, which may have been revoked")
		}
		hasExpired := !token.Expires.IsZero() && !t.Now().Before(token.Expires)
		if hasExpired && token.IsLogin() {
			return access.Token{}, refuse(errors.Unauthorized, "the login of %s expired at %s; sign in again with: croft login ADDRESS",
				token.Name, token.Expires.UTC().Format(time.RFC3339))
		}
		if hasExpired {
			return access.Token{}, refuse(errors.Unauthorized, "token %q expired at %s; an admin can make another",
				token.Name, token.Expires.UTC().Format(time.RFC3339))
		}
		return *token, nil
	})
}

// tokenWithSecret returns nil if no token, no open session and no login has the secret.
func (t *tx) tokenWithSecret(secret string) (*access.Token, error) {
	token, err := tokenColumns.First(t, `FROM tokens WHERE hash = $1`, hashSecret(secret))
	if err != nil {
		return nil, err
	}
	if token != nil {
		return token, nil
	}
	token, err = t.tokenOfSession(secret, openSession)
	if err != nil || token != nil {
		return token, err
	}
	return t.tokenOfLogin(secret)
}

// WatchTokens watches for tokens and sessions being ended.
func (st *State) WatchTokens() watcher.Notify {
	return st.db.Watch(controllerTopic(tokensTopic))
}
