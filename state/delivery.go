package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// Delivery is the backend of whoever holds one job's pass.
type Delivery struct {
	st   *State
	pass job.Pass
}

// Delivery returns the backend for whoever claims to hold a job.
func (st *State) Delivery(pass job.Pass) *Delivery { return &Delivery{st: st, pass: pass} }

func (d *Delivery) own(t *tx) (*jobRow, error) {
	j, err := t.job(d.pass.Job)
	if errors.Is(err, errors.NotFound) || (err == nil && !sameSecret(j.passHash, textHash(d.pass.Secret))) {
		return nil, refuse(errors.Unauthorized, "the controller does not know this job")
	}
	return j, err
}

// Check returns an Unauthorized error unless the pass is good.
func (d *Delivery) Check(ctx context.Context) error {
	_, err := reads(ctx, d.st, d.own)
	return err
}

// BeginApply lets the job change its stack, if it still holds that. From now on
// its settings are the stack's, and no other plan can be applied.
func (d *Delivery) BeginApply(ctx context.Context, intent job.ApplyIntent) error {
	if err := intent.Engine.Validate(); err != nil {
		return invalid(err)
	}
	return d.st.write(ctx, func(t *tx) error {
		j, err := d.own(t)
		switch {
		case err != nil:
			return err
		case j.Status != job.Running || !j.held || !j.Kind.Writes():
			return refuse(ErrConflict, "job %s may not apply: it is a %s, and %s", j.ID, j.Kind, j.Status)
		case j.Stop != job.NoStop:
			return refuse(ErrConflict, "job %s is canceled", j.ID)
		case j.applying:
			return nil
		}
		s, err := t.stackOf(j)
		if err != nil {
			return err
		}
		return s.beginApply(j, intent)
	})
}

