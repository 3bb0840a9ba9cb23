package terraform

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
)

func TestOnlyAnApplyAssumesTheRoleThatIsNotThePlans(t *testing.T) {
	env := map[string]string{"AWS_ROLE_ARN": "writer", "CROFT_AWS_PLAN_ROLE_ARN": "reader"}
	w := &Workspace{Dir: "/job", Order: &job.Order{Identity: true, Env: env}}

	for step, role := range map[Step]string{Init: "reader", Plan: "reader", Apply: "writer"} {
		want := []string{
			"CROFT_IDENTITY_TOKEN_FILE=/job/work/identity/token", "AWS_ROLE_ARN=" + role, "AWS_WEB_IDENTITY_TOKEN_FILE=/job/work/identity/token",
		}
		assert.Equal(t, want, w.identityEnvironment(step))
	}

	env["AWS_WEB_IDENTITY_TOKEN_FILE"] = "/own"
	assert.Subset(t, w.identityEnvironment(Plan), []string{"AWS_ROLE_ARN=reader", "AWS_WEB_IDENTITY_TOKEN_FILE=/own"})

	w.Order.Identity = false
	assert.Empty(t, w.identityEnvironment(Plan))
}

func TestNoLinkLeadsAnIdentityTokenOutOfTheJobsDirectory(t *testing.T) {
	w := &Workspace{Dir: t.TempDir()}
	outside := t.TempDir()
	require.NoError(t, os.Mkdir(w.workPath(), 0o700))
	require.NoError(t, os.Symlink(outside, w.workPath(identityDir)))

	require.Error(t, w.WriteIdentityToken("token"))

	written, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Empty(t, written)
}
