package state

import (
	"context"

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
