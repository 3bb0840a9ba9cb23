package access_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/access"
)

func TestAPersonsRoleCoversLowerOnesAndNeverAnExecutors(t *testing.T) {
	covered := map[access.Role][]access.Role{
		access.Admin:    {access.Admin, access.Operator, access.Planner, access.Viewer, access.Member},
		access.Operator: {access.Operator, access.Planner, access.Viewer, access.Member},
		access.Planner:  {access.Planner, access.Viewer},
		access.Member:   {access.Member},
		access.Viewer:   {access.Viewer},
		access.Executor: {access.Executor},
	}
	for _, role := range access.Roles() {
		for _, other := range access.Roles() {
			assert.Equal(t, slices.Contains(covered[role], other), role.Covers(other), "%s and %s", role, other)
		}
		assert.False(t, access.Role("").Covers(role))
		assert.False(t, role.Covers("unknown"))
	}
}
