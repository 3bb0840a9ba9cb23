package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAJobThatWasGivenUpMayNotApply(t *testing.T) {
	ctx := t.Context()
	f := newStackFixture(t, template.Module{})
	givenUp := f.queueAndClaim(job.Apply)
	require.NoError(t, f.term.Expire(ctx, job.Lease{Job: givenUp.Job}))
	next := f.queueAndClaim(job.Apply)

	assert.ErrorIs(t, f.beginApply(givenUp), state.ErrConflict)
	notification, err := f.st.NotificationFor(ctx, f.executor.ID())
	require.NoError(t, err)
	assert.Equal(t, map[job.ID]job.Stop{givenUp.Job: job.Interrupt}, notification.Stops)

	// The end of that job does not free the stack, which the next job now has.
	f.report(givenUp, job.Report{Result: &job.Result{Status: job.Canceled}})
	assert.Equal(t, next.Job, f.stackDetail().Job)

	// An executor that reconnects keeps its job, and one that has restarted loses it.
	require.NoError(t, f.st.NoteExecutorConnected(ctx, f.executor))
	assert.Equal(t, job.Running, f.jobStatus(next))
	f.executor.Run = "second"
	require.NoError(t, f.st.NoteExecutorConnected(ctx, f.executor))
	assert.Equal(t, job.Lost, f.jobStatus(givenUp))
	assert.Equal(t, job.Lost, f.jobStatus(next))
}

func TestNoLostTerraformStateWhenItComesBeforeTheNextJobApplies(t *testing.T) {
	f := newStackFixture(t, template.Module{Machines: []string{"web"}})
	lost := f.loseApply()
	next := f.queueAndClaim(job.Apply)

	f.report(lost, job.Report{State: stateWithMachine(1, "i-1"), Result: succeeded})

	assert.ErrorIs(t, f.beginApply(next), state.ErrConflict)
	assert.Equal(t, job.Failed, f.jobStatus(next))
	detail := f.stackDetail()
	assert.Equal(t, stack.Applied, detail.Status)
	assert.Equal(t, lost.Job, detail.State.Job)
	assert.Equal(t, machine.ID("0"), detail.Machines["web"])
}

func TestAStackKeepsItsLatestJobsAndStatesAndAnyJobThatMayStillDeliver(t *testing.T) {
	const (
		kept    = 100
		applies = kept + 5
	)
	f := newStackFixture(t, template.Module{})
	lost := f.loseApply()
	for serial := range applies {
		f.runApply(stateWithNoResource(serial))
	}

	jobs, err := f.model.Jobs(t.Context(), "s", 1000)
	require.NoError(t, err)
	assert.Len(t, jobs, kept+1, "the lost job is kept too")

	f.report(lost, job.Report{State: stateWithNoResource(1), Result: succeeded})
	versions, current, err := f.stack.Versions(t.Context())
	require.NoError(t, err)
	require.Len(t, versions, kept)
	assert.Equal(t, applies, current)
	assert.True(t, versions[kept-1].Side, "the late state is stored beside the current one")
}
