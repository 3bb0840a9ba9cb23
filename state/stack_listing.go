package state

import (
	"cmp"
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// Stacks lists the model's stacks, in the order of their names.
func (m *Model) Stacks(ctx context.Context) ([]stack.Stack, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]stack.Stack, error) {
		stacks, err := t.allStacks()
		if err != nil {
			return nil, err
		}
		pools, err := t.poolsWhere(`TRUE`)
		if err != nil {
			return nil, err
		}
		var all []stack.Stack
		for _, s := range stacks {
			described, err := s.describe(pools)
			if err != nil {
				return nil, err
			}
			all = append(all, described)
		}
		return all, nil
	})
}

// describe returns the stack with all that its row leaves out. It is given the model's pools.
func (t *stackTx) describe(pools []inventory.Pool) (stack.Stack, error) {
	described, err := t.withResources()
	if err != nil {
		return stack.Stack{}, err
	}
	now, err := t.definitionStatus()
	if err != nil {
		return stack.Stack{}, err
	}
	described.LacksCode, err = t.lacksCode()
	if err != nil {
		return stack.Stack{}, err
	}
	described.Outdated = now.outdated
	described.LacksInput = now.inputTrouble != ""
	described.Message, err = t.message(now)
	if err != nil {
		return stack.Stack{}, err
	}
	described.ReadByPools = t.readersAmong(pools)
	return described, nil
}

// withResources returns the stack with its state's version, and its unrecorded resources.
func (t *stackTx) withResources() (stack.Stack, error) {
	described := t.Stack
	var err error
	described.State, err = t.stateVersion(t.State.Number)
	if err != nil {
		return stack.Stack{}, err
	}
	described.Unrecorded, err = t.unrecordedResources()
	if err != nil {
		return stack.Stack{}, err
	}
	return described, nil
}

// DriftOfStacks says, for the metrics, whether each stack has drifted that is checked or has been found so.
func (m *Model) DriftOfStacks(ctx context.Context) (map[string]bool, error) {
	type entry struct {
		name    string
		drifted bool
	}
	targets := func(e *entry) []any { return []any{&e.name, &e.drifted} }
	return withResult(ctx, m.st.read, func(t *tx) (map[string]bool, error) {
		entries, err := store.Rows(t, targets, `SELECT name, drifted FROM stacks WHERE model = $1 AND (drifted OR check_every <> 0)`, m.uuid)
		drift := map[string]bool{}
		for _, e := range entries {
			drift[e.name] = e.drifted
		}
		return drift, err
	})
}

// Detail returns the stack with its resources and machines. Secrets in the resources' ids are masked.
func (s *Stack) Detail(ctx context.Context) (stack.Detail, error) {
	return withResult(ctx, s.read, (*stackTx).detail)
}

func (t *stackTx) detail() (stack.Detail, error) {
	pools, err := t.model.poolsWhere(`TRUE`)
	if err != nil {
		return stack.Detail{}, err
	}
	described, err := t.describe(pools)
	if err != nil {
		return stack.Detail{}, err
	}
	source, err := t.templateAt(t.Template)
	if err != nil {
		return stack.Detail{}, err
	}
	source.Module, err = t.withHiddenVariables(source.Module)
	if err != nil {
		return stack.Detail{}, err
	}
	current, err := t.currentState()
	if err != nil {
		return stack.Detail{}, err
	}
	if err := t.maskResourceIDs(current.Resources); err != nil {
		return stack.Detail{}, err
	}
	machines, err := t.declaredMachineIDs()
	if err != nil {
		return stack.Detail{}, err
	}

	// A credential that is no longer granted is for the next job to report. The stack is still shown.
	env, err := t.engineEnvironment(t.Settings)
	if isDatabaseError(err) {
		return stack.Detail{}, err
	}
	return stack.Detail{
		Stack:     described,
		Version:   source.Template,
		Resources: current.Resources,
		Missing:   t.Missing(source.Module, env),
		Machines:  machines,
	}, nil
}

// Versions lists the versions of the stack's state, oldest first, with the number of the current one.
func (s *Stack) Versions(ctx context.Context) ([]stack.Version, int, error) {
	var current int
	versions, err := withResult(ctx, s.read, func(t *stackTx) ([]stack.Version, error) {
		current = t.State.Number
		return versionColumns.All(t, `FROM states WHERE stack = $1 ORDER BY number`, t.id)
	})
	return versions, current, err
}

// Pull returns a version of the state file, with its secrets. Version 0 stands for the current one.
func (s *Stack) Pull(ctx context.Context, version int) ([]byte, error) {
	return withResult(ctx, s.read, func(t *stackTx) ([]byte, error) {
		return t.stateFile(cmp.Or(version, t.State.Number))
	})
}

// Outputs returns the outputs of the current state. The form says how much of each the reader gets.
func (s *Stack) Outputs(ctx context.Context, form stack.OutputForm) (map[string]stack.Output, error) {
	return withResult(ctx, s.read, func(t *stackTx) (map[string]stack.Output, error) {
		return t.outputsIn(form, t.State.Number)
	})
}
