package state

import (
	"context"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// Add creates the stack, with the settings of an edit.
func (s *Stack) Add(ctx context.Context, request RequestID, edit stack.Edit) error {
	if err := inventory.ValidateName("stack", s.name); err != nil {
		return invalid(err)
	}
	if edit.Set.Template.Name == "" {
		return refuse(errors.NotValid, "a stack needs a template")
	}
	return s.model.write(ctx, func(t *modelTx) error {
		_, err := oncePerRequest(t.tx, "add stack "+string(t.UUID), request, func() (bool, error) {
			_, err := t.addStack(s.name, edit)
			return true, err
		})
		return err
	})
}

func (t *modelTx) addStack(name string, edit stack.Edit) (*stackTx, error) {
	if err := t.checkAlive(); err != nil {
		return nil, err
	}
	s := t.forStack(stackRow{
		Stack:     stack.Stack{Name: name, Status: stack.New, Created: t.Now(), Sandbox: job.SandboxOn},
		id:        uuid.NewString(),
		modelUUID: t.UUID,
	})

	settings, source, err := s.previewEdit(edit)
	if err != nil {
		return nil, err
	}
	s.confineIfOperatorSetsEnv(edit)
	if err := s.adoptSettings(settings, source.importJob); err != nil {
		return nil, err
	}

	added, err := t.ExecTouched(
		`INSERT INTO stacks (`+stackColumns.Names()+`) VALUES (`+stackColumns.Parameters(1)+`) ON CONFLICT DO NOTHING`,
		stackColumns.Arguments(&s.stackRow)...)
	if err != nil {
		return nil, err
	}
	if !added {
		return nil, refuse(errors.AlreadyExists, "stack %q exists; change it with: %s", name, s.command("set"))
	}
	return s, nil
}

// Set merges an edit into the stack's settings. It applies nothing.
func (s *Stack) Set(ctx context.Context, edit stack.Edit) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkNotMachinesInstance(); err != nil {
			return err
		}
		if err := t.checkNotBusy(); err != nil {
			return err
		}
		settings, source, err := t.previewEdit(edit)
		if err != nil {
			return err
		}
		if err := t.rememberSecrets(); err != nil {
			return err
		}
		if err := t.adoptSettings(settings, source.importJob); err != nil {
			return err
		}

		t.confineIfOperatorSetsEnv(edit)
		if !t.actor.confined() {
			t.confined = false // An admin who sets the stack has looked it over.
		}
		return t.saveStack()
	})
}

// Remove removes the stack, with its states, jobs and machines. Without force it refuses a stack
// that has resources.
func (s *Stack) Remove(ctx context.Context, force bool) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkNotMachinesInstance(); err != nil {
			return err
		}
		if err := t.model.checkResumed(); err != nil {
			return err
		}
		return t.removeStack(force)
	})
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

	// The stack is not busy, so its unfinished jobs are all plans. Whoever follows one is told.
	plans, err := t.jobsWhere(`stack = $1 AND status IN ($2, $3)`, t.id, job.Pending, job.Running)
	if err != nil {
		return err
	}
	for i := range plans {
		cancel := job.Change{Event: job.Concluded, Outcome: job.Canceled, Reason: "canceled with its stack"}
		if err := t.advanceOwnJob(&plans[i], cancel); err != nil {
			return err
		}
	}

	if err := t.removeDeclaredExcept(nil); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM stacks WHERE id = $1`, t.id)
}

func (t *stackTx) checkHasNoResources() error {
	described, err := t.describe()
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
