package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state"
)

func TestAnApprovalIsOfOneExactPlanAndByOthersThanItsAuthor(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.setPolicy("approvals", "2")
	plan := f.planAs("author", adds)
	other := f.planAs("author", adds)

	assert.ErrorIs(t, f.approve(plan, "author"), errors.Forbidden)
	require.NoError(t, f.approve(plan, "first"))
	require.NoError(t, f.approve(plan, "first"))
	assert.ErrorContains(t, f.applyPlan(plan), "has 1 of the 2 approvals")

	require.NoError(t, f.approve(plan, "second"))
	assert.ErrorContains(t, f.applyPlan(other), "has 0 of the 2 approvals")
	assert.Equal(t, job.Ready, f.job(plan).Review.Status)

	f.setSize("author", "2")
	assert.ErrorContains(t, f.applyPlan(plan), "is stale")
	assert.ErrorContains(t, f.approve(other, "first"), "is stale")
}

func TestNoPathGetsRoundApprovals(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.runApply(stateWithResource(1))
	f.runApply(stateWithResource(2))
	f.setPolicy("approvals", "1")
	operator := f.as("op", access.Operator)

	for _, wanted := range []state.NewJob{
		{Kind: job.Apply},
		{Kind: job.Destroy},
		{Kind: job.Apply, Options: job.Options{RefreshOnly: true}},
	} {
		_, err := f.stack.Queue(f.as("admin", access.Admin), "", wanted)
		assert.ErrorContains(t, err, "needs 1 approval")
	}
	_, err := f.stack.Queue(operator, "", state.NewJob{Kind: job.Apply, Edit: policyEdit("approvals", "0")})
	assert.ErrorIs(t, err, errors.NotValid)
	destroyByEnv := stack.Edit{Set: stack.Settings{Env: map[string]string{"TF_CLI_ARGS_plan": "-destroy"}}}
	assert.ErrorContains(t, f.stack.Set(operator, destroyByEnv), "cannot have -destroy")

	_, err = f.stack.Push(operator, "", stateWithNoResource(9), true)
	assert.ErrorIs(t, err, errors.Forbidden)
	_, err = f.stack.Rollback(operator, "", 1)
	assert.ErrorIs(t, err, errors.Forbidden)
	assert.ErrorIs(t, f.stack.Remove(operator, true), errors.Forbidden)
	assert.ErrorIs(t, f.stack.Set(operator, policyEdit("approvals", "0")), errors.Forbidden)
	assert.NoError(t, f.stack.Set(operator, policyEdit("approvals", "2")))
}

func TestWhatIsSaidWhileAJobPlansStillStopsItsApply(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.runApply(stateWithResource(1))
	refuse := func(order *job.Order, message string) {
		assert.ErrorContains(t, f.beginApply(order), message)
		f.report(order, job.Report{Result: &job.Result{Status: job.Failed}})
	}

	plan := f.planAs("author", adds)
	require.NoError(t, f.applyPlan(plan))
	discarded := f.claim()
	_, err := f.st.DiscardJob(t.Context(), plan, "reviewer")
	require.NoError(t, err)
	refuse(discarded, "discarded by reviewer")

	destroy := f.queueAndClaim(job.Destroy)
	f.setPolicy("protect", "true")
	refuse(destroy, "is protected")

	apply := f.queueAndClaim(job.Apply)
	f.setPolicy("approvals", "1")
	refuse(apply, "needs 1 approval")
}

func TestAPlanWithoutChangesNeedsNoApprovalAndNoEngineGetsIt(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.runApply(stateWithResource(1))
	f.setPolicy("approvals", "1")
	f.setSize("author", "2")

	require.NoError(t, f.applyPlan(f.planAs("author", job.Changes{})))

	assert.Nil(t, f.claim())
	assert.False(t, f.stackDetail().Outdated)
	assert.Equal(t, 1, f.stackDetail().State.Number)

	require.NoError(t, f.stack.Set(t.Context(), stack.Edit{Set: stack.Settings{Env: map[string]string{"A": "b"}}}))
	assert.ErrorContains(t, f.applyPlan(f.planAs("author", job.Changes{})), "has 0 of the 1 approval")
}

func TestAGrantToOneStackReachesNoOtherAndGoesWithIt(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	grant := state.CredentialChange{Secrets: model.Secrets{"KEY": "secret"}, Grants: []string{"default/app"}}
	require.NoError(t, f.st.SetCredential(t.Context(), "aws", grant))
	withCredential := stack.Edit{Set: stack.Settings{Template: templateRef, Credentials: []string{"aws"}}}
	app := f.model.Stack("app")

	require.NoError(t, app.Add(t.Context(), "", withCredential))
	assert.ErrorContains(t, f.stack.Set(t.Context(), withCredential), "is not granted")
	_, err := f.st.Apply(t.Context(), parseFleet(t, "pools: {ci: {run: env, credentials: [aws]}}"), state.ApplyOptions{})
	assert.ErrorContains(t, err, "is not granted")

	require.NoError(t, app.Remove(t.Context(), false))
	assert.ErrorContains(t, app.Add(t.Context(), "", withCredential), "is not granted")
}
