package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

// newAutoFixture returns a fixture whose stack has been applied, and has auto-apply.
func newAutoFixture(t *testing.T) *stackFixture {
	f := newStackFixture(t, sizeModule)
	f.runApply(stateWithID(1, "a", false))
	f.setPolicy("auto-apply", "true")
	require.Nil(t, f.tendAndClaim())
	return f
}

// makeCheckDue stands for the passing of the stacks' check-every.
func (f *stackFixture) makeCheckDue() {
	_, err := openRawDatabase(f.t, f.location).ExecContext(f.t.Context(), `UPDATE stacks SET check_due = 1 WHERE check_every <> 0`)
	require.NoError(f.t, err)
}

func TestAChangeIsAppliedAndThenPassedOnToItsReaders(t *testing.T) {
	f := newAutoFixture(t)
	reader := f.addReader("app")
	reader.runApply(stateWithResource(1))
	reader.setPolicy("auto-apply", "true")

	f.setSize("author", "2")
	reader.setPolicy("protect", "true")
	f.endPlan(f.tendAndClaim(), adds)
	apply := f.tendAndClaim()
	assert.Equal(t, "author", f.job(apply.Job).CreatedBy)
	assert.Nil(t, f.tendAndClaim())
	f.endApply(apply, stateWithID(2, "b", false))

	plan := f.tendAndClaim()
	assert.JSONEq(t, `{"size": "b"}`, string(plan.Variables))
	f.endPlan(plan, adds)
	f.endApply(f.tendAndClaim(), stateWithResource(2))
	assert.Nil(t, f.tendAndClaim())
	assert.False(t, reader.stackDetail().Outdated)
}

func TestAnAutomaticPlanThatDestroysWaitsForSomebodyWhoDidNotChangeTheStack(t *testing.T) {
	f := newAutoFixture(t)
	f.setSize("first", "2")
	f.setSize("second", "3")
	plan := f.endPlan(f.tendAndClaim(), replaces)

	assert.Nil(t, f.tendAndClaim())
	assert.Contains(t, f.stackDetail().Message, "awaits approval")
	assert.ErrorIs(t, f.approve(plan, "first"), errors.Forbidden)
	assert.ErrorIs(t, f.approve(plan, "second"), errors.Forbidden)

	require.NoError(t, f.approve(plan, "third"))
	assert.Equal(t, plan, f.job(f.tendAndClaim().Job).Plan)
}

func TestAutoApplyUndoesNoCancelAndRepeatsNoFailure(t *testing.T) {
	f := newAutoFixture(t)
	failed := job.Report{Result: &job.Result{Status: job.Failed, Error: "no room"}}

	f.setSize("author", "2")
	f.endPlan(f.tendAndClaim(), adds)
	apply := f.tendAndClaim()
	require.NoError(t, f.beginApply(apply))
	f.report(apply, failed)
	assert.Nil(t, f.tendAndClaim())
	assert.Contains(t, f.stackDetail().Message, "no room")

	_, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Apply, Edit: sizeEdit("3")})
	require.NoError(t, err)
	persons := f.claim()
	require.NoError(t, f.beginApply(persons))
	f.report(persons, job.Report{Result: &job.Result{Status: job.Canceled}})
	assert.Nil(t, f.tendAndClaim())
	_, err = f.stack.Push(t.Context(), "", stateWithResource(4), true)
	require.NoError(t, err)
	assert.Nil(t, f.tendAndClaim())

	f.endApply(f.queueAndClaim(job.Destroy), stateWithNoResource(5))
	f.setSize("author", "4")
	assert.Nil(t, f.tendAndClaim())
}

func TestAPauseHoldsAutoApply(t *testing.T) {
	f := newAutoFixture(t)
	require.NoError(t, f.model.SetPaused(t.Context(), true))
	f.setSize("author", "2")
	assert.Nil(t, f.tendAndClaim())

	require.NoError(t, f.model.SetPaused(t.Context(), false))
	assert.NotNil(t, f.tendAndClaim())
}

func TestADefinitionThatComesWhileAJobHoldsTheStackIsNotLost(t *testing.T) {
	f := newAutoFixture(t)
	f.setSize("author", "2")
	f.endPlan(f.tendAndClaim(), adds)
	apply := f.tendAndClaim()

	f.setSize("author", "3")
	f.endApply(apply, stateWithResource(2))

	assert.JSONEq(t, `{"size": "3"}`, string(f.tendAndClaim().Variables))
}

func TestACheckPlansWhatWasLastAppliedAndAnApplyEndsTheDrift(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.setSize("author", "2")
	f.runApply(stateWithResource(1))
	f.setPolicy("check-every", "3000d")
	f.setSize("author", "3")

	f.planAs("author", adds)
	assert.False(t, f.stackDetail().Drifted, "a plan of another definition says nothing of drift")

	f.makeCheckDue()
	check := f.tendAndClaim()
	assert.JSONEq(t, `{"size": "2"}`, string(check.Variables))
	assert.ErrorContains(t, f.applyPlan(f.endPlan(check, adds)), "only looked for drift")
	assert.True(t, f.stackDetail().Drifted)
	assert.Nil(t, f.tendAndClaim())

	// A check that an apply has overtaken has seen that apply's work.
	f.makeCheckDue()
	overtaken := f.tendAndClaim()
	f.runApply(stateWithResource(2))
	f.endPlan(overtaken, adds)
	assert.False(t, f.stackDetail().Drifted)
}

func TestChecksComeAfterPeoplesJobsAndTakeOnlyTheirShareOfAnExecutor(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.runApply(stateWithID(1, "a", false))
	for _, name := range []string{"a", "b"} {
		checked := f.addReader(name)
		checked.runApply(stateWithResource(1))
		checked.setPolicy("check-every", "3000d")
	}
	f.executor.Concurrency = 4
	f.makeCheckDue()
	f.tend()

	persons := f.queue(job.Plan)
	assert.Equal(t, persons, f.claim().Job)
	check := f.claim()
	assert.Nil(t, f.claim())

	f.endPlan(check, job.Changes{})
	assert.Equal(t, job.Check, f.job(f.claim().Job).Purpose)
}
