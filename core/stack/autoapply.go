package stack

import (
	"fmt"

	"github.com/croftworks/croft/core/job"
)

// AutoFacts are what auto-apply must know besides a stack's own record.
type AutoFacts struct {
	// Hindrance says why nothing may be applied unasked now, such as a pause or an input that is about to change.
	Hindrance string

	// Tried is set if the present definition and inputs have been planned automatically, or if a person has begun to apply them.
	Tried bool

	// Plan is that automatic plan, with its review, and Apply the latest job that was to apply it. Each may be nil.
	Plan  *job.Job
	Apply *job.Job
}

// An AutoStep is what auto-apply does next.
type AutoStep int

// The steps.
const (
	AutoWait AutoStep = iota
	AutoPlan
	AutoApply
)

// NextAutoStep decides what auto-apply does with a stack. If it waits, the message may tell a user for what.
//
// Each definition is tried once. So a failure, a cancel and a discard all stand until something changes.
func (s Stack) NextAutoStep(facts AutoFacts) (_ AutoStep, message string) {
	if !s.Policy.AutoApply || !s.Outdated || s.Job != 0 {
		return AutoWait, ""
	}
	plan := facts.Plan

	switch {
	case len(s.Unrecorded) > 0:
		return AutoWait, "auto-apply would create the unrecorded resources again"
	case facts.Hindrance != "":
		return AutoWait, "auto-apply waits: " + facts.Hindrance
	case !facts.Tried:
		return AutoPlan, ""
	case plan == nil:
		return AutoWait, "auto-apply does not repeat a person's apply"
	case !plan.Status.Final():
		return AutoWait, fmt.Sprintf("auto-apply plans in job %s", plan.ID)
	case plan.Status != job.Succeeded:
		return AutoWait, describeFailedAuto(*plan)
	case plan.Review.Status == job.Stale:
		return AutoPlan, ""
	case plan.Review.Status == job.Discarded:
		return AutoWait, fmt.Sprintf("%s has discarded the automatic plan of job %s", plan.Review.DiscardedBy, plan.ID)
	case facts.Apply != nil && facts.Apply.Status.Final():
		return AutoWait, describeFailedAuto(*facts.Apply)
	case facts.Apply != nil:
		return AutoWait, ""
	case plan.Review.Status == job.Ready:
		return AutoApply, ""
	default:
		return AutoWait, fmt.Sprintf("the plan of job %s awaits approval", plan.ID)
	}
}

func describeFailedAuto(j job.Job) string {
	return fmt.Sprintf("auto-apply has stopped at job %s: %s", j.ID, j.Error)
}
