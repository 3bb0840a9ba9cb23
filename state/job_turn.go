package state

import (
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// When a job's turn comes, it gets the settings, the inputs and the state that its stack has at that
// moment. From then on executors can claim it.

// An agentSource is where the machines that a job declares get their agents.
type agentSource struct {
	controller launch.Controller

	// err says why the store of agent binaries cannot be used. Only a job that declares a new machine
	// needs that store, for the user data, and so only such a job is refused.
	err error
}

// agentSource must not be called inside a transaction.
func (st *State) agentSource() agentSource {
	discovery, err := st.Discovery()
	return agentSource{controller: discovery.Controller, err: err}
}

// takeTurn readies a waiting job of a stack that is not busy, and saves both.
func (t *stackTx) takeTurn(j *jobRow, edit stack.Edit, agents agentSource) error {
	if j.Kind.Writes() {
		if err := t.model.checkResumed(); err != nil {
			return err
		}
	}
	if j.Plan != 0 {
		return t.takeTurnWithSavedPlan(j)
	}
	return t.takeTurnWithOwnPlan(j, edit, agents)
}

func (t *stackTx) takeTurnWithOwnPlan(j *jobRow, edit stack.Edit, agents agentSource) error {
	if err := t.checkMayDestroy(j.Options); err != nil {
		return err
	}
	settings, source, err := t.settingsForTurn(j, edit)
	if err != nil {
		return err
	}
	if err := t.learnEngineFromState(); err != nil {
		return err
	}

	j.Tags = settings.Tags
	j.Engine = t.EngineFor(source.Template)
	j.RequiredVersion = source.RequiredVersion
	j.Workspace = settings.NamedWorkspace()
	j.edits = !t.WithoutInputs().SameAs(settings.WithoutInputs())

	nothingToDo, err := t.isDestroyOfEmptyState(j)
	if err != nil {
		return err
	}
	if nothingToDo {
		if err := t.bindJob(j, settings, source); err != nil {
			return err
		}
		return t.destroyEmptyState(j)
	}

	if j.Kind.Writes() {
		if err := t.checkApproved(nil); err != nil {
			return err
		}
	}
	settings, err = t.withInputsFor(j, settings)
	if err != nil {
		return err
	}
	if err := t.checkCanRunEngine(j, settings, source); err != nil {
		return err
	}
	if err := t.declareNewMachines(source.Machines, agents); err != nil {
		return err
	}
	if err := t.bindJob(j, settings, source); err != nil {
		return err
	}
	if err := t.checkUnchosenWorkspace(j, settings, source); err != nil {
		return err
	}
	return t.saveJobAndStack(j)
}

// settingsForTurn returns the settings of a job that makes its own plan, and what it runs.
func (t *stackTx) settingsForTurn(j *jobRow, edit stack.Edit) (stack.Settings, templateRow, error) {
	switch j.Purpose {
	case job.OfDirectory:
		directory, err := t.templateOfJob(j)
		if err != nil {
			return stack.Settings{}, templateRow{}, err
		}
		settings, err := t.settingsForDirectory(edit, directory.Template)
		return settings, directory, err

	case job.Check:
		applied, err := t.lastAppliedSettings()
		if err != nil {
			return stack.Settings{}, templateRow{}, err
		}
		if applied == nil {
			return stack.Settings{}, templateRow{}, refuse(ErrConflict, "stack %s has not been applied as a whole", t.Name)
		}
		source, err := t.templateAt(applied.Template)
		return *applied, source, err

	default:
		return t.previewEdit(edit)
	}
}

// settingsForDirectory returns the stack's settings for the plan of a directory. That may have dropped
// a variable, so the stack's values for those which it does not declare are left out.
func (t *stackTx) settingsForDirectory(edit stack.Edit, directory template.Template) (stack.Settings, error) {
	directory.Ref = t.Template
	settings, err := t.Merge(edit.WithoutUndeclared(t.Settings, directory.Module), directory)
	if err != nil {
		return stack.Settings{}, invalid(err)
	}
	return settings, nil
}

// withInputsFor gives a job's settings their inputs. A check and a destroy are about what was made, and
// so keep the inputs that it was made with.
func (t *stackTx) withInputsFor(j *jobRow, settings stack.Settings) (stack.Settings, error) {
	if j.Purpose == job.Check || j.Options.Destroy {
		return t.withPresentInputs(settings, settings.Inputs)
	}
	return t.withPresentInputs(settings, nil)
}

// learnEngineFromState gives a stack the engine that wrote its state, if it does not know that one.
// Release 0.1.0 did not note the engine of a state that was pushed.
func (t *stackTx) learnEngineFromState() error {
	if t.Engine != "" || t.State.Number == 0 {
		return nil
	}
	current, err := t.currentState()
	if err != nil {
		return err
	}
	t.Engine = current.Engine
	return nil
}

func (t *stackTx) declareNewMachines(keys []string, agents agentSource) error {
	newKeys, err := t.undeclaredKeys(keys)
	if err != nil || len(newKeys) == 0 {
		return err
	}
	if agents.err != nil {
		return errors.Trace(agents.err)
	}
	return t.addDeclarations(newKeys, agents.controller)
}

// checkPlanMayBeApplied refuses a plan that is stale, that lacks approvals, or that may not destroy.
func (t *stackTx) checkPlanMayBeApplied(plan *jobRow) error {
	if err := t.checkPlanIsOpen(plan); err != nil {
		return err
	}
	if t.inFleet && plan.Run != "" && plan.templateID != t.templateID {
		return refuse(ErrConflict, "the plan of job %s is of an upload, and a fleet file has declared stack %s since", plan.ID, t.Name)
	}
	if err := t.checkMayDestroy(plan.Options); err != nil {
		return err
	}
	changesNothing, err := t.changesNothing(plan)
	if err != nil || changesNothing {
		return err
	}
	return t.checkApproved(plan)
}

func (t *stackTx) takeTurnWithSavedPlan(j *jobRow) error {
	plan, err := t.requireJob(j.Plan)
	if err != nil {
		return err
	}
	if err := t.checkPlanMayBeApplied(plan); err != nil {
		return err
	}
	settings, err := t.bindToSavedPlan(j, plan)
	if err != nil {
		return err
	}
	source, err := t.templateAt(plan.Template)
	if err != nil {
		return err
	}
	if err := t.checkCanRunEngine(j, settings, source); err != nil {
		return err
	}

	changesNothing, err := t.changesNothing(plan)
	if err != nil {
		return err
	}
	if changesNothing && len(plan.Review.ApprovedBy) < t.Policy.Approvals {
		return t.applyEmptyPlan(j, settings)
	}
	return t.saveJobAndStack(j)
}

// bindToSavedPlan is bindJob for a job that applies a plan. It returns the plan's settings.
func (t *stackTx) bindToSavedPlan(j, plan *jobRow) (stack.Settings, error) {
	source, err := t.templateAt(plan.Template)
	if err != nil {
		return stack.Settings{}, err
	}
	settings, err := t.settingsOfJob(plan.ID)
	if err != nil {
		return stack.Settings{}, err
	}

	// The job needs of its executor all that the plan did.
	required := plan.Requirements
	required.Kind = j.Kind
	required.Purpose = j.Purpose
	j.Requirements = required
	j.edits = !t.WithoutInputs().SameAs(settings.WithoutInputs())
	return settings, t.bindJob(j, settings, source)
}

// bindJob gives a job its settings and the stack's present state. A job that writes holds the stack
// from now on. The caller saves both.
func (t *stackTx) bindJob(j *jobRow, settings stack.Settings, source templateRow) error {
	j.Template = source.Ref
	j.templateID = source.importJob
	j.workdir = source.Workdir
	j.Commit = source.Commit
	j.Identity = t.Policy.Identity != ""
	j.stackRevision = t.revision
	j.stateVersion = t.State.Number
	j.originalStateVersion = t.State.Number

	byOperator, err := t.pushedByOperator(j.templateID)
	if err != nil {
		return err
	}
	j.Confined = j.Confined || byOperator || t.confined
	if j.Purpose == job.Check {
		// The check runs what that job ran, which may be an operator's though the stack's own settings no longer are.
		applied, err := t.requireJob(t.LastApplied)
		if err != nil {
			return err
		}
		j.Confined = j.Confined || applied.Confined
	}

	current, err := t.stateVersion(t.State.Number)
	if err != nil {
		return err
	}
	j.Sandbox = t.Sandbox.ForJob(current.Resources > 0)

	if err := t.advanceOwnJob(j, job.Change{Event: job.TurnCame}); err != nil {
		return err
	}
	if j.Kind.Writes() {
		t.Job = j.ID
	}
	if err := t.warnOfUnrecordedResources(j); err != nil {
		return err
	}
	if j.Purpose != job.Check {
		if err := t.saveSettingChanges(j, settings, source.Module); err != nil {
			return err
		}
	}
	return t.saveJSONPayload(j.ID, settingsPayload, settings)
}

func (t *stackTx) warnOfUnrecordedResources(j *jobRow) error {
	unrecorded, err := t.unrecordedResources()
	if err != nil || len(unrecorded) == 0 {
		return err
	}
	return t.logToJob(j, job.Warning, fmt.Sprintf("the state lacks %s, which an apply creates again and a destroy leaves; see: %s",
		text.Count(len(unrecorded), "resource"), t.command("show")))
}

func (t *stackTx) saveJobAndStack(j *jobRow) error {
	if err := t.saveJob(j); err != nil {
		return err
	}
	return t.saveStack()
}
