package state

import (
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// This file refuses the jobs that would fail or do harm, before any engine is started.

// checkCanRunEngine refuses settings with which no engine should be started on a template.
func (t *stackTx) checkCanRunEngine(settings stack.Settings, source templateRow) error {
	if err := t.checkVariablesAreSet(settings, source); err != nil {
		return err
	}

	engine := t.EngineFor(source.Template)
	if engine.Version != "" && !source.RequiredVersion.Allows(engine) {
		return refuse(errors.NotValid, "template %s has the required_version %q, which %s does not meet; "+
			"push it again with --engine and --engine-version", source.Ref, source.RequiredVersion, engine)
	}

	if source.Backend != "" && t.State.Number == 0 && !settings.FreshState {
		return refuse(ErrConflict, "template %s keeps its state in a backend of its own (%s), which Croft does not read, "+
			"so an apply would create everything again; "+
			"bring that state over with: %s FILE; or start from nothing with: %s --fresh-state",
			source.Ref, source.Backend, t.command("state push"), t.command("set"))
	}
	return nil
}

func (t *stackTx) checkVariablesAreSet(settings stack.Settings, source templateRow) error {
	env, err := t.engineEnvironment(settings)
	if err != nil {
		return err
	}
	missing := settings.Missing(source.Module, env)
	if len(missing) == 0 {
		return nil
	}

	// A stack that is an instance gets its variables from its cloud.
	anySensitive := slices.ContainsFunc(missing, func(name string) bool { return isSensitive(source.Module, name) })
	var how string
	switch {
	case settings.Instance == nil:
		how = "by --var or --var-file to: " + t.command("set")
	case anySensitive:
		how = "as TF_VAR_NAME in the credential of cloud " + t.model.Cloud + ", since settings are not secret"
	default:
		how = fmt.Sprintf("with: croft cloud set %s var.%s=VALUE", t.model.Cloud, missing[0])
	}
	return refuse(errors.NotValid, "template %s needs a value for %s; give it %s", source.Ref, text.Join(missing), how)
}

// checkPlanCanBeApplied refuses a job that has no saved plan for this stack, and a plan that is stale.
// Source is the zero row if the plan's template has been removed.
func (t *stackTx) checkPlanCanBeApplied(plan *jobRow, source templateRow) error {
	stale := func(what string) error {
		return refuse(ErrConflict, "the plan of job %s is stale: %s since it was made; make another with: %s",
			plan.ID, what, t.command("plan"))
	}
	switch {
	case plan.Kind != job.Plan || plan.stackID != t.id:
		return refuse(errors.NotValid, "job %s is not a plan of stack %s", plan.ID, t.Name)
	case plan.Status != job.Succeeded:
		return refuse(ErrConflict, "job %s has saved no plan; its status is %s", plan.ID, plan.Status)
	case plan.appliedBy != 0:
		return refuse(ErrConflict, "the plan of job %s was already applied, by job %s; make another with: %s",
			plan.ID, plan.appliedBy, t.command("plan"))
	case plan.stateVersion != t.State.Number:
		return stale("the state has changed")
	case plan.stackRevision != t.revision:
		return stale("the stack's template, variables or other settings have changed, or another job has begun to apply")
	case plan.templateID != source.importJob:
		return stale("its template was removed")
	default:
		return nil
	}
}

// hasUnchosenWorkspace reports whether a user could have chosen a workspace for some settings, and has not.
func hasUnchosenWorkspace(settings stack.Settings) bool {
	return settings.Workspace == "" && settings.Instance == nil
}

// checkUnchosenWorkspace warns a new job whose template reads terraform.workspace while nobody has
// chosen one. It refuses such a job if it would apply its own plan over a state that was pushed.
func (t *stackTx) checkUnchosenWorkspace(j *jobRow, settings stack.Settings, source templateRow) error {
	if !source.UsesWorkspace || !hasUnchosenWorkspace(settings) {
		return nil
	}
	if j.Kind.Writes() {
		if err := t.checkStateIsOfDefaultWorkspace(settings); err != nil {
			return err
		}
	}
	return t.logToJob(j, job.Warning, fmt.Sprintf(
		"template %s reads terraform.workspace, which is %q until you choose one with: %s --workspace NAME",
		source.Ref, stack.DefaultWorkspace, t.command("set")))
}

// checkStateIsOfDefaultWorkspace refuses a state with resources that no job of this stack wrote. Such
// a state may be from another workspace, whose resources an apply without a review would replace.
func (t *stackTx) checkStateIsOfDefaultWorkspace(settings stack.Settings) error {
	current, err := t.stateVersion(t.State.Number)
	if err != nil {
		return err
	}
	if current.Resources == 0 || current.Job != 0 {
		return nil
	}
	return refuse(ErrConflict, "template %s reads terraform.workspace, and a state that was pushed or rolled back "+
		"does not say which workspace it is from; name that, even if it is default, with: %s --workspace NAME",
		settings.Template, t.command("set"))
}
