package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/state/internal/store"
)

// A login is what a person gets by signing in. It acts as a token that has the person's name. It begins as a
// code, which travels through the browser, and is traded once for the login's secret.

// A Challenge ties a code to the program that has asked for it, as PKCE does. It is empty for a dashboard.
type Challenge string

type loginRow struct {
	hash      []byte
	person    string
	grants    []access.Grant
	challenge Challenge
	created   time.Time
	expires   time.Time
}

var loginColumns = store.NewMapping(func(row *loginRow) []store.Binding {
	return []store.Binding{
		store.Bind("hash", &row.hash),
		store.Bind("person", &row.person),
		store.Bind("grants", store.JSON(&row.grants)),
		store.Bind("challenge", &row.challenge),
		store.Bind("created", store.Time(&row.created)),
		store.Bind("expires", store.Time(&row.expires)),
	}
})

func (row loginRow) token() access.Token {
	token := access.Token{Name: row.person, Created: row.created, Expires: row.expires}.WithGrants(row.grants)
	if row.challenge == "" {
		return token.ForSession()
	}
	return token
}

// insertLogin stores a login that has not been opened, and returns its code.
func (t *tx) insertLogin(login loginRow) (string, error) {
	// A person who has all their logins loses the one that would expire first.
	err := t.Exec(`DELETE FROM logins WHERE expires <= $1 OR (NOT opened AND code_expires <= $1) OR hash IN (
		SELECT hash FROM logins WHERE person = $2 ORDER BY expires DESC LIMIT 1 OFFSET $3)`,
		t.timestamp(), login.person, maxSessions-1)
	if err != nil {
		return "", err
	}

	code := rand.Text()
	login.hash = hashSecret(code)
	login.created = t.Now()
	codeExpires := store.NewTimestamp(t.Now().Add(invitationLifetime))
	err = t.Exec(`INSERT INTO logins (opened, code_expires, `+loginColumns.Names()+`) VALUES (FALSE, $1, `+loginColumns.Parameters(2)+`)`,
		loginColumns.Arguments(&login, codeExpires)...)
	return code, err
}

// inviteToDashboard returns the code of a dashboard's login, which has the grants of a person's token and ends no later.
func (t *tx) inviteToDashboard(token access.Token) (string, error) {
	expires := instant.Earliest(token.Expires, t.Now().Add(sessionLifetime))
	return t.insertLogin(loginRow{person: token.Name, grants: token.Grants, expires: expires})
}

// OpenLogin trades a code, once, for the secret of its login. It also returns when that expires.
func (st *State) OpenLogin(ctx context.Context, code string, challenge Challenge) (secret string, expires time.Time, _ error) {
	findUnopened := func(t *tx) (*loginRow, error) {
		login, err := loginColumns.First(t, `FROM logins WHERE hash = $1 AND challenge = $2 AND NOT opened AND code_expires > $3`,
			hashSecret(code), challenge, t.timestamp())
		if err == nil && login == nil {
			return nil, refuse(errors.Unauthorized, "this code has been used, has expired, or is another program's; sign in again")
		}
		return login, err
	}

	// A stranger is refused by a read, and so cannot queue for the write lock.
	if _, err := withResult(ctx, st.read, findUnopened); err != nil {
		return "", time.Time{}, err
	}
	secret = rand.Text()
	expires, err := withResult(ctx, st.write, func(t *tx) (time.Time, error) {
		login, err := findUnopened(t)
		if err != nil {
			return time.Time{}, err
		}
		return login.expires, t.Exec(`UPDATE logins SET hash = $2, opened = TRUE WHERE hash = $1`, login.hash, hashSecret(secret))
	})
	return secret, expires, err
}

// tokenOfLogin returns nil if no open login has the secret. The login may have expired.
func (t *tx) tokenOfLogin(secret string) (*access.Token, error) {
	login, err := loginColumns.First(t, `FROM logins WHERE hash = $1 AND opened`, hashSecret(secret))
	if err != nil || login == nil {
		return nil, err
	}
	return new(login.token()), nil
}

// openLogins lists the logins that can be used now, each as a token.
func (t *tx) openLogins() ([]access.Token, error) {
	logins, err := loginColumns.All(t, `FROM logins WHERE opened AND expires > $1 ORDER BY person, created`, t.timestamp())
	tokens := make([]access.Token, len(logins))
	for i, login := range logins {
		tokens[i] = login.token()
	}
	return tokens, err
}

func (t *tx) endLogin(hash []byte) error {
	t.Notify(controllerTopic(tokensTopic))
	return t.Exec(`DELETE FROM logins WHERE hash = $1`, hash)
}
