package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

func TestAutoApplyTriesEachDefinitionOnce(t *testing.T) {
	planned := func(status job.ReviewStatus) stack.AutoFacts {
		return stack.AutoFacts{Tried: true, Plan: &job.Job{ID: 7, Status: job.Succeeded, Review: job.Review{Status: status}}}
	}
	lostPlan := &job.Job{ID: 7, Status: job.Lost}
	lostApply := planned(job.Ready)
	lostApply.Apply = &job.Job{ID: 8, Status: job.Lost}
	canceledApply := planned(job.Stale)
	canceledApply.Apply = &job.Job{ID: 8, Status: job.Canceled}

	for name, test := range map[string]struct {
		facts   stack.AutoFacts
		step    stack.AutoStep
		message string
	}{
		"a new definition":      {step: stack.AutoPlan},
		"a pause":               {facts: stack.AutoFacts{Obstacle: "paused"}, message: "paused"},
		"a person's apply":      {facts: stack.AutoFacts{Tried: true}, message: "does not repeat"},
		"a plan that runs":      {facts: stack.AutoFacts{Tried: true, Plan: &job.Job{ID: 7, Status: job.Running}}, message: "job 7"},
		"a plan that failed":    {facts: stack.AutoFacts{Tried: true, Plan: &job.Job{ID: 7, Status: job.Failed}}, message: "stopped at job 7"},
		"a plan that is lost":   {facts: stack.AutoFacts{Tried: true, Plan: lostPlan, Lost: 1}, step: stack.AutoPlan},
		"a plan lost too often": {facts: stack.AutoFacts{Tried: true, Plan: lostPlan, Lost: 3}, message: "stopped at job 7"},
		"an apply lost at once": {facts: lostApply, step: stack.AutoApply},
		"a plan that is ready":  {facts: planned(job.Ready), step: stack.AutoApply},
		"a plan that waits":     {facts: planned(job.AwaitingApproval), message: "awaits approval"},
		"a plan that is stale":  {facts: planned(job.Stale), step: stack.AutoPlan},
		"a discarded plan":      {facts: planned(job.Discarded), message: "discarded"},
		"an apply was canceled": {facts: canceledApply, message: "stopped at job 8"},
	} {
		outdated := stack.Stack{Outdated: true, Policy: stack.Policy{AutoApply: true}}
		step, message := outdated.NextAutoStep(test.facts)
		assert.Equal(t, test.step, step, name)
		assert.Contains(t, message, test.message, name)
	}
}

func TestAutoApplyLeavesAloneWhatIsCurrentBusyOrIncomplete(t *testing.T) {
	auto := stack.Policy{AutoApply: true}
	for _, s := range []stack.Stack{
		{Outdated: true},
		{Policy: auto},
		{Policy: auto, Outdated: true, Job: 3},
		{Policy: auto, Outdated: true, Unrecorded: []stack.Unrecorded{{Job: 3}}},
	} {
		step, _ := s.NextAutoStep(stack.AutoFacts{})
		assert.Equal(t, stack.AutoWait, step, "%+v", s)
	}
}
