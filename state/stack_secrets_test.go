package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAJobMasksEverySecretThatItsStackHasHadButNoPlainValue(t *testing.T) {
	ctx := t.Context()
	f := newStackFixture(t, template.Module{Parameters: []template.Parameter{{Name: "password", Sensitive: true}}})
	secretsWithKey := func(key string) model.Secrets {
		return model.Secrets{"KEY": key, "STAGE": "staging", "AWS_REGION": "us-east-1"}
	}
	editPassword := func(password string) stack.Edit {
		return stack.Edit{Typed: map[string]string{"password": password}}
	}

	setLabCredential(t, f.st, secretsWithKey("a key that the stack never had"))
	setLabCredential(t, f.st, secretsWithKey("first key"))
	firstEdit := editPassword("first password")
	firstEdit.Set = stack.Settings{Credentials: []string{"lab"}}
	require.NoError(t, f.stack.Set(ctx, firstEdit))

	const plainKey = "STAGE"
	setLabCredential(t, f.st, secretsWithKey("second key"), plainKey)
	require.NoError(t, f.stack.Set(ctx, editPassword("second password")))

	_, err := f.stack.Queue(ctx, "", state.NewJob{Kind: job.Plan, Edit: editPassword("third password")})
	require.NoError(t, err)

	want := []string{"first key", "first password", "second key", "second password", "third password"}
	order := f.claim()
	assert.Equal(t, append(want, order.StateAccess.Token), order.Secrets)
}
