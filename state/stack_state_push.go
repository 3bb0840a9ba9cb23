package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// Push makes a state file the stack's current state. Without force it refuses a file that is older
// than the current state or of another lineage, and a stack that is a machine's instance.
func (s *Stack) Push(ctx context.Context, request RequestID, file []byte, force bool) (stack.Version, error) {
	pushed, err := stack.ParseState(file)
	if err != nil {
		return stack.Version{}, invalid(err)
	}
	return withResult(ctx, s.write, func(t *stackTx) (stack.Version, error) {
		return oncePerRequest(t.tx, "push state "+t.id, request, func() (stack.Version, error) {
			current, err := t.stateToReplace()
			if err != nil {
				return stack.Version{}, err
			}
			if !force {
				if err := t.checkSafeToPush(current, pushed); err != nil {
					return stack.Version{}, err
				}
			}
			return t.replaceState(current, pushed)
		})
	})
}

func (t *stackTx) checkSafeToPush(current, pushed stack.State) error {
	if err := t.checkNotMachinesInstance(); err != nil {
		return err
	}
	if t.State.Number == 0 {
		return nil // A stack that has no state yet takes any.
	}
	if err := current.CheckSuccessor(pushed); err != nil {
		return refuse(ErrConflict, "stack %s does not take this state: %v; "+
			"pull the current one and change that, or add --force to replace it", t.Name, err)
	}
	return nil
}

// Rollback says what making an earlier version of a state the current one did. It is stored as the
// answer to its request, so its fields keep their names.
type Rollback struct {
	// Version is the new version, and Previous the number of the one that was current.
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
	return withResult(ctx, s.write, func(t *stackTx) (Rollback, error) {
		return oncePerRequest(t.tx, "roll state back "+t.id, request, func() (Rollback, error) {
			return t.rollBackTo(number)
		})
	})
}

func (t *stackTx) rollBackTo(number int) (Rollback, error) {
	if err := t.checkNotMachinesInstance(); err != nil {
		return Rollback{}, err
	}
	current, err := t.stateToReplace()
	if err != nil {
		return Rollback{}, err
	}
	if number == t.State.Number {
		return Rollback{}, refuse(ErrConflict, "version %d is already the current state of stack %s", number, t.Name)
	}
	earlier, err := t.stateAt(number)
	if err != nil {
		return Rollback{}, err
	}

	broughtBack := earlier.Missing(current)
	if len(broughtBack) > 0 {
		if err := t.undecideSandboxUnlessWrittenInOne(number); err != nil {
			return Rollback{}, err
		}
	}

	rollback := Rollback{Previous: t.State.Number, Forgotten: current.Missing(earlier)}
	if err := t.maskResourceIDs(rollback.Forgotten); err != nil {
		return Rollback{}, err
	}
	rollback.Version, err = t.replaceState(current, earlier)
	return rollback, err
}

// stateToReplace returns the current state, if the actor may now put another in its place.
func (t *stackTx) stateToReplace() (stack.State, error) {
	if err := t.checkNotBusy(); err != nil {
		return stack.State{}, err
	}
	if err := t.checkActorMayBypassReview("write the state"); err != nil {
		return stack.State{}, err
	}
	// A state names providers, which the engine fetches and runs.
	if err := t.checkActorMayGive("a state", t.Tags); err != nil {
		return stack.State{}, err
	}
	return t.currentState()
}

// retryFailedAutoPlan lets auto-apply plan again if its plan has failed, since a state may be what that lacked.
func (t *stackTx) retryFailedAutoPlan() error {
	plan, err := t.findJob(t.autoPlan)
	if plan != nil && plan.Status == job.Failed {
		t.autoTried = ""
	}
	return err
}

// replaceState stores a state that no job wrote as the current version. Its serial is raised above
// that of the state before it, so that no engine takes it for the older one.
func (t *stackTx) replaceState(current, next stack.State) (stack.Version, error) {
	source, err := t.templateAt(t.Template)
	if err != nil {
		return stack.Version{}, err
	}
	if err := t.cancelChecks(); err != nil {
		return stack.Version{}, err
	}
	if err := t.retryFailedAutoPlan(); err != nil {
		return stack.Version{}, err
	}

	t.Engine = t.EngineAfterPush(current, next, source.LockEngine)
	if t.actor.confined() {
		t.confined = true
	}
	if len(next.Resources) > 0 && (t.Status == stack.New || t.Status == stack.Destroyed) {
		t.Status = stack.Applied
	}

	if t.State.Number != 0 && next.Serial <= current.Serial {
		next, err = next.WithSerial(current.Serial + 1)
		if err != nil {
			return stack.Version{}, err
		}
	}
	number, err := t.saveState(next, stack.Version{})
	if err != nil {
		return stack.Version{}, err
	}
	if err := t.dropRecordedFromJournal(next); err != nil {
		return stack.Version{}, err
	}
	if err := t.saveStack(); err != nil {
		return stack.Version{}, err
	}
	return t.stateVersion(number)
}
