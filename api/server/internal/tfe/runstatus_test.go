package tfe

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
)

// TestNoEngineExitsWithZeroForARunThatWasNotApplied goes through every way in which a run with changes can come to rest.
func TestNoEngineExitsWithZeroForARunThatWasNotApplied(t *testing.T) {
	unsuccessful := []job.Status{job.Failed, job.Canceled, job.Lost}
	planned := job.Job{Status: job.Succeeded, CreatedBy: "author", Changes: job.Changes{Any: true}}
	planned.Kind = job.Plan
	planned.Run = job.Interactive
	changed := func(change func(*job.Job)) job.Run {
		plan := planned
		change(&plan)
		return job.Run{Plan: plan}
	}

	runs := []job.Run{
		changed(func(plan *job.Job) { plan.Stop = job.Interrupt }),
		changed(func(plan *job.Job) { plan.Review.DiscardedBy = "another" }),
	}
	for _, status := range unsuccessful {
		runs = append(runs, changed(func(plan *job.Job) { plan.Status = status }), job.Run{Plan: planned, Apply: &job.Job{Status: status}})
	}
	for _, run := range runs {
		assert.Contains(t, []runStatus{runCanceled, runErrored}, statusOfRun(run), "%+v", run)
		assert.NotEqual(t, phasePending, statusOfApply(run), "the engine would wait for ever: %+v", run)
	}

	// For these the engine goes on to ask for the apply, which is refused.
	for _, review := range []job.ReviewStatus{job.AwaitingApproval, job.Stale} {
		assert.True(t, actionsOfRun(changed(func(plan *job.Job) { plan.Review.Status = review })).IsConfirmable, review)
	}
}

func TestAnEngineLearnsOfAFailedApplyOnlyOnceItFollowsItsLog(t *testing.T) {
	run := job.Run{Plan: job.Job{Status: job.Succeeded, Changes: job.Changes{Any: true}}, Apply: &job.Job{Status: job.Failed}}
	run.Plan.Run = job.AutoApproved
	assert.Equal(t, runApplying, statusForEngine(run))
	run.ApplyFollowed = true
	assert.Equal(t, runErrored, statusForEngine(run))
}

func TestCtrlCCancelsARunOnlyUntilItApplies(t *testing.T) {
	planned := job.Job{Status: job.Succeeded}
	assert.True(t, actionsOfRun(job.Run{Plan: job.Job{Status: job.Running}}).IsCancelable)
	assert.True(t, actionsOfRun(job.Run{Plan: planned, Apply: &job.Job{Status: job.Pending}}).IsCancelable)
	assert.False(t, actionsOfRun(job.Run{Plan: planned, Apply: &job.Job{Status: job.Running, Applying: true}}).IsCancelable)
}
