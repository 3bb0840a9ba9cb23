package state_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAJobIsHandedOutOnceAndARepeatChangesNothing(t *testing.T) {
	ctx := t.Context()
	f := newStackFixture(t, template.Module{})
	order := f.queueAndClaim(job.Apply)

	repeated, err := f.st.ClaimJob(ctx, f.executor, order.Secret)
	require.NoError(t, err)
	assert.Equal(t, order, repeated)
	assert.Nil(t, f.claim(), "a claim with another secret gets no job")

	_, err = f.st.Delivery(order.Pass).Report(ctx, job.Report{State: stateWithNoResource(1)})
	assert.ErrorIs(t, err, state.ErrConflict, "a job delivers no state before it begins to apply")
	require.NoError(t, f.beginApply(order))
	require.NoError(t, f.beginApply(order))

	// The second report is older than the first, the third overlaps it, and the fourth comes after the end.
	lines := []job.Line{{Text: "a"}, {Text: "b"}, {Text: "c"}}
	f.report(order, job.Report{Lines: lines[:2], State: stateWithNoResource(2)})
	f.report(order, job.Report{Lines: lines[:1], State: stateWithNoResource(1)})
	f.report(order, job.Report{From: 1, Lines: lines[1:], Result: succeeded})
	f.report(order, job.Report{From: 3, Lines: lines, State: stateWithNoResource(3), Result: failed})

	page, err := f.st.JobLog(ctx, order.Job, 1)
	require.NoError(t, err)
	assert.Equal(t, lines[1:], page.Lines)
	assert.Equal(t, job.Succeeded, page.Job.Status)
	stateFile, err := f.stack.Pull(ctx, 0)
	require.NoError(t, err)
	assert.Equal(t, string(stateWithNoResource(2)), string(stateFile))
}

func TestAClaimThatComesAfterItsJobHasBegunToApplyChangesNothing(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	order := f.queueAndClaim(job.Apply)
	require.NoError(t, f.beginApply(order))

	late, err := f.st.ClaimJob(t.Context(), f.executor, order.Secret)
	require.NoError(t, err)
	assert.Nil(t, late)

	f.report(order, job.Report{State: stateWithNoResource(2), Result: succeeded})
	stateFile, err := f.stack.Pull(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, string(stateWithNoResource(2)), string(stateFile))
}

func TestAnExecutorThatKnowsNoWorkspacesGetsNoJobWithOne(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	require.NoError(t, f.stack.Set(t.Context(), stack.Edit{Set: stack.Settings{Workspace: "prod"}}))
	f.queue(job.Apply)
	require.Nil(t, f.claim())

	f.executor.Workspaces = true
	assert.Equal(t, "prod", f.claim().Workspace)
}

func TestAnExecutorWithABrokenSandboxLeavesAJobToOneThatCanRunIt(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	working := f.executor
	broken := f.executor
	broken.SandboxError = "there is no bwrap"
	queued := f.queue(job.Plan)

	connected := []job.Executor{broken, working}
	order, err := f.st.ClaimJob(t.Context(), broken, rand.Text(), connected...)
	require.NoError(t, err)
	require.Nil(t, order)

	connected = []job.Executor{broken}
	order, err = f.st.ClaimJob(t.Context(), broken, rand.Text(), connected...)
	require.NoError(t, err)
	assert.Equal(t, queued, order.Job)
}

func TestAClaimLooksPastAnyNumberOfJobsThatDoNotFit(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	for i := range 40 {
		other := f.model.Stack(fmt.Sprint("other", i))
		require.NoError(t, other.Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: templateRef, Workspace: "prod"}}))
		_, err := other.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
		require.NoError(t, err)
	}
	fitting := f.queue(job.Plan)

	assert.Equal(t, fitting, f.claim().Job)
	assert.Nil(t, f.claim())
}

func TestAClaimReadsOnlyTheStacksThatShareOutputs(t *testing.T) {
	if postgres != nil {
		t.Skip("PostgreSQL's plans depend on the rows that it has")
	}
	f := newStackFixture(t, template.Module{})
	f.queueAndClaim(job.Plan)

	db := openRawDatabase(t, f.location)
	var steps []string
	for _, statement := range f.st.Statements() {
		if strings.Contains(statement, "|| readers ||") {
			steps = append(steps, queryPlan(t, db, statement)...)
		}
	}
	assert.Contains(t, steps, "SEARCH stacks USING INDEX stacks_with_readers (model=?)")
}

func TestAClaimReadsPendingJobsInTheOrderOfAnIndex(t *testing.T) {
	if postgres != nil {
		t.Skip("PostgreSQL's plans depend on the rows that it has")
	}
	f := newStackFixture(t, template.Module{})
	require.Nil(t, f.claim())

	db := openRawDatabase(t, f.location)
	var steps []string
	for _, statement := range f.st.Statements() {
		if strings.Contains(statement, "status = 'pending' AND NOT waiting") {
			steps = append(steps, queryPlan(t, db, statement)...)
		}
	}
	assert.ElementsMatch(t, []string{
		"SEARCH jobs USING INDEX jobs_to_claim (status=? AND id>?)",
		"SEARCH jobs USING INDEX checks_to_claim (status=? AND id>?)",
	}, steps)
}
