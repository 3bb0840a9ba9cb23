package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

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

// SignIn returns the code of a new login for a person whom the provider has vouched for. From is the address
// of the person's browser, for the audit log.
func (st *State) SignIn(ctx context.Context, person access.Person, challenge Challenge, from string) (string, error) {
	actor := &Actor{Entry: access.AuditEntry{Action: "login", From: from}}
	return withResult(WithActor(ctx, actor), st.write, func(t *tx) (string, error) {
		settings, err := t.sso()
		if err != nil {
			return "", err
		}
		if settings == nil || settings.Issuer != person.Issuer {
			return "", refuse(ErrConflict, "the settings of single sign-on have changed; sign in again")
		}
		grants := settings.GrantsOf(person.Groups)
		if len(grants) == 0 {
			return "", refuse(errors.Forbidden, "no group of %s has a role here; %s", text.Line(person.Username), describeGroups(person))
		}
		name, err := t.nameOf(person)
		if err != nil {
			return "", err
		}

		actor.Token.Name = name
		actor.Entry.Detail = text.Line(fmt.Sprintf("username=%s subject=%s grants=%v", person.Username, person.Subject, grants))
		return t.insertLogin(loginRow{person: name, grants: grants, challenge: challenge, expires: t.Now().Add(settings.Lifetime)})
	})
}

func describeGroups(person access.Person) string {
	if len(person.Groups) == 0 {
		return "the provider names none"
	}
	return "the provider names " + text.Line(strings.Join(person.Groups, ", "))
}
