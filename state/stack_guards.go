package state

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// This file refuses what a stack's policy forbids, and what would pull a stack from under those that read it.

// checkActorMayBypassReview refuses an operator who does something, such as "write the state", on a
// stack that has approvals or protect.
func (t *stackTx) checkActorMayBypassReview(what string) error {
	if t.Policy.Guarded() && t.actor.confined() {
		return refuse(errors.Forbidden, "only an admin may %s of stack %s, which has approvals or protect", what, t.Name)
	}
	return nil
}

// checkActorMayPlan refuses a planner who would run code of its own, unless an admin has allowed that.
func (t *stackTx) checkActorMayPlan(edit stack.Edit) error {
	if !t.actor.onlyPlans() || !edit.ChoosesCode() {
		return nil
	}
	if !t.Policy.OpenPlans {
		return refuse(errors.Forbidden, "a planner may plan only the code that stack %s has, since a plan runs with the stack's "+
			"credentials; an admin allows other code with: %s --open-plans", t.Name, t.command("set"))
	}

	// What an admin has allowed is other code, and not other credentials or another executor.
	edit.Source = nil
	edit.Set.Template.Name = ""
	if edit.ChoosesCode() {
		return refuse(errors.Forbidden, "a planner cannot change a stack's environment, credentials, inputs or executor tags")
	}
	return nil
}

// checkMayDestroy refuses the destroy of a stack that is protected, or that others still build on.
func (t *stackTx) checkMayDestroy(options job.Options) error {
	if !options.Destroy {
		return nil
	}
	if t.Policy.Protect {
		return refuse(ErrConflict, "stack %s is protected; an admin ends that with: %s --protect=false", t.Name, t.command("set"))
	}
	if !options.Whole() || t.Instance != nil {
		return nil
	}
	if err := t.checkNoStackBuildsOnIt(); err != nil {
		return err
	}
	return t.checkNoPoolBuildsOnIt()
}

func (t *stackTx) checkNoStackBuildsOnIt() error {
	others, err := t.model.allStacks()
	if err != nil {
		return err
	}
	var readers []string
	for _, other := range others {
		buildsOn, err := other.buildsOn(t.Name)
		if err != nil {
			return err
		}
		if buildsOn {
			readers = append(readers, other.Name)
		}
	}
	if len(readers) > 0 {
		return refuse(ErrConflict, "stack %s is read by stack %s; destroy that first, or all in order with: croft stack destroy --all -m %s",
			t.Name, text.Join(readers), t.model.Name)
	}
	return nil
}

// buildsOn reports whether the stack has, or is about to have, resources that were made with the outputs of another.
func (t *stackTx) buildsOn(source string) (bool, error) {
	current, err := t.stateVersion(t.State.Number)
	if err != nil {
		return false, err
	}
	mayHaveAnything := current.Resources > 0 || t.Job != 0 || t.Status == stack.Applied
	if !mayHaveAnything {
		return false, nil
	}
	if slices.Contains(t.VarsFrom.Stacks(), source) {
		return true, nil
	}
	// An input that has been taken away stays in the resources until the next apply.
	applied, err := t.lastAppliedSettings()
	return applied != nil && slices.Contains(applied.VarsFrom.Stacks(), source), err
}

func (t *stackTx) checkNoPoolBuildsOnIt() error {
	pools, err := t.readingPools()
	if err != nil {
		return err
	}
	for _, pool := range pools {
		hasMachines, err := store.Value[bool](t, `SELECT TRUE FROM machines WHERE model = $1 AND `+inPool+` LIMIT 1`, t.modelUUID, pool)
		if err != nil {
			return err
		}
		if hasMachines {
			return refuse(ErrConflict, "stack %s is read by pool %s, which has machines; first run: croft pool remove %[2]s --wait -m %s",
				t.Name, pool, t.model.Name)
		}
	}
	return nil
}

// readingPools names the model's pools that take outputs of the stack.
func (t *stackTx) readingPools() ([]string, error) {
	pools, err := t.model.poolsWhere(`TRUE`)
	return t.readersAmong(pools), err
}

func (t *stackTx) readersAmong(pools []inventory.Pool) []string {
	var names []string
	for _, pool := range pools {
		if pool.Reads(t.Name) {
			names = append(names, pool.Name)
		}
	}
	return names
}

// checkNothingNamesIt refuses to remove a stack whose outputs are taken. The stacks in leaving do not count.
func (t *stackTx) checkNothingNamesIt(leaving []string) error {
	others, err := t.model.allStacks()
	if err != nil {
		return err
	}
	pools, err := t.readingPools()
	if err != nil {
		return err
	}

	var readers []string
	for _, other := range others {
		if slices.Contains(other.VarsFrom.Stacks(), t.Name) && !slices.Contains(leaving, other.Name) {
			readers = append(readers, "stack "+other.Name)
		}
	}
	for _, pool := range pools {
		readers = append(readers, "pool "+pool)
	}
	if len(readers) > 0 {
		return refuse(ErrConflict, "stack %s cannot be removed while %s takes its outputs", t.Name, text.Join(readers))
	}
	return nil
}

// checkInputsStay refuses to build on a stack that is being destroyed, or has been.
func (t *stackTx) checkInputsStay(settings stack.Settings) error {
	for _, name := range settings.VarsFrom.Stacks() {
		source, err := t.model.requireStack(name)
		if err != nil {
			return err
		}
		if source.Status == stack.Destroying || source.Status == stack.Destroyed {
			return refuse(ErrConflict, "stack %s takes outputs of stack %s, which is %s", t.Name, name, source.Status)
		}
	}
	return nil
}
