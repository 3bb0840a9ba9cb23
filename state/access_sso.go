package state

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state/internal/store"
)

// SSO returns the settings of single sign-on, or nil if that is off.
func (st *State) SSO(ctx context.Context) (*access.SSO, error) {
	return withResult(ctx, st.read, (*tx).sso)
}

func (t *tx) sso() (*access.SSO, error) {
	target := func(settings **access.SSO) []any { return []any{store.JSON(settings)} }
	settings, err := store.FirstRow(t, target, `SELECT sso FROM controller`)
	if err != nil {
		return nil, err
	}
	return *settings, nil
}

// ClientSecret returns the secret with which the controller proves itself to the provider of some settings.
func (st *State) ClientSecret(ctx context.Context, settings access.SSO) (string, error) {
	return withResult(ctx, st.read, func(t *tx) (string, error) { return t.clientSecret(settings) })
}

func (t *tx) clientSecret(settings access.SSO) (string, error) {
	secrets, err := t.secretsOfCredential(settings.Credential)
	if err != nil {
		return "", err
	}
	secret, err := settings.ClientSecret(secrets)
	return secret, invalid(err)
}

// SetSSO replaces the settings of single sign-on, or turns that off if they are nil. It ends each login that
// the new settings would not have given, and returns how many those are.
func (st *State) SetSSO(ctx context.Context, next *access.SSO) (int, error) {
	return withResult(ctx, st.write, func(t *tx) (int, error) {
		if next != nil {
			if err := next.Validate(); err != nil {
				return 0, invalid(err)
			}
			if _, err := t.clientSecret(*next); err != nil {
				return 0, err
			}
		}
		ended, err := t.endLoginsNotGivenBy(next)
		if err != nil {
			return 0, err
		}
		return ended, t.Exec(`UPDATE controller SET sso = $1`, store.JSON(&next))
	})
}

func (t *tx) endLoginsNotGivenBy(next *access.SSO) (int, error) {
	present, err := t.sso()
	if err != nil {
		return 0, err
	}
	logins, err := loginColumns.All(t, `FROM logins WHERE expires > $1`, t.timestamp())
	if err != nil {
		return 0, err
	}

	keepsProvider := present != nil && next != nil && next.Issuer == present.Issuer && next.ClientID == present.ClientID
	ended := 0
	for _, login := range logins {
		if keepsProvider && next.StillGives(login.grants) {
			continue
		}
		if err := t.endLogin(login.hash); err != nil {
			return 0, err
		}
		ended++
	}
	return ended, nil
}

func (t *tx) checkSSODoesNotUseCredential(name string) error {
	settings, err := t.sso()
	if err != nil || settings == nil || settings.Credential != name {
		return err
	}
	return refuse(ErrConflict, "credential %q is in use by single sign-on; first run: croft sso remove", name)
}

// nameOf returns the name that a person has had since first signing in, or gives the person one.
func (t *tx) nameOf(person access.Person) (string, error) {
	name, err := store.Value[string](t, `SELECT name FROM people WHERE issuer = $1 AND subject = $2`, person.Issuer, person.Subject)
	if err != nil || name != "" {
		return name, err
	}

	taken, err := store.Values[string](t, `SELECT LOWER(name) FROM people`)
	if err != nil {
		return "", err
	}
	name = person.Name(func(name string) bool { return slices.Contains(taken, strings.ToLower(name)) })

	// With the token's name, a stranger would get its machines. With another name, its owner would be two approvers.
	token, err := store.Value[string](t, `SELECT name FROM tokens WHERE LOWER(name) = LOWER($1) LIMIT 1`, name)
	if err != nil {
		return "", err
	}
	if token != "" {
		return "", refuse(errors.Forbidden, "a token has the name %s; if that is yours, you can sign in once an admin has run: "+
			"croft token revoke %[1]s", token)
	}
	return name, t.Exec(`INSERT INTO people (name, issuer, subject) VALUES ($1, $2, $3)`, name, person.Issuer, person.Subject)
}
