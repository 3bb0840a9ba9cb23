package state_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// readOutputs returns what a job's token gets of a stack.
func (f *stackFixture) readOutputs(order *job.Order) map[string]stack.Output {
	f.t.Helper()
	reader, err := f.st.CheckStateToken(f.t.Context(), order.StateAccess.Token)
	require.NoError(f.t, err)
	outputs, err := reader.Outputs(f.t.Context(), f.stack)
	require.NoError(f.t, err)
	return outputs
}

func TestAJobReadsOnlyTheSecretsThatItIsToldToMask(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.pushState(stateWithID(1, "first-secret", true))
	f.setPolicy("share-sensitive-with", "a-b")
	planOf := func(name string) *job.Order {
		reader := f.on(name)
		require.NoError(t, reader.stack.Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: templateRef}}))
		return reader.queueAndClaim(job.Plan)
	}

	for _, lookalike := range []string{"a_b", "A-B", "a"} {
		assert.Empty(t, f.readOutputs(planOf(lookalike)), lookalike)
	}

	order := planOf("a-b")
	f.pushState(stateWithID(2, "second-secret", true))
	assert.JSONEq(t, `"first-secret"`, string(f.readOutputs(order)["id"].Value))
	assert.Contains(t, order.Secrets, "first-secret")
}

func TestAStateTokenEndsWithItsJob(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	order := f.queueAndClaim(job.Plan)
	other := f.queueAndClaim(job.Plan)
	token := order.StateAccess.Token
	_, err := f.st.CheckStateToken(t.Context(), strings.Replace(token, "_"+order.Job.String()+"_", "_"+other.Job.String()+"_", 1))
	assert.ErrorIs(t, err, errors.Unauthorized)

	f.report(order, job.Report{Result: failed})
	_, err = f.st.CheckStateToken(t.Context(), token)
	assert.ErrorIs(t, err, errors.Unauthorized)
}
