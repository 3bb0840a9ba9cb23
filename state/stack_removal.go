package state

import (
	"context"
	"fmt"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

// Remove removes the stack, with its states, jobs and machines. Without force it refuses a stack
// that has resources.
func (s *Stack) Remove(ctx context.Context, force bool) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkNotMachinesInstance(); err != nil {
			return err
		}
		return t.removeUnlessNeeded(force, nil)
	})
}

// removeUnlessNeeded removes a stack for a user. Leaving names the stacks that are removed with it.
func (t *stackTx) removeUnlessNeeded(force bool, leaving []string) error {
	if err := t.model.checkResumed(); err != nil {
		return err
	}
	if force {
		t.actor.addAuditDetail(fmt.Sprintf("abandoned-state=%d", t.State.Number))
		if err := t.checkActorMayBypassReview("force the removal"); err != nil {
			return err
		}
	}
	if err := t.checkNothingNamesIt(leaving); err != nil {
		return err
	}
	return t.removeStack(force)
}

func (t *stackTx) removeStack(force bool) error {
	if err := t.checkNotBusy(); err != nil {
		return err
	}
	if !force {
		if err := t.checkHasNoResources(); err != nil {
			return err
		}
	}

	// The stack is not busy, so its unfinished jobs plan or wait. Whoever follows one is told.
	if err := t.concludeJobsWhere(job.Canceled, "canceled with its stack", `TRUE`); err != nil {
		return err
	}
	if err := t.removeDeclaredExcept(nil); err != nil {
		return err
	}

	// A later stack of this name has none of this one's approvals, and so must not get its credentials.
	if err := t.Exec(`DELETE FROM stack_grants WHERE model = $1 AND stack = $2`, t.modelUUID, t.Name); err != nil {
		return err
	}
	t.notifyStacks(t.modelUUID)
	if err := t.Exec(`DELETE FROM stacks WHERE id = $1`, t.id); err != nil {
		return err
	}
	return t.dropVersionsWhere(`TRUE`)
}

func (t *stackTx) checkHasNoResources() error {
	described, err := t.withResources()
	if err != nil {
		return err
	}
	if described.State.Resources > 0 {
		return refuse(ErrConflict, "stack %s still has %s; destroy them with: %s",
			t.Name, text.Count(described.State.Resources, "resource"), t.command("destroy"))
	}
	if len(described.Unrecorded) > 0 {
		return refuse(ErrConflict, "stack %s has %s, which no destroy removes; see them with: %s",
			t.Name, text.Count(len(described.Unrecorded), "unrecorded resource"), t.command("show"))
	}
	return nil
}

// removeUsersStacks removes all of the model's stacks but those that are instances, which the
// provisioner destroys.
func (t *modelTx) removeUsersStacks() error {
	stacks, err := t.allStacks()
	if err != nil {
		return err
	}
	for _, s := range stacks {
		if s.Instance != nil {
			continue
		}
		if err := s.removeStack(false); err != nil {
			return err
		}
	}
	return nil
}
