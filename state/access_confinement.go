package state

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// Code that runs on a controller's host can read the controller's key, so only an admin may choose
// any. A job that has an operator's code is marked as confined, and no built-in executor takes it.
// The checks here refuse such a job early, where it could otherwise wait for ever.

// builtInExecutorTakes reports whether a controller's own executor could take a job with some tags.
func (t *tx) builtInExecutorTakes(tags job.Tags) (bool, error) {
	if len(tags) > 0 {
		return false, nil
	}
	// That executor has a token for as long as any controller runs one.
	return store.Value[bool](t, `SELECT TRUE FROM tokens WHERE name = $1 LIMIT 1`, access.BuiltInName)
}

// checkActorMayGive refuses an operator who gives something, such as "a template", to jobs whose
// tags would send them to the built-in executor.
func (t *tx) checkActorMayGive(what string, tags job.Tags) error {
	if !t.actor.confined() {
		return nil
	}
	builtIn, err := t.builtInExecutorTakes(tags)
	if err != nil || !builtIn {
		return err
	}
	return refuse(errors.Forbidden, "only an admin may give the built-in executor %s, since it runs on the controller's host; "+
		"choose another executor with --executor-tag", what)
}

// checkEditIsConfined refuses an edit of the stack that would bring an operator's code to the
// built-in executor. It is given the settings after the edit, and their template.
func (t *stackTx) checkEditIsConfined(edit stack.Edit, edited stack.Settings, source templateRow) error {
	if len(edited.Tags) > 0 {
		return nil
	}
	if len(t.Tags) > 0 {
		if err := t.checkActorMayGive("a stack that had tags", nil); err != nil {
			return err
		}
	}
	if len(edit.Set.Env) > 0 {
		if err := t.checkActorMayGive("environment variables", nil); err != nil {
			return err
		}
	}

	byOperator, err := t.pushedByOperator(source.importJob)
	if err != nil || !byOperator {
		return err
	}
	builtIn, err := t.builtInExecutorTakes(nil)
	if err != nil || !builtIn {
		return err
	}
	if source.fingerprint != "" {
		return refuse(errors.Forbidden, "the built-in executor does not run a source that an operator has pushed, since it runs on "+
			"the controller's host; choose another executor with executor-tags or --executor-tag, or have an admin push the source")
	}
	return refuse(errors.Forbidden, "template %s was pushed by an operator, so the built-in executor does not run it; "+
		"choose another executor with --executor-tag, or have an admin push it", source.Ref)
}
