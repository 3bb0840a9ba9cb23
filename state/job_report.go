package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// reportableOutcomes are the statuses that an executor's last report may have.
var reportableOutcomes = []job.Status{job.Succeeded, job.Failed, job.Canceled, job.Lost}

// Report takes what an executor has to tell, and answers whether the job is to stop. After the last
// report it takes no more, so a repeat of that one changes nothing.
func (d *Delivery) Report(ctx context.Context, report job.Report) (job.Stop, error) {
	// A state can be large, so it is parsed before the transaction.
	var written *stack.State
	if report.State != nil {
		parsed, err := stack.ParseState(report.State)
		if err != nil {
			return job.NoStop, invalid(err)
		}
		written = &parsed
	}
	if report.Result != nil && !slices.Contains(reportableOutcomes, report.Result.Status) {
		return job.NoStop, refuse(errors.NotValid, "%q is not how a job ends", report.Result.Status)
	}

	return withResult(ctx, d.st.write, func(t *tx) (job.Stop, error) {
		j, err := d.authenticate(t)
		if err != nil {
			return job.NoStop, err
		}
		if !j.Held {
			return job.NoStop, nil
		}
		if err := t.recordReport(j, report, written); err != nil {
			return job.NoStop, err
		}
		return j.Stop, t.saveJob(j)
	})
}

// recordReport stores a report. Written is its parsed state, or nil.
func (t *tx) recordReport(j *jobRow, report job.Report, written *stack.State) error {
	if err := t.appendExecutorLines(j, report.From, report.Lines); err != nil {
		return err
	}

	// The progress never goes back, and only success makes it whole.
	j.Percent = max(j.Percent, min(report.Percent, 99))

	changesStack := written != nil || len(report.Journal) > 0
	switch {
	case !changesStack && report.Result == nil:
		return nil
	case j.Applying:
		s, err := t.stackOfJob(j)
		if err != nil {
			return err
		}
		if err := s.recordApplyReport(j, report, written); err != nil {
			return err
		}
		return s.saveStack()
	case changesStack:
		return refuse(ErrConflict, "job %s was not allowed to apply, and has no state to deliver", j.ID)
	default:
		return t.recordResultWithoutApply(j, *report.Result)
	}
}

// recordResultWithoutApply takes the result of an import, a plan, or a job that ended before it
// could apply.
func (t *tx) recordResultWithoutApply(j *jobRow, result job.Result) error {
	if j.Phase() == job.PhaseAbandoned {
		if err := t.logToJob(j, job.Info, "its executor reports that the job changed nothing"); err != nil {
			return err
		}
		return t.advanceJob(j, job.Change{Event: job.Reported})
	}

	if result.Status == job.Failed && j.Stop != job.NoStop {
		// The job was canceled, and was refused permission to apply before its executor heard of that.
		result.Status = job.Canceled
		result.Error = string(job.Canceled)
	}
	if result.Status == job.Succeeded {
		if err := t.saveProduct(j, result); err != nil {
			return err
		}
	}
	if err := t.advanceJob(j, job.Change{Event: job.Reported, Outcome: result.Status, Reason: result.Error}); err != nil {
		return err
	}
	return t.continueRun(j)
}

// noteDrift records what a plan has found, if it is a full plan of what was last applied.
func (t *tx) noteDrift(plan *jobRow) error {
	isFullPlan := plan.Options.Whole() && !plan.Options.Destroy && !plan.Options.SkipRefresh && len(plan.Options.Replace) == 0
	if !isFullPlan || plan.Purpose == job.OfDirectory {
		return nil
	}
	s, err := t.stackOfJob(plan)
	if err != nil {
		return err
	}
	// While another job changes the resources, a plan cannot tell its work from drift.
	stackHasMovedOn := s.State.Number != plan.stateVersion || s.isHeld() || s.LastApplied > plan.ID
	if stackHasMovedOn || s.Drifted == plan.Changes.Any {
		return nil
	}

	settings, err := t.settingsOfJob(plan.ID)
	if err != nil {
		return err
	}
	isApplied, err := s.isLastApplied(settings)
	if err != nil || !isApplied {
		return err
	}
	s.Drifted = plan.Changes.Any
	return s.saveStack()
}

// saveProduct stores the template version of an import that has succeeded, or the saved plan of a plan.
func (t *tx) saveProduct(j *jobRow, result job.Result) error {
	switch {
	case j.Kind == job.Import && result.Module != nil:
		return t.addTemplateVersion(j, *result.Module)
	case j.Kind == job.Plan && result.Plan != nil && result.Plan.Files != nil:
		j.Engine = result.Plan.Engine
		j.Changes = result.Plan.Changes
		if err := t.noteDrift(j); err != nil {
			return err
		}
		return t.savePlan(j.ID, result.Plan.KeptFor(j.Purpose))
	default:
		return refuse(errors.NotValid, "a %s job cannot succeed with this result", j.Kind)
	}
}