func (t *stackTx) beginApply(j *jobRow, intent job.ApplyIntent) error {
	settings, err := t.settingsOf(j)
	if err != nil {
		return err
	}
	source, err := t.template(j.Template)
	if err != nil {
		return err
	}
	if err := t.checkSandbox(j); err != nil {
		return err
	}
	if intent.ReadsWorkspace {
		if err := t.checkWorkspaceKnown(settings); err != nil {
			return err
		}
	}
	t.Sandbox = t.Sandbox.AfterApply(j.sandboxed)
	j.applying, j.Engine, j.Changes = true, intent.Engine, intent.Changes
	if err := t.rememberSecrets(); err != nil {
		return err
	}
	t.adopt(settings, j.template)
	// What it is applied with is remembered too, since an instance's cloud may be given another credential.
	if err := t.rememberSecrets(); err != nil {
		return err
	}
	t.revision++
	t.Engine, t.Status = intent.Engine.Name, stack.Destroying
	if j.Kind == job.Apply {
		t.Status = stack.Applying
		if err := t.prepareMachines(source.Machines, intent.Machines); err != nil {
			return err
		}
	}
	if err := t.exec(`UPDATE jobs SET applied_by = $2 WHERE id = $1`, j.Plan, j.ID); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM payloads WHERE part = $2 AND job IN (SELECT id FROM jobs WHERE stack = $1)`, t.id, filesPart); err != nil {
		return err
	}
	if err := t.saveJob(j); err != nil {
		return err
	}
	return t.saveStack()
}

// Report takes what an executor has to tell, and answers whether the job is to stop.
// After the last report, it takes no more.
func (d *Delivery) Report(ctx context.Context, report job.Report) (job.Stop, error) {
	var written *stack.State
	if report.State != nil {
		parsed, err := stack.ParseState(report.State)
		if err != nil {
			return job.NoStop, invalid(err)
		}
		written = &parsed
	}
	if r := report.Result; r != nil && !slices.Contains([]job.Status{job.Succeeded, job.Failed, job.Canceled, job.Lost}, r.Status) {
		return job.NoStop, refuse(errors.NotValid, "%q is not how a job ends", r.Status)
	}
	return writes(ctx, d.st, func(t *tx) (job.Stop, error) {
		j, err := d.own(t)
		if err != nil || !j.held {
			return job.NoStop, err
		}
		if err := t.takeReport(j, report, written); err != nil {
			return job.NoStop, err
		}
		return j.Stop, t.saveJob(j)
	})
}

func (t *tx) takeReport(j *jobRow, report job.Report, written *stack.State) error {
	if err := t.hear(j, report.From, report.Lines); err != nil {
		return err
	}
	j.Percent = max(j.Percent, min(report.Percent, 99))
	switch changed := written != nil || len(report.Journal) > 0; {
	case !changed && report.Result == nil:
		return nil
	case j.applying:
		s, err := t.stackOf(j)
		if err != nil {
			return err
		}
		if err := s.reportApply(j, report, written); err != nil {
			return err
		}
		return s.saveStack()
	case changed:
		return refuse(ErrConflict, "job %s was not allowed to apply, and has no state to deliver", j.ID)
	}
	return t.conclude(j, *report.Result)
}

// conclude takes the result of a job that applied nothing.
func (t *tx) conclude(j *jobRow, result job.Result) (err error) {
	j.held = false
	switch {
	case j.Status.Final():
		return t.remark(j, job.Info, "its executor reports that the job changed nothing")
	case result.Status == job.Failed && j.Stop != job.NoStop:
		// It was refused leave to apply before it had heard why.
		result.Status, result.Error = job.Canceled, string(job.Canceled)
	case result.Status != job.Succeeded:
	case j.Kind == job.Import && result.Module != nil:
		err = t.addVersion(j, *result.Module)
	case j.Kind == job.Plan && result.Plan != nil && result.Plan.Files != nil:
		j.Engine, j.Changes = result.Plan.Engine, result.Plan.Changes
		err = t.putPlan(j, result.Plan)
	default:
		err = refuse(errors.NotValid, "a %s job cannot succeed with this result", j.Kind)
	}
	if err != nil {
		return err
	}
	return t.endAlone(j, result.Status, result.Error)
}

func (t *tx) putPlan(j *jobRow, plan *job.SavedPlan) error {
	if plan == nil {
		return nil
	}
	for p, data := range map[part][]byte{diffPart: []byte(plan.Diff), jsonPart: plan.JSON, filesPart: plan.Files} {
		if err := t.putPayload(j.ID, p, data); err != nil {
			return err
		}
	}
	return nil
}

func (t *stackTx) reportApply(j *jobRow, report job.Report, written *stack.State) error {
	if err := t.note(j, report.Journal); err != nil {
		return err
	}
	if written != nil {
		if err := t.takeState(j, *written); err != nil {
			return err
		}
	}
	if report.Result == nil && j.Status == job.Running {
		return nil
	}
	current, err := t.state(t.State.Number)
	if err != nil {
		return err
	}
	if err := t.reconcile(current); err != nil || report.Result == nil {
		return err
	}
	return t.concludeApply(j, *report.Result, current)
}

func (t *stackTx) concludeApply(j *jobRow, result job.Result, current stack.State) error {
	if result.Status == job.Lost {
		// The job stays with its executor, which may be able to deliver it later.
		if t.Job == j.ID {
			t.Status = stack.Locked
		}
		return t.finish(j, job.Lost, result.Error)
	}
	j.held = false
	if err := t.putPlan(j, result.Plan); err != nil {
		return err
	}
	// The record of the machines follows the current state, and so not a side version.
	if t.Job == 0 && t.State.Number == j.state && j.state != j.origin {
		t.Job = j.ID
	}
	if t.Job == j.ID {
		if err := t.settleMachines(j, result.Status, current); err != nil {
			return err
		}
	}
	switch {
	case j.Status.Final():
		return t.concludeLate(j, result)
	case result.Status != job.Succeeded:
		return t.end(j, result.Status, result.Error)
	case j.Kind == job.Apply:
		return t.awaitAgents(j)
	}
	return t.endDestroy(j)
}

// endDestroy ends a destroy that has done all that it could. That is no success
// while something that the stack made may still be running.
func (t *stackTx) endDestroy(j *jobRow) error {
	left, err := t.journal(0)
	if err != nil {
		return err
	}
	if len(left) == 0 || !j.Options.Whole() {
		return t.end(j, job.Succeeded, "")
	}
	return t.end(j, job.Failed, fmt.Sprintf("all that the state had is destroyed, but not %s; see: %s", text.Count(len(left), "unrecorded resource"), t.command("show")))
}

// concludeLate takes the result of a job that was lost, and stays so.
func (t *stackTx) concludeLate(j *jobRow, result job.Result) error {
	side, err := one[int](t.tx, `SELECT number FROM states WHERE stack = $1 AND job = $2 AND side`, t.id, j.ID)
	if err != nil {
		return err
	}
	j.Error = fmt.Sprintf("its executor was lost, and came back with its state and the result: %s", result.Status)
	if side != 0 && t.Job != j.ID {
		j.Error += fmt.Sprintf("; the stack had moved on, so that state is the side version %d", side)
	}
	t.release(j, result.Status)
	return t.remark(j, job.Warning, j.Error)
}

// finish gives a job its final status. The caller sees to its stack.
func (t *tx) finish(j *jobRow, status job.Status, why string) error {
	j.Status, j.Error, j.Ended, j.Joining = status, text.Line(why), t.now, false
	t.notify(topic{kind: leasesTopic})
	if status == job.Succeeded {
		j.Percent = 100
	} else if j.Kind == job.Import {
		if err := t.exec(`DELETE FROM archives WHERE id = $1`, j.ID); err != nil {
			return err
		}
	}
	return t.saveJob(j)
}

// end finishes a job of this stack. The caller saves the stack.
func (t *stackTx) end(j *jobRow, status job.Status, why string) error {
	t.release(j, status)
	return t.finish(j, status, why)
}

// endAlone finishes a job, in a transaction that has not read its stack.
func (t *tx) endAlone(j *jobRow, status job.Status, why string) error {
	if !j.Kind.Writes() {
		return t.finish(j, status, why)
	}
	s, err := t.stackOf(j)
	if err != nil {
		return err
	}
	if err := s.end(j, status, why); err != nil {
		return err
	}
	return s.saveStack()
}

// release frees the stack, if the job holds it.
func (t *stackTx) release(j *jobRow, outcome job.Status) {
	if t.Job != j.ID {
		return
	}
	t.Job = 0
	switch {
	case !j.applying:
	case outcome != job.Succeeded:
		t.Status = stack.Failed
	case j.Kind == job.Destroy && j.Options.Whole():
		t.Status = stack.Destroyed
	default:
		t.Status = stack.Applied
	}
}
