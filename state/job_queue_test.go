package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAJobOnABusyStackWaitsItsTurnAndThenGetsTheNewState(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	first := f.startApplying()
	second, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Apply, Edit: sizeEdit("2")})
	require.NoError(t, err)
	canceled := f.queue(job.Apply)
	last := f.queue(job.Plan)

	assert.Nil(t, f.tendAndClaim())
	assert.Equal(t, first.Job, f.job(second).Behind)
	assert.Equal(t, canceled, f.job(last).Behind)

	_, err = f.st.CancelJob(t.Context(), canceled, job.Interrupt, "somebody")
	require.NoError(t, err)
	f.report(first, job.Report{State: stateWithResource(1), Result: succeeded})

	order := f.tendAndClaim()
	assert.Equal(t, second, order.Job)
	assert.Equal(t, stateWithResource(1), order.State)
	assert.JSONEq(t, `{"size": "2"}`, string(order.Variables))
	assert.Equal(t, second, f.job(last).Behind)
	assert.Nil(t, f.claim())
}

func TestAJobThatIsRefusedAtItsTurnFailsAndHoldsNobodyUp(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	plan := f.planAs("author", adds)
	first := f.queueAndClaim(job.Apply)
	stale, err := f.stack.QueuePlan(t.Context(), "", plan, "author")
	require.NoError(t, err)
	next := f.queue(job.Plan)

	f.endApply(first, stateWithResource(1))

	assert.Equal(t, next, f.tendAndClaim().Job)
	assert.Equal(t, job.Failed, f.job(stale).Status)
	assert.Contains(t, f.job(stale).Error, "is stale")
}

func TestNoJobThatWaitedRunsOnAStateThatWasGivenUp(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	lost := f.startApplying()
	waiting := f.queue(job.Apply)
	require.NoError(t, f.term.Expire(t.Context(), job.Lease{Job: lost.Job}))
	require.Nil(t, f.tendAndClaim())

	_, err := f.stack.Unlock(t.Context(), func(job.Job) bool { return false })

	require.NoError(t, err)
	assert.Nil(t, f.tendAndClaim())
	assert.Equal(t, job.Failed, f.job(waiting).Status)
}

func TestPlansPushOutNeitherAnApplyNorAPlanThatAwaitsApproval(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	appliedPlan := f.planAs("author", adds)
	require.NoError(t, f.applyPlan(appliedPlan))
	apply := f.claim()
	f.endApply(apply, stateWithResource(1))
	f.runApply(stateWithResource(2))
	f.setPolicy("approvals", "1")
	awaiting := f.planAs("author", adds)

	var oldest job.ID
	for i := range 101 {
		id := f.queue(job.Plan)
		_, err := f.st.CancelJob(t.Context(), id, job.Interrupt, "somebody")
		require.NoError(t, err)
		if i == 0 {
			oldest = id
		}
	}

	_, _, err := f.st.Job(t.Context(), oldest)
	assert.ErrorIs(t, err, errors.NotFound)
	assert.Equal(t, job.Succeeded, f.jobStatus(apply))
	assert.Equal(t, job.Applied, f.job(appliedPlan).Review.Status)
	assert.Equal(t, job.AwaitingApproval, f.job(awaiting).Review.Status)
}

func TestAPlannerPlansOtherCodeOnlyWhereAnAdminAllowsItAndNobodyAppliesThat(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.setSize("author", "2")
	planner := f.as("bot", access.Planner)
	plan := func(edit stack.Edit) error {
		_, err := f.stack.Queue(planner, "", state.NewJob{Kind: job.Plan, Edit: edit, By: "bot"})
		return err
	}
	directory := stack.Edit{Source: &template.Upload{Source: template.Source{Archive: []byte("own"), Workdir: "."}}}

	assert.ErrorIs(t, plan(directory), errors.Forbidden)
	assert.ErrorIs(t, plan(stack.Edit{Set: stack.Settings{Template: templateRef}}), errors.Forbidden)
	assert.ErrorIs(t, f.stack.Set(f.as("op", access.Operator), policyEdit("open-plans", "true")), errors.Forbidden)

	f.setPolicy("open-plans", "true")
	assert.ErrorIs(t, plan(stack.Edit{Set: stack.Settings{Env: map[string]string{"A": "b"}}}), errors.Forbidden)
	require.NoError(t, plan(directory))
	require.Nil(t, f.claim(), "an executor of release 0.1.0 would share its providers")
	f.executor.Workspaces = true
	order := f.claim()
	assert.Equal(t, "own", string(order.Source.Archive))
	assert.JSONEq(t, `{}`, string(order.Variables), "the directory has dropped the variable")
	assert.NotEmpty(t, order.CacheScope)
	assert.ErrorContains(t, f.applyPlan(f.endPlan(order, adds)), "can never be applied")

	_, err := f.st.CancelJob(planner, f.queue(job.Apply), job.Interrupt, "bot")
	assert.ErrorIs(t, err, errors.Forbidden)
}
