package state

import "github.com/croftworks/croft/core/stack"

// checkWorkspaceKnown refuses an apply that nobody has reviewed, of a template that reads terraform.workspace,
// over a state that was pushed. That state may be from another workspace, whose resources would be replaced.
func (t *stackTx) checkWorkspaceKnown(settings stack.Settings) error {
	if settings.Workspace != "" || settings.Instance != nil {
		return nil
	}
	current, err := t.version(t.State.Number)
	if err != nil || current.Resources == 0 || current.Job != 0 {
		return err
	}
	return refuse(ErrConflict, "template %s reads terraform.workspace, and a state that was pushed or rolled back "+
		"does not say which workspace it is from; name that, even if it is default, with: %s --workspace NAME",
		settings.Template, t.command("set"))
}
