package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// queueRun has the user "ada" upload a directory, and ask for its run.
func (f *stackFixture) queueRun(mode job.RunMode) (job.ID, error) {
	f.t.Helper()
	ctx := f.as("ada", access.Operator)
	upload, err := f.stack.AnnounceUpload(ctx, mode == job.Speculative)
	require.NoError(f.t, err)
	require.NoError(f.t, f.st.ReceiveUpload(ctx, upload.ID, []byte{0}))

	f.executor.Workspaces = true
	source := &template.Upload{Source: templateSource(), Digest: upload.ID, Module: template.Module{Backend: "cloud"}}
	return f.stack.QueueRun(ctx, "", state.NewRun{Mode: mode, UploadID: upload.ID, Source: source})
}

// planRun returns a run whose plan has succeeded.
func (f *stackFixture) planRun(mode job.RunMode, changes job.Changes) job.ID {
	f.t.Helper()
	_, err := f.queueRun(mode)
	require.NoError(f.t, err)
	return f.endPlan(f.claim(), changes)
}

func (f *stackFixture) run(id job.ID) job.Run {
	f.t.Helper()
	run, _, err := f.st.Run(f.t.Context(), id)
	require.NoError(f.t, err)
	return run
}

func TestTheApplyOfAnAutoApprovedRunIsQueuedWithItsPlansResult(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	id := f.planRun(job.AutoApproved, adds)
	require.NotNil(t, f.run(id).Apply)

	f.tend()
	order := f.claim()
	require.NoError(t, f.beginApply(order))
	assert.Equal(t, f.run(id).Apply.ID, order.Job)
	assert.Equal(t, "default/s@1", f.stackDetail().Template.String())
}

func TestARunThatLacksApprovalsFailsAndItsPlanCanStillBeApplied(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.setPolicy("approvals", "1")
	id := f.planRun(job.AutoApproved, adds)
	f.tend()
	assert.Contains(t, f.run(id).Apply.Error, "has 0 of the 1 approval")

	f.planRun(job.Interactive, job.Changes{})
	assert.Equal(t, "t@1", f.stackDetail().Template.String(), "code that nobody has approved is the stack's")

	require.NoError(t, f.approve(id, "alan"))
	require.NoError(t, f.stack.ApplyRun(f.as("ada", access.Operator), id, nil))
	require.NoError(t, f.stack.ApplyRun(f.as("ada", access.Operator), id, nil))
	assert.Equal(t, f.run(id).Apply.ID, f.claim().Job)
	assert.Nil(t, f.claim())
}

func TestARunThatIsCanceledAsItsPlanEndsIsNotApplied(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	id, err := f.queueRun(job.AutoApproved)
	require.NoError(t, err)
	order := f.claim()
	require.NoError(t, f.stack.CancelRun(f.as("ada", access.Operator), id, job.Interrupt))

	f.endPlan(order, adds)
	assert.Nil(t, f.run(id).Apply)
}

func TestARunWithoutChangesGivesTheStackItsCodeAndLeavesItFree(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	id := f.planRun(job.Interactive, job.Changes{})

	assert.Equal(t, job.Applied, f.run(id).Plan.Review.Status)
	assert.Equal(t, "default/s@1", f.stackDetail().Template.String())
	assert.False(t, f.stackDetail().Outdated)
	assert.NoError(t, f.lockAs("ada"))
}

func TestAFleetsStackIsOnlyPlannedFromAnUpload(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	earlier := f.planRun(job.Saved, adds)
	applyFleet(t, f.st, "stacks: {s: {template: t}}")
	assert.ErrorContains(t, f.applyPlan(earlier), "is of an upload")

	for _, mode := range []job.RunMode{job.Interactive, job.AutoApproved} {
		_, err := f.queueRun(mode)
		assert.ErrorContains(t, err, "a fleet file declares stack s")
	}
	saved := f.planRun(job.Saved, adds)
	assert.ErrorContains(t, f.stack.ApplyRun(f.as("ada", access.Operator), saved, nil), "can never be applied")
}

func TestNoJobRunsOnAStackWithoutCode(t *testing.T) {
	f := newStackFixture(t, template.Module{}).on("new")
	require.NoError(t, f.stack.AddWorkspace(t.Context(), stack.Remote, nil))
	require.NoError(t, f.writeAs("ada", "", stateWithResource(1)))

	for _, kind := range []job.Kind{job.Plan, job.Apply, job.Destroy} {
		_, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: kind})
		assert.ErrorContains(t, err, "has no code")
	}
}

func TestAnExecutorOfTheLastReleaseGetsNoRun(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	_, err := f.queueRun(job.Interactive)
	require.NoError(t, err)
	f.executor.Workspaces = false
	assert.Nil(t, f.claim())
}
