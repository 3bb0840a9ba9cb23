package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
)

func parseGrants(t *testing.T, typed ...string) []access.Grant {
	t.Helper()
	var grants []access.Grant
	for _, one := range typed {
		grant, err := access.ParseGrant(one)
		require.NoError(t, err)
		grants = append(grants, grant)
	}
	return grants
}

func TestAPersonHasTheStrongestRoleOfTheirGroupsInEachModel(t *testing.T) {
	settings := access.SSO{Grants: parseGrants(t, "staff=viewer:prod,test", "ci=operator:test", "admins=admin")}
	token := access.Token{Name: "alice"}.WithGrants(settings.GrantsOf([]string{"staff", "ci", "choir"}))

	assert.Equal(t, []string{"prod", "test"}, token.AllModels())
	for modelName, want := range map[string]access.Role{"test": access.Operator, "prod": access.Viewer, "other": ""} {
		assert.Equal(t, want, token.RoleIn(modelName), modelName)
	}
}

func TestALoginLastsOnlyWhileEachOfItsGrantsIsGivenUnchanged(t *testing.T) {
	held := parseGrants(t, "staff=viewer", "ci=operator:test")
	for name, c := range map[string]struct {
		given []string
		lasts bool
	}{
		"one more":      {given: []string{"admins=admin", "ci=operator:test", "staff=viewer"}, lasts: true},
		"one has gone":  {given: []string{"staff=viewer"}},
		"another role":  {given: []string{"staff=viewer", "ci=planner:test"}},
		"another model": {given: []string{"staff=viewer", "ci=operator:prod"}},
	} {
		assert.Equal(t, c.lasts, access.SSO{Grants: parseGrants(t, c.given...)}.StillGives(held), name)
	}
}
