package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func (f *stackFixture) chooseSandbox(choice job.SandboxChoice) {
	f.t.Helper()
	_, err := f.model.SetSandbox(f.t.Context(), []string{"s"}, false, choice)
	require.NoError(f.t, err)
}

// savePlan runs a job that saves a plan, and returns its id.
func (f *stackFixture) savePlan() job.ID {
	f.t.Helper()
	order := f.queueAndClaim(job.Plan)
	result := &job.Result{Status: job.Succeeded, Plan: &job.SavedPlan{Files: []byte{0}}}
	f.report(order, job.Report{Result: result})
	return order.Job
}

// queueAndClaimSavedPlan queues a job that applies a saved plan, and returns what claim does.
func (f *stackFixture) queueAndClaimSavedPlan(plan job.ID) *job.Order {
	f.t.Helper()
	_, err := f.stack.QueuePlan(f.t.Context(), "", plan, "")
	require.NoError(f.t, err)
	return f.claim()
}

func TestAStackAppliedWithoutASandboxTakesNoSandboxedJobUntilAnAdminChooses(t *testing.T) {
	ctx := t.Context()
	f := newStackFixture(t, template.Module{})
	f.runApply(stateWithResource(1))
	assert.Equal(t, job.SandboxUndecided, f.stackDetail().Sandbox)

	f.executor.Sandbox = true
	destroyID := f.queue(job.Destroy)
	require.Nil(t, f.claim())
	require.NoError(t, f.st.FailUndecidedJobs(ctx, []job.Executor{f.executor}))
	destroy, _, err := f.st.Job(ctx, destroyID)
	require.NoError(t, err)
	assert.Equal(t, job.Failed, destroy.Status)
	assert.Contains(t, destroy.Error, "croft stack sandbox on s -m default")

	// The choice also holds for a job that is already waiting.
	f.queue(job.Apply)
	require.Nil(t, f.claim())
	const allUndecided = true
	chosen, err := f.model.SetSandbox(ctx, nil, allUndecided, job.SandboxOn)
	require.NoError(t, err)
	assert.Equal(t, []string{"s"}, chosen)
	waiting := f.claim()
	assert.NoError(t, f.beginApply(waiting))
	assert.Equal(t, job.SandboxOn, f.stackDetail().Sandbox)
}

func TestTheStackOfAnInstanceIsNotDestroyedInASandboxUntilAnAdminChooses(t *testing.T) {
	ctx := t.Context()
	f := newStackFixture(t, template.Module{})
	instances := f.model.InstanceStacks()
	_, err := instances.Apply(ctx, "croft-1", stack.Settings{Template: templateRef, Instance: &stack.Instance{}})
	require.NoError(t, err)
	applying := f.claim()
	require.NoError(t, f.beginApply(applying))
	f.report(applying, job.Report{State: stateWithResource(1), Result: succeeded})

	f.executor.Sandbox = true
	destroyID, err := instances.Destroy(ctx, "croft-1", nil)
	require.NoError(t, err)
	require.Nil(t, f.claim())

	_, err = f.model.SetSandbox(ctx, []string{"croft-1"}, false, job.SandboxOn)
	require.NoError(t, err)
	assert.Equal(t, destroyID, f.claim().Job)
}

func TestALateStateFromOutsideASandboxLeavesItsStackUndecided(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	unsandboxed := f.loseApply()
	f.executor.Sandbox = true
	sandboxed := f.startApplying()
	f.report(sandboxed, job.Report{Result: failed})

	f.report(unsandboxed, job.Report{State: stateWithResource(1), Result: succeeded})

	assert.Len(t, f.stackDetail().Resources, 1)
	assert.Nil(t, f.queueAndClaim(job.Destroy))
}

func TestARollbackToResourcesFromOutsideASandboxLeavesItsStackUndecided(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	unsandboxed := f.loseApply()
	f.executor.Sandbox = true
	f.runApply(stateWithNoResource(1))
	f.report(unsandboxed, job.Report{State: stateWithResource(1), Result: succeeded})
	require.Equal(t, job.SandboxOn, f.stackDetail().Sandbox)

	const sideVersion = 2
	f.rollBackTo(sideVersion)

	assert.Len(t, f.stackDetail().Resources, 1)
	assert.Nil(t, f.queueAndClaim(job.Destroy))
}

func TestARollbackThatBringsNothingFromOutsideASandboxNeedsNoNewChoice(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.runApply(stateWithResource(1))
	f.chooseSandbox(job.SandboxOn)
	f.executor.Sandbox = true
	f.runApply(stateWithResource(2))
	f.runApply(stateWithNoResource(3))

	f.rollBackTo(2)
	assert.Equal(t, job.SandboxOn, f.stackDetail().Sandbox, "a sandboxed job wrote this version")

	f.rollBackTo(1)
	assert.Equal(t, job.SandboxOn, f.stackDetail().Sandbox, "the stack already had every resource of this version")
}

func TestASandboxedJobMayNotBeginToApplyOnceAnAdminHasSaidOff(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.executor.Sandbox = true
	f.runApply(stateWithResource(1))
	destroying := f.queueAndClaim(job.Destroy)

	f.chooseSandbox(job.SandboxOff)

	assert.ErrorIs(t, f.beginApply(destroying), state.ErrConflict)
}

// A plan from a sandbox has found the resources on the host gone, and would only forget them.
func TestAPlanFromASandboxIsNotAppliedOnceAnAdminHasSaidOff(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.runApply(stateWithResource(1))
	planFromOutside := f.savePlan()
	f.chooseSandbox(job.SandboxOn)
	f.executor.Sandbox = true
	planFromSandbox := f.savePlan()

	f.chooseSandbox(job.SandboxOff)
	f.executor.Sandbox = false

	refused := f.queueAndClaimSavedPlan(planFromSandbox)
	assert.ErrorIs(t, f.beginApply(refused), state.ErrConflict)
	f.report(refused, job.Report{Result: failed})

	accepted := f.queueAndClaimSavedPlan(planFromOutside)
	assert.NoError(t, f.beginApply(accepted))
}
