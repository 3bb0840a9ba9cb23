package state

import (
	"bytes"
	"context"
	"fmt"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// A plain engine writes a state after it has changed the resources. So a state that cannot become the current
// one is still stored, as a side version, since it may be the only record of what the engine has made.

// An EngineWrite is a plain engine's wish to write a stack's state.
type EngineWrite struct {
	// TokenSecret tells whether the engine is the one that holds the lock.
	TokenSecret string

	// Force takes a state of any serial and lineage, as long as it forgets no resource. An engine's init forces
	// whatever old state it finds in its directory.
	Force bool
}

// checkMayWrite refuses an actor who may not write the state. The holder of the lock was checked when it took
// that, and has changed resources since, so a later change of the policy does not refuse it.
func (t *stackTx) checkMayWrite(write EngineWrite) error {
	if t.isLockedWith(write.TokenSecret) {
		return nil
	}
	return t.checkEngineMayWriteState()
}

// whyOvertaken says who else has the stack, or has had it since the engine read its state. It returns "" if nobody has.
func (t *stackTx) whyOvertaken(write EngineWrite) string {
	broken := t.brokenLockOf(write.TokenSecret)
	switch {
	case t.Job != 0:
		return fmt.Sprintf("job %s holds the stack", t.Job)
	case t.Lock.Held() && !t.isLockedWith(write.TokenSecret):
		return "the stack is " + t.Lock.String()
	case broken != nil && broken.State != t.State.Number:
		// An engine raises its serial with each write, so the serial cannot tell this.
		return "the lock of this token was broken, and the state has changed since"
	default:
		return ""
	}
}

// A WriteForecast says how a state is likely to be taken, before its file has come.
type WriteForecast struct {
	// Number is that of the version which the state would be.
	Number int

	// InDoubt is set unless the state is sure to follow the current one.
	InDoubt bool
}

// ForecastWrite refuses a write that the actor may not make. It changes nothing.
func (s *Stack) ForecastWrite(ctx context.Context, write EngineWrite, lineage string, serial int64) (WriteForecast, error) {
	return withResult(ctx, s.read, func(t *stackTx) (WriteForecast, error) {
		if err := t.checkMayWrite(write); err != nil {
			return WriteForecast{}, err
		}
		current, err := t.stateVersion(t.State.Number)
		if err != nil {
			return WriteForecast{}, err
		}
		number, err := t.nextStateNumber()
		if err != nil {
			return WriteForecast{}, err
		}

		mayForget := write.Force && current.Resources > 0
		inDoubt := t.whyOvertaken(write) != "" || mayForget || !current.SurelyPrecedes(lineage, serial)
		return WriteForecast{Number: number, InDoubt: inDoubt}, nil
	})
}

// A writeOutcome is stored as the answer to its request, so its fields keep their names.
type writeOutcome struct {
	Version stack.Version

	// Refusal says why the version is only a side version.
	Refusal string
}

// WriteFromEngine stores a state that a plain engine has written. It returns an error unless that state has
// become the current one.
func (s *Stack) WriteFromEngine(ctx context.Context, request RequestID, write EngineWrite, written stack.State) (stack.Version, error) {
	outcome, err := withResult(ctx, s.write, func(t *stackTx) (writeOutcome, error) {
		return oncePerRequest(t.tx, "write state "+t.id, request, func() (writeOutcome, error) {
			return t.writeFromEngine(write, written)
		})
	})
	if err != nil {
		return stack.Version{}, err
	}
	if outcome.Refusal != "" {
		return stack.Version{}, refuse(ErrConflict, "%s", outcome.Refusal)
	}
	return outcome.Version, nil
}

func (t *stackTx) writeFromEngine(write EngineWrite, written stack.State) (writeOutcome, error) {
	if err := t.checkMayWrite(write); err != nil {
		return writeOutcome{}, err
	}
	current, err := t.stateBefore(written)
	if err != nil {
		return writeOutcome{}, err
	}
	if isRepeat := t.State.Number != 0 && bytes.Equal(current.File, written.File); isRepeat {
		version, err := t.stateVersion(t.State.Number)
		return writeOutcome{Version: version}, err
	}

	if reason := t.whyOvertaken(write); reason != "" {
		return t.keepAside(write, written, reason)
	}
	reason, err := t.whyNoSuccessor(write, current, written)
	if err != nil {
		return writeOutcome{}, err
	}
	if reason != "" {
		return t.keepAside(write, written, reason)
	}

	version, err := t.replaceState(current, written)
	if err != nil {
		return writeOutcome{}, err
	}
	if broken := t.brokenLockOf(write.TokenSecret); broken != nil {
		broken.State = version.Number
	}
	return writeOutcome{Version: version}, t.saveStack()
}

// whyNoSuccessor says why a state may not take the place of the current one, or returns "" if it may.
func (t *stackTx) whyNoSuccessor(write EngineWrite, current, written stack.State) (string, error) {
	if t.State.Number == 0 {
		return "", nil
	}
	if !write.Force {
		if refusal := current.CheckSuccessor(written); refusal != nil {
			return refusal.Error(), nil //nolint:nilerr // the refusal is the answer
		}
		return "", nil
	}

	t.actor.addAuditDetail("force=true")
	whole, err := t.currentState()
	if forgotten := whole.Missing(written); len(forgotten) > 0 {
		return "it lacks " + text.Count(len(forgotten), "resource") + " of the current state", nil
	}
	return "", err
}

// keepAside stores a state as a side version.
func (t *stackTx) keepAside(write EngineWrite, written stack.State, reason string) (writeOutcome, error) {
	number, err := t.saveState(written, stack.Version{Side: true})
	if err != nil {
		return writeOutcome{}, err
	}
	t.actor.addAuditDetail(fmt.Sprintf("side-version=%d", number))

	if t.isLockedWith(write.TokenSecret) {
		// Such an engine has only pushed an old file. After a refused write, it would never unlock.
		err = t.breakLock()
	} else {
		err = t.noteUnrecordedIn(written)
	}

	refusal := fmt.Sprintf("stack %s does not take this state: %s. It is kept as the side version %d. "+
		"To make it the current one all the same, run: croft stack state rollback %[1]s %[3]d -m %[4]s", t.Name, reason, number, t.model.Name)
	return writeOutcome{Refusal: refusal}, err
}

// noteUnrecordedIn adds to the journal the resources of a side version that the current state lacks.
func (t *stackTx) noteUnrecordedIn(side stack.State) error {
	current, err := t.currentState()
	if err != nil {
		return err
	}
	const byNoJob = 0
	for _, resource := range side.Missing(current) {
		if err := t.insertIntoJournal(byNoJob, resource.Resource); err != nil {
			return err
		}
	}
	t.notifyStacks(t.modelUUID)
	return nil
}
