package stack

import (
	"fmt"

	"github.com/croftworks/croft/core/job"
)

// AutoFacts are what auto-apply must know besides a stack's own record.
type AutoFacts struct {
	// Obstacle says why nothing may be applied unasked now, such as a pause or an input that is about to change.
	Obstacle string

	// Tried is set if the present definition and inputs have been planned automatically, or if a person has begun to apply them.
	Tried bool

	// Plan is that automatic plan, with its review, and Apply the latest job that was to apply it. Each may be nil.
	Plan  *job.Job
	Apply *job.Job

	// Lost counts the automatic jobs whose executors were lost, since the last apply.
	Lost int
}

// maxLostAutoJobs bounds how often a lost job is repeated, since it may be what kills its executor.
const maxLostAutoJobs = 3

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
	apply := facts.Apply
	mayRepeat := func(j *job.Job) bool { return j.Status == job.Lost && !j.Applying && facts.Lost < maxLostAutoJobs }

	switch {
	case len(s.Unrecorded) > 0:
		return AutoWait, "auto-apply would create the unrecorded resources again"
	case facts.Obstacle != "":
		return AutoWait, "auto-apply waits: " + facts.Obstacle
	case !facts.Tried:
		return AutoPlan, ""
	case plan == nil:
		return AutoWait, "auto-apply does not repeat a person's apply"
	case !plan.Status.Final():
		return AutoWait, fmt.Sprintf("auto-apply plans in job %s", plan.ID)
	case mayRepeat(plan):
		return AutoPlan, ""
	case plan.Status != job.Succeeded:
		return AutoWait, describeFailedAuto(*plan)
	case apply != nil && apply.Status == job.Canceled:
		return AutoWait, describeFailedAuto(*apply)
	case plan.Review.Status == job.Stale:
		return AutoPlan, ""
	case plan.Review.Status == job.Discarded:
		return AutoWait, fmt.Sprintf("%s has discarded the automatic plan of job %s", plan.Review.DiscardedBy, plan.ID)
	case apply != nil && !apply.Status.Final():
		return AutoWait, ""
	case apply != nil && !mayRepeat(apply):
		return AutoWait, describeFailedAuto(*apply)
	case plan.Review.Status == job.Ready:
		return AutoApply, ""
	default:
		return AutoWait, fmt.Sprintf("the plan of job %s awaits approval", plan.ID)
	}
}

func describeFailedAuto(j job.Job) string {
	return fmt.Sprintf("auto-apply has stopped at job %s: %s", j.ID, j.Error)
}
