package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state"
)

func TestAReaderIsOutdatedOnceItsSourceHasEndedWithAnotherOutput(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	reader := f.addReader("app")
	_, err := reader.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
	require.ErrorContains(t, err, "the output s.id has no value")

	f.runApply(stateWithID(1, "first-secret", true))
	order := reader.queueAndClaim(job.Apply)
	assert.JSONEq(t, `{"size": "first-secret"}`, string(order.Variables))
	assert.Contains(t, order.Secrets, "first-secret")
	reader.endApply(order, stateWithResource(1))
	plan := reader.planAs("author", job.Changes{})

	f.runApply(stateWithID(2, "first-secret", true))
	changing := f.startApplying()
	f.report(changing, job.Report{State: stateWithNoResource(3)})
	assert.False(t, reader.stackDetail().Outdated)

	f.report(changing, job.Report{State: stateWithID(4, "second-secret", true), Result: succeeded})
	assert.True(t, reader.stackDetail().Outdated)
	assert.ErrorContains(t, reader.applyPlan(plan), "its inputs have changed")
	assert.Subset(t, reader.queueAndClaim(job.Plan).Secrets, []string{"first-secret", "second-secret"})
}

func TestAStackWhoseApplyFailedStaysOutdatedWhenItsDefinitionIsSetBack(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.setSize("author", "2")
	f.runApply(stateWithResource(1))
	f.setSize("author", "3")
	f.setSize("author", "2")
	assert.False(t, f.stackDetail().Outdated)

	f.setSize("author", "3")
	f.report(f.startApplying(), job.Report{State: stateWithResource(2), Result: &job.Result{Status: job.Failed}})
	f.setSize("author", "2")
	assert.True(t, f.stackDetail().Outdated)
}

func TestACycleAndAMissingSourceAreRefused(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.addReader("app")
	reading := func(ref inventory.OutputRef) stack.Edit {
		return stack.Edit{Set: stack.Settings{VarsFrom: inventory.OutputRefs{"size": ref}}}
	}

	assert.ErrorContains(t, f.stack.Set(t.Context(), reading("app.id")), "cycle: app reads s reads app")
	assert.ErrorContains(t, f.stack.Set(t.Context(), reading("ap.id")), `"ap", which does not exist`)
}

func TestAStackIsNotDestroyedBeforeItsReaders(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	reader := f.addReader("app")
	f.runApply(stateWithID(1, "a", false))

	// Of a destroy and a reader's apply that are both under way, only one gets to apply.
	destroy := f.queueAndClaim(job.Destroy)
	apply := reader.queueAndClaim(job.Apply)
	assert.ErrorContains(t, f.beginApply(destroy), "is read by stack app")
	f.report(destroy, job.Report{Result: &job.Result{Status: job.Failed}})
	reader.endApply(apply, stateWithResource(1))

	assert.ErrorContains(t, f.stack.Remove(t.Context(), true), "stack app takes its outputs")
	require.NoError(t, reader.stack.Set(t.Context(), stack.Edit{UnsetVariables: []string{"size"}}))
	_, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Destroy})
	assert.ErrorContains(t, err, "is read by stack app")

	reader.runApply(stateWithResource(2))
	assert.NoError(t, f.beginApply(f.queueAndClaim(job.Destroy)))
}

func TestAPoolFollowsTheOutputsThatItTakes(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	const file = "pools: {web: {count: 1, env-from: {ID: s.id}}}"
	applyFleet(t, f.st, file)
	assert.Contains(t, poolSnapshot(t, f.model).Pool.MissingOutput, "croft stack apply s")

	f.runApply(stateWithID(1, "a", false))
	f.tend()
	first := poolSnapshot(t, f.model).Pool
	assert.Empty(t, first.MissingOutput)
	assert.Empty(t, applyFleet(t, f.st, file).Changes)

	f.runApply(stateWithID(2, "b", false))
	f.tend()
	assert.NotEqual(t, first.Definition, poolSnapshot(t, f.model).Pool.Definition)

	assert.Empty(t, f.job(f.planAs("ada", job.Changes{Any: true, Add: 1})).ReadByPools)
	assert.Equal(t, []string{"web"}, f.job(f.planAs("ada", job.Changes{Any: true, Outputs: 1})).ReadByPools)

	reconcilePool(t, f.model, inventory.PoolStep{Add: 1})
	_, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Destroy})
	assert.ErrorContains(t, err, "is read by pool web")
}
