package state

import (
	"context"
	"fmt"

	"github.com/croftworks/croft/core/stack"
)

// A plain engine writes a state after it has changed the resources. So a state that cannot become the current
// one is still stored, as a side version, since it may be the only record of what the engine has made.

// An EngineWrite is a plain engine's wish to write a stack's state.
type EngineWrite struct {
	// TokenSecret tells whether the engine is the one that holds the lock.
	TokenSecret string

	// Force takes a state that is older than the current one, or of another lineage.
	Force bool
}

// whyHeldByOther says who else holds the stack, or returns "" if nobody does.
func (t *stackTx) whyHeldByOther(write EngineWrite) string {
	switch {
	case t.Job != 0:
		return fmt.Sprintf("job %s holds the stack", t.Job)
	case t.Lock.Held() && !t.isLockedWith(write.TokenSecret):
		return "the stack is " + t.Lock.String()
	default:
		return ""
	}
}

// A WriteForecast says how a state is likely to be taken, before its file has come.
type WriteForecast struct {
	// Number is that of the version which the state would be.
	Number int

	// InDoubt is set if the state may become only a side version.
	InDoubt bool
}

// ForecastWrite refuses a write that the actor may not make. It changes nothing.
func (s *Stack) ForecastWrite(ctx context.Context, write EngineWrite, lineage string, serial int64) (WriteForecast, error) {
	return withResult(ctx, s.read, func(t *stackTx) (WriteForecast, error) {
		if err := t.checkEngineMayWriteState(); err != nil {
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

		inDoubt := t.whyHeldByOther(write) != "" || (!write.Force && !current.SurelyPrecedes(lineage, serial))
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
	if err := t.checkEngineMayWriteState(); err != nil {
		return writeOutcome{}, err
	}
	if reason := t.whyHeldByOther(write); reason != "" {
		return t.keepAside(written, reason)
	}

	current, err := t.currentState()
	if err != nil {
		return writeOutcome{}, err
	}
	if !write.Force && t.State.Number != 0 {
		if refusal := current.CheckSuccessor(written); refusal != nil {
			return t.keepAside(written, refusal.Error())
		}
	}
	version, err := t.replaceState(current, written)
	return writeOutcome{Version: version}, err
}

// keepAside stores a state as a side version.
func (t *stackTx) keepAside(written stack.State, reason string) (writeOutcome, error) {
	number, err := t.saveState(written, stack.Version{Side: true})
	if err != nil {
		return writeOutcome{}, err
	}
	t.actor.addAuditDetail(fmt.Sprintf("side-version=%d", number))

	refusal := fmt.Sprintf("stack %s does not take this state: %s. It is kept as the side version %d. "+
		"To make it the current one all the same, end the lock with: %s; and then run: croft stack state rollback %[1]s %[3]d -m %[5]s",
		t.Name, reason, number, t.command("unlock"), t.model.Name)
	return writeOutcome{Refusal: refusal}, nil
}
