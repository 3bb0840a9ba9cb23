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
func (t *stackTx) checkCanRunEngine(j *jobRow, settings stack.Settings, source templateRow) error {
	if source.Absent {
		return refuse(ErrConflict, "stack %s has no code in Croft; apply it with a cloud block, or give it some with: %s --source DIR",
			t.Name, t.command("set"))
	}
	if j.Kind == job.Apply && t.Policy.Execution == stack.Local {
		return refuse(ErrConflict, "the runs of stack %s are local, so the code that Croft has may be out of date; "+
			"apply it with your own engine, or first run: %s --execution remote", t.Name, t.command("set"))
	}
	if err := t.checkVariablesAreSet(settings, source, j.Run != ""); err != nil {
		return err
	}

	if err := settings.CheckInputs(source.Module); err != nil {
		return invalid(err)
	}

	engine := t.EngineFor(source.Template)
	if engine.Version != "" && !source.RequiredVersion.Allows(engine) {
		return refuse(errors.NotValid, "template %s has the required_version %q, which %s does not meet; "+
			"push it again with --engine and --engine-version", source.Ref, source.RequiredVersion, engine)
	}

	// The backend of a plain engine that has asked for a run is Croft itself.
	if source.Backend != "" && j.Run == "" && t.State.Number == 0 && !settings.FreshState {
		return refuse(ErrConflict, "template %s keeps its state in a backend of its own (%s), which Croft does not read, "+
			"so an apply would create everything again; "+
			"bring that state over with: %s FILE; or start from nothing with: %s --fresh-state",
			source.Ref, source.Backend, t.command("state push"), t.command("set"))
	}
	return nil
}

func (t *stackTx) checkVariablesAreSet(settings stack.Settings, source templateRow, isOfRun bool) error {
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
	case isOfRun:
		how = "by -var, or in a file *.auto.tfvars"
	case source.Name == "":
		return refuse(errors.NotValid, "the directory needs a value for %s; give it by --var or --var-file", text.Join(missing))
	case settings.Instance == nil:
		how = "by --var or --var-file to: " + t.command("set")
	case anySensitive:
		how = "as TF_VAR_NAME in the credential of cloud " + t.model.Cloud + ", since settings are not secret"
	default:
		how = fmt.Sprintf("with: croft cloud set %s var.%s=VALUE", t.model.Cloud, missing[0])
	}
	return refuse(errors.NotValid, "template %s needs a value for %s; give it %s", source.Ref, text.Join(missing), how)
}

// hasUnchosenWorkspace reports whether a user could have chosen a workspace for some settings, and has not.
func hasUnchosenWorkspace(settings stack.Settings) bool {
	return settings.Workspace == "" && settings.Instance == nil
}

// checkUnchosenWorkspace warns a new job whose template reads terraform.workspace while nobody has
// chosen one. Over a state that was pushed, it refuses such a job if that applies its own plan, or is
// a run that can be applied.
func (t *stackTx) checkUnchosenWorkspace(j *jobRow, settings stack.Settings, source templateRow) error {
	if !source.UsesWorkspace || !hasUnchosenWorkspace(settings) {
		return nil
	}
	if j.Kind.Writes() || (j.Run != "" && j.Purpose.SavesPlan()) {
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
