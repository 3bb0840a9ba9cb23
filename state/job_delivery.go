package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// Delivery is the backend of whoever holds one job's pass. Through it an executor asks for
// permission to apply, and reports on the job.
type Delivery struct {
	st   *State
	pass job.Pass
}

// Delivery returns the backend for whoever claims to hold a job. Nothing is checked yet.
func (st *State) Delivery(pass job.Pass) *Delivery {
	return &Delivery{st: st, pass: pass}
}

// Check returns an Unauthorized error unless the pass is good.
func (d *Delivery) Check(ctx context.Context) error {
	_, err := withResult(ctx, d.st.read, d.authenticate)
	return err
}

// authenticate returns the job of the pass, if the pass is good.
func (d *Delivery) authenticate(t *tx) (*jobRow, error) {
	j, err := t.findJob(d.pass.Job)
	if err != nil {
		return nil, err
	}
	if j == nil || !sameSecret(j.passHash, hashSecretAsText(d.pass.Secret)) {
		return nil, refuse(errors.Unauthorized, "the controller does not know this job")
	}
	return j, nil
}

// BeginApply lets the job change its stack, unless it has been given up or canceled. From now on the
// job's settings are the stack's, and no other plan can be applied. A repeat changes nothing.
func (d *Delivery) BeginApply(ctx context.Context, intent job.ApplyIntent) error {
	if err := intent.Engine.Validate(); err != nil {
		return invalid(err)
	}
	return d.st.write(ctx, func(t *tx) error {
		j, err := d.authenticate(t)
		if err != nil {
			return err
		}
		if !j.Kind.Writes() || !j.Allows(job.ApplyBegun) {
			return refuse(ErrConflict, "job %s may not apply: it is a %s, and %s", j.ID, j.Kind, j.Status)
		}
		if j.Stop != job.NoStop {
			return refuse(ErrConflict, "job %s is canceled", j.ID)
		}
		if j.Applying {
			return nil
		}

		s, err := t.stackOfJob(j)
		if err != nil {
			return err
		}
		if err := s.beginApply(j, intent); err != nil {
			return err
		}
		return s.saveStack()
	})
}

func (t *stackTx) beginApply(j *jobRow, intent job.ApplyIntent) error {
	settings, err := t.settingsOfJob(j.ID)
	if err != nil {
		return err
	}
	source, err := t.templateAt(j.Template)
	if err != nil {
		return err
	}
	if err := t.checkMayStillApply(j, settings); err != nil {
		return err
	}
	if err := t.checkPlanSuitsSandboxChoice(j); err != nil {
		return err
	}
	if intent.ReadsWorkspace && hasUnchosenWorkspace(settings) {
		if err := t.checkStateIsOfDefaultWorkspace(settings); err != nil {
			return err
		}
	}

	if err := t.takeOverStack(j, settings); err != nil {
		return err
	}
	t.Sandbox = t.Sandbox.AfterApply(j.sandboxed)
	t.Engine = intent.Engine.Name
	t.Status = stack.Destroying
	if j.Kind == job.Apply {
		t.Status = stack.Applying
		if err := t.prepareDeclaredMachines(source.Machines, intent.Machines); err != nil {
			return err
		}
	}

	j.Engine = intent.Engine
	j.Changes = intent.Changes
	return t.advanceOwnJob(j, job.Change{Event: job.ApplyBegun})
}

// checkMayStillApply asks again what was asked when the job was queued, since the answers may have changed while it planned.
func (t *stackTx) checkMayStillApply(j *jobRow, settings stack.Settings) error {
	var plan *jobRow
	if j.Plan != 0 {
		var err error
		plan, err = t.requireJob(j.Plan)
		if err != nil {
			return err
		}
	}
	if err := t.checkApproved(plan); err != nil {
		return err
	}

	if j.edits && j.stackRevision != t.revision {
		return refuse(ErrConflict, "the settings of stack %s have changed since job %s was queued with others; try again", t.Name, j.ID)
	}
	if j.Options.Destroy {
		return t.checkMayDestroy(j.Options)
	}
	if j.edits && len(settings.VarsFrom) > 0 {
		if err := t.model.checkInputGraph(map[string]inventory.OutputRefs{t.Name: settings.VarsFrom}); err != nil {
			return err
		}
	}
	return t.checkInputsStay(settings)
}
