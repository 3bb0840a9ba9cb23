package state_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

const testIssuer = "https://id.example.com"

// ssoFixture is a database whose single sign-on makes the group "ops" operators, and the group "all" viewers.
type ssoFixture struct {
	t        *testing.T
	st       *state.State
	settings access.SSO
}

func newSSOFixture(t *testing.T) *ssoFixture {
	st, _ := openState(t, newConfig(t))
	setLabCredential(t, st, model.Secrets{access.ClientSecretKey: "secret"})
	f := &ssoFixture{t: t, st: st, settings: access.SSO{
		Issuer:     testIssuer,
		ClientID:   "croft",
		Credential: "lab",
		Lifetime:   time.Hour,
		Grants:     []access.Grant{{Group: "all", Role: access.Viewer}, {Group: "ops", Role: access.Operator}},
	}}
	f.saveSettings()
	return f
}

func (f *ssoFixture) saveSettings() {
	f.t.Helper()
	_, err := f.st.SetSSO(f.t.Context(), &f.settings)
	require.NoError(f.t, err)
}

func (f *ssoFixture) signIn(subject, username string, groups ...string) (code string, _ error) {
	person := access.Person{Issuer: testIssuer, Subject: subject, Username: username, Groups: groups}
	return f.st.SignIn(f.t.Context(), person, "challenge", "127.0.0.1")
}

// logIn returns the secret of a new login.
func (f *ssoFixture) logIn(subject, username string, groups ...string) string {
	f.t.Helper()
	code, err := f.signIn(subject, username, groups...)
	require.NoError(f.t, err)
	secret, _, err := f.st.OpenLogin(f.t.Context(), code, "challenge")
	require.NoError(f.t, err)
	return secret
}

// nameOf returns "" for a secret that is refused.
func (f *ssoFixture) nameOf(secret string) string {
	token, _ := f.st.CheckToken(f.t.Context(), secret)
	return token.Name
}

func TestAPersonKeepsOneNameThatIsNobodyElses(t *testing.T) {
	f := newSSOFixture(t)
	assert.Equal(t, "ada", f.nameOf(f.logIn("1", "ada", "ops")))
	assert.Equal(t, "ada", f.nameOf(f.logIn("1", "renamed", "ops")))
	assert.Equal(t, "Ada-2", f.nameOf(f.logIn("2", "Ada", "ops")))

	_, err := f.st.CreateToken(t.Context(), access.Token{Name: "alan", Role: access.Member})
	require.NoError(t, err)
	_, err = f.signIn("3", "alan", "ops")
	assert.ErrorContains(t, err, "a token has the name alan")
	_, err = f.signIn("4", "grace", "guests")
	assert.ErrorIs(t, err, errors.Forbidden)
}

func TestACodeOpensOneLoginForTheProgramThatAskedForIt(t *testing.T) {
	f := newSSOFixture(t)
	code, err := f.signIn("1", "ada", "ops")
	require.NoError(t, err)
	assert.Empty(t, f.nameOf(code))
	_, err = f.st.OpenSession(t.Context(), code)
	assert.ErrorIs(t, err, errors.Unauthorized)
	_, _, err = f.st.OpenLogin(t.Context(), code, "another")
	assert.ErrorIs(t, err, errors.Unauthorized)

	_, expires, err := f.st.OpenLogin(t.Context(), code, "challenge")
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(time.Hour), expires, time.Minute)
	_, _, err = f.st.OpenLogin(t.Context(), code, "challenge")
	assert.ErrorIs(t, err, errors.Unauthorized)
}

func TestALoginEndsWithItsGrantOrWhenItIsRevoked(t *testing.T) {
	f := newSSOFixture(t)
	operator := f.logIn("1", "ada", "ops", "all")
	viewer := f.logIn("2", "alan", "all")
	f.settings.Grants = f.settings.Grants[:1]
	f.saveSettings()
	assert.Empty(t, f.nameOf(operator))

	token, err := f.st.CheckToken(t.Context(), viewer)
	require.NoError(t, err)
	code, err := f.st.Invite(t.Context(), token)
	require.NoError(t, err)
	dashboard, err := f.st.OpenSession(t.Context(), code)
	require.NoError(t, err)
	assert.Equal(t, "alan", f.nameOf(dashboard))

	require.NoError(t, f.st.RevokeToken(t.Context(), "alan"))
	assert.Empty(t, f.nameOf(viewer))
	assert.Empty(t, f.nameOf(dashboard))
	assert.ErrorContains(t, f.st.RemoveCredential(t.Context(), "lab"), "single sign-on")
}
