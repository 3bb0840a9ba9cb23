package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
)

// Push makes a state file the current one, with a serial above that of the one before. Without
// force it refuses a file that is older than the current state, or of another lineage.
func (s *Stack) Push(ctx context.Context, request RequestID, file []byte, force bool) (stack.Version, error) {
	pushed, err := stack.ParseState(file)
	if err != nil {
		return stack.Version{}, invalid(err)
	}
	return returning(ctx, s.write, func(t *stackTx) (stack.Version, error) {
		return once(t.tx, "push state "+t.id, request, func() (stack.Version, error) { return t.push(pushed, force) })
	})
}

func (t *stackTx) push(pushed stack.State, force bool) (stack.Version, error) {
	current, err := t.stateToReplace()
	if err != nil {
		return stack.Version{}, err
	}
	if force {
		return t.replaceState(current, pushed)
	}
	if err := t.checkUnheld(); err != nil {
		return stack.Version{}, err
	}
	if err := current.CheckSuccessor(pushed); err != nil && t.State.Number != 0 {
		return stack.Version{}, refuse(ErrConflict, "stack %s does not take this state: %v; "+
			"pull the current one and change that, or add --force to replace it", t.Name, err)
	}
	return t.replaceState(current, pushed)
}

// Rollback says what making an earlier version of a state the current one did.
type Rollback struct {
	// Version is the new one, and Previous the number of the one that was current.
	Version  stack.Version
	Previous int

	// Forgotten are the resources that only the previous version has.
	Forgotten []stack.Resource
}

// Rollback makes a copy of an earlier version of the state the current one.
func (s *Stack) Rollback(ctx context.Context, request RequestID, number int) (Rollback, error) {
	if number < 1 {
		return Rollback{}, refuse(errors.NotValid, "the versions of a state are 1, 2, and so on, not %d", number)
	}
	return returning(ctx, s.write, func(t *stackTx) (Rollback, error) {
		return once(t.tx, "roll state back "+t.id, request, func() (Rollback, error) { return t.rollback(number) })
	})
}

func (t *stackTx) rollback(number int) (Rollback, error) {
	if err := t.checkUnheld(); err != nil {
		return Rollback{}, err
	}
	current, err := t.stateToReplace()
	if err != nil {
		return Rollback{}, err
	}
	if number == t.State.Number {
		return Rollback{}, refuse(ErrConflict, "version %d is already the current state of stack %s", number, t.Name)
	}
	earlier, err := t.state(number)
	if err != nil {
		return Rollback{}, err
	}
	if broughtBack := earlier.Missing(current); len(broughtBack) > 0 {
		if err := t.doubtSandbox(number); err != nil {
			return Rollback{}, err
		}
	}
	done := Rollback{Previous: t.State.Number, Forgotten: current.Missing(earlier)}
	if err := t.maskIDs(done.Forgotten); err != nil {
		return Rollback{}, err
	}
	done.Version, err = t.replaceState(current, earlier)
	return done, err
}

// stateToReplace returns the current state, if the actor may now put another in its place.
func (t *stackTx) stateToReplace() (stack.State, error) {
	if err := t.checkFree(); err != nil {
		return stack.State{}, err
	}
	// A state names providers, which the engine fetches and runs.
	if err := t.checkConfined(t.Tags, "a state"); err != nil {
		return stack.State{}, err
	}
	return t.state(t.State.Number)
}

// replaceState stores a state that no job wrote as the current version.
func (t *stackTx) replaceState(current, next stack.State) (stack.Version, error) {
	source, err := t.template(t.Template)
	if err != nil {
		return stack.Version{}, err
	}
	t.Engine = t.EngineAfterPush(current, next, source.LockEngine)
	if t.State.Number != 0 && next.Serial <= current.Serial {
		if next, err = next.WithSerial(current.Serial + 1); err != nil {
			return stack.Version{}, err
		}
	}
	t.confined = t.confined || t.actor.confined()
	number, err := t.putState(next, stack.Version{})
	if err != nil {
		return stack.Version{}, err
	}
	if err := t.reconcile(next); err != nil {
		return stack.Version{}, err
	}
	if len(next.Resources) > 0 && (t.Status == stack.New || t.Status == stack.Destroyed) {
		t.Status = stack.Applied
	}
	if err := t.saveStack(); err != nil {
		return stack.Version{}, err
	}
	return t.version(number)
}
