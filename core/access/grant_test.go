package access_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
)

func TestAGrantIsReadFromItsLastEqualsSign(t *testing.T) {
	for typed, want := range map[string]access.Grant{
		"ops=admin":                  {Group: "ops", Role: access.Admin},
		"acme:dev=operator:ci, lab":  {Group: "acme:dev", Role: access.Operator, Models: []string{"ci", "lab"}},
		"cn=a,dc=example=viewer:lab": {Group: "cn=a,dc=example", Role: access.Viewer, Models: []string{"lab"}},
	} {
		grant, err := access.ParseGrant(typed)
		require.NoError(t, err)
		assert.Equal(t, want, grant)
	}

	for _, typed := range []string{"ops", "=admin", "ops=", "ops=root", "ops=executor", "ops=admin:", "ops=admin:ci,"} {
		_, err := access.ParseGrant(typed)
		assert.Error(t, err, typed)
	}
}

func TestNoGrantOfADashboardIsAnAdmins(t *testing.T) {
	token := access.Token{}.WithGrants([]access.Grant{{Role: access.Viewer}, {Role: access.Admin, Models: []string{"ci"}}})
	assert.Equal(t, access.Admin, token.Role)

	for _, alternative := range token.ForSession().Alternatives() {
		assert.NotEqual(t, access.Admin, alternative.Role)
	}
	assert.Equal(t, access.Admin, token.Grants[0].Role, "the token itself has changed")
}

func TestEveryPersonGetsAValidNameThatIsNobodyElses(t *testing.T) {
	for username, want := range map[string]string{
		"ada":                   "ada",
		"ada.l@example.com":     "ada-l",
		"taken":                 "taken-2",
		"Admin":                 "Admin-2",
		"1815":                  "user-1815",
		"名前":                    "user",
		"a\nb\x1b[31m":          "a-b-31m",
		strings.Repeat("a", 99): strings.Repeat("a", 28),
	} {
		name := access.Person{Username: username}.Name(func(name string) bool { return name == "taken" })
		assert.Equal(t, want, name)
		assert.NoError(t, access.Token{Name: name, Role: access.Viewer}.Validate())
	}
}

func TestSignInCrossesNoNetworkInTheClear(t *testing.T) {
	settings := access.SSO{ClientID: "c", Credential: "s", Lifetime: time.Hour, Grants: []access.Grant{{Group: "g", Role: access.Viewer}}}
	for issuer, isSafe := range map[string]bool{
		"https://id.example.com/realm": true,
		"http://127.0.0.1:3000":        true,
		"http://id.example.com":        false,
		"http://127.0.0.1.example.com": false,
		"id.example.com":               false,
	} {
		settings.Issuer = issuer
		assert.Equal(t, isSafe, settings.Validate() == nil, issuer)
	}
}
