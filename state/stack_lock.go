package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
)

// A stack is held by a job or by a user's lock, and never by both. An engine sends no id of its lock,
// so a lock belongs to the token that took it.

// ErrLocked is the kind of error for a stack that somebody else holds.
const ErrLocked = errors.ConstError("locked")

// Lock gives the stack to the token that has a secret. It refuses a user who may not write the state, so that
// no engine makes resources that it could not record.
func (s *Stack) Lock(ctx context.Context, tokenSecret string) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkEngineMayWriteState(); err != nil {
			return err
		}
		if err := t.model.checkResumed(); err != nil {
			return err
		}
		if err := t.checkNotBusy(); err != nil {
			return errors.WithType(err, ErrLocked)
		}

		t.Lock = stack.Lock{By: t.actor.name(), Since: t.Now()}
		t.lockHash = hashSecretAsText(tokenSecret)
		t.lockedState = t.State.Number
		t.brokenLocks = slices.DeleteFunc(t.brokenLocks, func(broken brokenLock) bool { return broken.Hash == t.lockHash })
		return t.saveStack()
	})
}

// ReleaseLock ends the lock of the token that has a secret. It does nothing if no user holds the stack.
func (s *Stack) ReleaseLock(ctx context.Context, tokenSecret string) error {
	return s.write(ctx, func(t *stackTx) error {
		if !t.Lock.Held() {
			return nil
		}
		if !t.isLockedWith(tokenSecret) {
			return errors.WithType(t.checkNotBusy(), ErrLocked)
		}
		return t.dropLock()
	})
}

func (t *stackTx) isLockedWith(tokenSecret string) bool {
	return sameSecret(t.lockHash, hashSecretAsText(tokenSecret))
}

// maxBrokenLocks is how many of its latest broken locks a stack remembers.
const maxBrokenLocks = 20

// breakLock ends a lock whose engine has not given it up, and saves the stack.
func (t *stackTx) breakLock() error {
	t.brokenLocks = append(t.brokenLocks, brokenLock{Hash: t.lockHash, State: t.State.Number})
	t.brokenLocks = t.brokenLocks[max(0, len(t.brokenLocks)-maxBrokenLocks):]
	return t.dropLock()
}

// brokenLockOf returns nil unless the last lock that a token took was broken.
func (t *stackTx) brokenLockOf(tokenSecret string) *brokenLock {
	for i, broken := range t.brokenLocks {
		if sameSecret(broken.Hash, hashSecretAsText(tokenSecret)) {
			return &t.brokenLocks[i]
		}
	}
	return nil
}

// dropLock ends a user's lock, and saves the stack.
func (t *stackTx) dropLock() error {
	t.Lock = stack.Lock{}
	t.lockHash = ""
	t.lockedState = 0
	return t.saveStack()
}

// checkEngineMayWriteState refuses an actor whose state the stack would not take, whatever that holds.
func (t *stackTx) checkEngineMayWriteState() error {
	if err := t.checkNotMachinesInstance(); err != nil {
		return err
	}
	if err := t.checkActorMayBypassReview("write the state"); err != nil {
		return err
	}

	// The state keeps the stack's jobs off the built-in executor. That is no loss to a stack that has no jobs.
	lacksCode, err := t.lacksCode()
	if err != nil || lacksCode || t.Policy.Execution == stack.Local {
		return err
	}
	return t.checkActorMayGive("a state", t.Tags)
}
