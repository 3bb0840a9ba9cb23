package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// A Workspace is a stack as a plain engine knows it.
type Workspace struct {
	// Stack lacks what Stacks works out, such as its message. Its State is complete.
	stack.Stack

	// ID is that of no other stack, not even a later one of the same name.
	ID    string
	Model string

	// Workdir and PinnedEngine are those that the stack's present code was pushed with. An upload keeps both.
	Workdir      string
	PinnedEngine template.Engine

	backend *Stack
}

// Backend returns the stack's part of the database.
func (w Workspace) Backend() *Stack {
	return w.backend
}

func (t *stackTx) workspace() (Workspace, error) {
	source, err := t.templateAt(t.Template)
	if err != nil {
		return Workspace{}, err
	}
	found := Workspace{
		Stack:        t.Stack,
		ID:           t.id,
		Model:        t.model.Name,
		Workdir:      source.Workdir,
		PinnedEngine: source.Engine,
		backend:      t.st.Model(t.modelUUID).Stack(t.Name),
	}
	found.State, err = t.stateVersion(t.State.Number)
	return found, err
}

// Workspace returns the stack as a plain engine knows it.
func (s *Stack) Workspace(ctx context.Context) (Workspace, error) {
	return withResult(ctx, s.read, (*stackTx).workspace)
}

// WorkspaceWithID finds a stack in any model.
func (st *State) WorkspaceWithID(ctx context.Context, id string) (Workspace, error) {
	return withResult(ctx, st.read, func(t *tx) (Workspace, error) {
		s, err := t.stackWithID(id)
		if err != nil {
			return Workspace{}, err
		}
		return s.workspace()
	})
}

// Workspaces lists the model's stacks that have some labels, in the order of their names. It leaves out
// those that are instances of the model's cloud.
func (m *Model) Workspaces(ctx context.Context, wanted stack.Labels) ([]Workspace, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]Workspace, error) {
		stacks, err := t.allStacks()
		if err != nil {
			return nil, err
		}
		var all []Workspace
		for _, s := range stacks {
			if s.Instance != nil || !s.Labels.Include(wanted) {
				continue
			}
			found, err := s.workspace()
			if err != nil {
				return nil, err
			}
			all = append(all, found)
		}
		return all, nil
	})
}

// AddWorkspace creates the stack, without any code.
func (s *Stack) AddWorkspace(ctx context.Context, execution stack.Execution, labels stack.Labels) error {
	if err := inventory.ValidateName("stack", s.name); err != nil {
		return invalid(err)
	}
	return s.model.write(ctx, func(t *modelTx) error {
		added, err := t.addStack(s.name, stack.Edit{Policy: map[string]string{stack.ExecutionKey: execution.String()}})
		if err != nil {
			return err
		}
		return added.addLabels(labels)
	})
}

// AddLabels gives the stack more labels.
func (s *Stack) AddLabels(ctx context.Context, labels stack.Labels) error {
	return s.write(ctx, func(t *stackTx) error { return t.addLabels(labels) })
}

func (t *stackTx) addLabels(labels stack.Labels) error {
	var err error
	t.Labels, err = t.Labels.With(labels)
	if err != nil {
		return invalid(err)
	}
	return t.saveStack()
}

// SetExecution changes that one key of the stack's policy.
func (s *Stack) SetExecution(ctx context.Context, execution stack.Execution) error {
	return s.write(ctx, func(t *stackTx) error {
		if t.inFleet {
			return refuse(ErrConflict, "a fleet file declares stack %s, so change its execution there", t.Name)
		}
		t.actor.addAuditDetail("execution=" + execution.String())
		if err := t.adoptPolicy(map[string]string{stack.ExecutionKey: execution.String()}); err != nil {
			return err
		}
		return t.saveStack()
	})
}

// Version describes one version of the stack's state.
func (s *Stack) Version(ctx context.Context, number int) (stack.Version, error) {
	return withResult(ctx, s.read, func(t *stackTx) (stack.Version, error) {
		version, err := t.stateVersion(number)
		if err == nil && version.Number == 0 {
			return stack.Version{}, refuse(errors.NotFound, "stack %s has no state of version %d", t.Name, number)
		}
		return version, err
	})
}

// OutputsAt returns the outputs of a version of the state. The form says how much of each the reader gets.
func (s *Stack) OutputsAt(ctx context.Context, number int, form stack.OutputForm) (map[string]stack.Output, error) {
	return withResult(ctx, s.read, func(t *stackTx) (map[string]stack.Output, error) {
		return t.outputsIn(form, number)
	})
}

// PlainVariables returns the values that the stack gives its variables, but for those that must be hidden.
func (s *Stack) PlainVariables(ctx context.Context) (template.Values, error) {
	return withResult(ctx, s.read, func(t *stackTx) (template.Values, error) {
		source, err := t.templateAt(t.Template)
		if err != nil {
			return nil, err
		}
		module, err := t.withHiddenVariables(source.Module)
		if err != nil {
			return nil, err
		}

		plain := template.Values{}
		for name, value := range t.Values() {
			if !isSensitive(module, name) && !t.Inputs[name].Sensitive {
				plain[name] = value
			}
		}
		return plain, nil
	})
}
