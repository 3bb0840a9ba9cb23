package tfe

import "github.com/croftworks/croft/core/job"

// An engine exits with 1 only if its run is canceled or errored, or if a call fails. It exits with 0, and says
// nothing, for a plan that is not confirmable. So a plan that somebody may mean to apply stays confirmable,
// whatever it lacks, and it is the call to apply it that is refused.
//
// No run is ever "pending". With -lock-timeout an engine would cancel such a run, and exit with 0.

type runStatus string

const (
	runPlanQueued         runStatus = "plan_queued"
	runPlanning           runStatus = "planning"
	runPlanned            runStatus = "planned"
	runPlannedAndSaved    runStatus = "planned_and_saved"
	runPlannedAndFinished runStatus = "planned_and_finished"
	runApplyQueued        runStatus = "apply_queued"
	runApplying           runStatus = "applying"
	runApplied            runStatus = "applied"
	runDiscarded          runStatus = "discarded"
	runCanceled           runStatus = "canceled"
	runErrored            runStatus = "errored"
)

func statusOfRun(run job.Run) runStatus {
	if run.Apply != nil {
		return statusByJob(*run.Apply, runApplyQueued, runApplying, runApplied)
	}
	return statusByJob(run.Plan, runPlanQueued, runPlanning, statusOfFinishedPlan(run.Plan))
}

// statusForEngine does not say that an apply has ended until its engine has come to it. An apply can fail
// before the engine has read the plan. The engine would then exit at once, and would never show why.
func statusForEngine(run job.Run) runStatus {
	if awaitsFollower(run) && run.Apply.Status.Final() {
		return runApplying
	}
	return statusOfRun(run)
}

// awaitsFollower reports whether an engine is sure to ask for the log of a run's apply, and has not yet.
func awaitsFollower(run job.Run) bool {
	return run.Plan.Run == job.AutoApproved && run.Plan.Changes.Any && run.Apply != nil && !run.ApplyFollowed
}

func statusByJob(j job.Job, pending, running, succeeded runStatus) runStatus {
	switch j.Status {
	case job.Pending:
		return pending
	case job.Running:
		return running
	case job.Succeeded:
		return succeeded
	case job.Canceled:
		return runCanceled
	default:
		return runErrored
	}
}

// statusOfFinishedPlan is for a plan that has succeeded, and that no job was to apply.
func statusOfFinishedPlan(plan job.Job) runStatus {
	switch {
	case plan.Stop != job.NoStop:
		return runCanceled
	case plan.Review.DiscardedBy == plan.CreatedBy:
		return runDiscarded
	case plan.Review.DiscardedBy != "":
		// An engine that had not begun to ask would exit with 0 for a run that is discarded.
		return runCanceled
	case plan.Run == job.Saved:
		return runPlannedAndSaved
	case plan.Run == job.Speculative || !plan.Changes.Any:
		return runPlannedAndFinished
	default:
		return runPlanned
	}
}

type runActions struct {
	IsCancelable  bool `json:"is-cancelable"`
	IsConfirmable bool `json:"is-confirmable"`
	IsDiscardable bool `json:"is-discardable"`
}

func actionsOfRun(run job.Run) runActions {
	status := statusOfRun(run)
	awaitsAnswer := status == runPlanned || status == runPlannedAndSaved
	mayTryAgain := run.Plan.Run == job.Saved && run.Apply != nil && run.Apply.Status.Final() && !run.Apply.Applying

	// An engine tells its user that Ctrl-C does not stop an apply which has begun.
	active := run.Active()
	return runActions{
		IsCancelable:  active != nil && !active.Applying,
		IsConfirmable: awaitsAnswer || mayTryAgain,
		IsDiscardable: awaitsAnswer && run.Plan.HasSavedPlan(),
	}
}

// A phaseStatus is that of a run's plan, or of its apply.
type phaseStatus string

const (
	phasePending     phaseStatus = "pending"
	phaseUnreachable phaseStatus = "unreachable"
)

var phaseStatuses = map[job.Status]phaseStatus{
	job.Pending:   "queued",
	job.Running:   "running",
	job.Succeeded: "finished",
	job.Canceled:  "canceled",
	job.Failed:    "errored",
	job.Lost:      "errored",
}

func statusOfApply(run job.Run) phaseStatus {
	switch {
	case run.Apply != nil:
		return phaseStatuses[run.Apply.Status]
	case run.Active() != nil || actionsOfRun(run).IsConfirmable:
		return phasePending
	default:
		return phaseUnreachable
	}
}
