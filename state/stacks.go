package state

import (
	"context"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A stackRow has of its state only the number, and no unrecorded resources.
type stackRow struct {
	stack.Stack
	id         string
	model      model.UUID
	modelName  string
	templateID job.ID
	revision   int64
	sealed     []byte // the settings
	confined   bool
}

const stackFields = `id, model, name, created, template, revision, status, engine, job, state, settings, confined, sandbox`

func (r *stackRow) columns() []any {
	return []any{
		&r.id, &r.model, &r.Name, store.Time(&r.Created), &r.templateID, &r.revision, &r.Status, &r.Engine, &r.Job, &r.State.Number,
		&r.sealed, &r.confined, &r.Sandbox,
	}
}

func (r *stackRow) place(what string) string { return what + " of stack " + r.id }

func (t *tx) stacks(where string, args ...any) ([]stackRow, error) {
	all, err := rows(t, func(r *stackRow) []any { return append(r.columns(), &r.modelName) },
		`SELECT `+stackFields+`, (SELECT name FROM models WHERE uuid = model) FROM stacks WHERE `+where+` ORDER BY stacks.name`, args...)
	if err != nil {
		return nil, err
	}
	for i := range all {
		if err := t.st.keys.unsealJSON(all[i].place("the settings"), all[i].sealed, &all[i].Settings); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// A stackTx is a transaction with the stack that it is about.
type stackTx struct {
	*tx
	stackRow
	in *modelTx
}

func (t *modelTx) stack(name string) (*stackTx, error) {
	found, err := t.stacks(`model = $1 AND name = $2`, t.UUID, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, t.unknown("stack", name, `SELECT name FROM stacks WHERE model = $1 ORDER BY name`, t.UUID)
	}
	return &stackTx{tx: t.tx, stackRow: found[0], in: t}, nil
}

func (t *stackTx) saveStack() error {
	return t.exec(`UPDATE stacks SET (`+stackFields+`) = (`+store.Parameters(1, stackFields)+`) WHERE id = $1`, t.columns()...)
}

// command returns a command for a message to suggest.
func (t *stackTx) command(verb string) string {
	return "croft stack " + verb + " " + t.Name + " -m " + t.in.Name
}

// Stack is the part of the database that belongs to one stack.
type Stack struct {
	model *Model
	name  string
}

// Stack returns a stack's part of the database, whether or not it exists.
func (m *Model) Stack(name string) *Stack { return &Stack{model: m, name: name} }

func (s *Stack) within(fn func(*stackTx) error) func(*modelTx) error {
	return func(t *modelTx) error {
		found, err := t.stack(s.name)
		if err != nil {
			return err
		}
		return fn(found)
	}
}

func (s *Stack) read(ctx context.Context, fn func(*stackTx) error) error {
	return s.model.read(ctx, s.within(fn))
}

func (s *Stack) write(ctx context.Context, fn func(*stackTx) error) error {
	return s.model.write(ctx, s.within(fn))
}

// Add creates the stack.
func (s *Stack) Add(ctx context.Context, request RequestID, edit stack.Edit) error {
	if err := inventory.ValidateName("stack", s.name); err != nil {
		return invalid(err)
	}
	if edit.Set.Template.Name == "" {
		return refuse(errors.NotValid, "a stack needs a template")
	}
	return s.model.write(ctx, func(t *modelTx) error {
		_, err := once(t.tx, "add stack "+string(t.UUID), request, func() (bool, error) {
			_, err := t.addStack(s.name, edit)
			return true, err
		})
		return err
	})
}

func (t *modelTx) addStack(name string, edit stack.Edit) (*stackTx, error) {
	s := &stackTx{tx: t.tx, in: t, stackRow: stackRow{
		id: uuid.NewString(), model: t.UUID, Stack: stack.Stack{Name: name, Status: stack.New, Created: t.now, Sandbox: job.SandboxOn},
	}}
	if err := t.checkAlive(); err != nil {
		return nil, err
	}
	settings, source, err := s.edited(edit)
	if err != nil {
		return nil, err
	}
	s.adopt(settings, source.id)
	added, err := t.changed(`INSERT INTO stacks (`+stackFields+`) VALUES (`+store.Parameters(1, stackFields)+`) ON CONFLICT DO NOTHING`, s.columns()...)
	if err == nil && !added {
		err = refuse(errors.AlreadyExists, "stack %q exists; change it with: %s", name, s.command("set"))
	}
	return s, err
}

// Set merges an edit into the stack's settings.
func (s *Stack) Set(ctx context.Context, edit stack.Edit) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkUnheld(); err != nil {
			return err
		}
		if err := t.checkFree(); err != nil {
			return err
		}
		settings, source, err := t.edited(edit)
		if err != nil {
			return err
		}
		if err := t.rememberSecrets(); err != nil {
			return err
		}
		t.adopt(settings, source.id)
		t.confined = t.confined && t.actor.confined() // an admin who sets it has looked it over
		return t.saveStack()
	})
}

// checkFree refuses a stack that a job holds.
func (t *stackTx) checkFree() error {
	switch {
	case t.Status == stack.Locked:
		return refuse(ErrConflict, "stack %s is locked: job %s is lost, and its executor may have a newer state; "+
			"if that executor will not deliver it, give it up with: %s", t.Name, t.Job, t.command("unlock"))
	case t.Job != 0:
		return refuse(ErrConflict, "stack %s is busy with job %s; follow it with: croft job logs %[2]s --follow", t.Name, t.Job)
	}
	return nil
}

// Remove removes the stack, with its states, jobs and machines. Without force it
// refuses one that has resources.
func (s *Stack) Remove(ctx context.Context, force bool) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkUnheld(); err != nil {
			return err
		}
		return t.remove(force)
	})
}

func (t *stackTx) remove(force bool) error {
	if err := t.checkFree(); err != nil {
		return err
	}
	described, err := t.describe()
	switch {
	case err != nil:
		return err
	case described.State.Resources > 0 && !force:
		return refuse(ErrConflict, "stack %s still has %s; destroy them with: %s", t.Name, text.Count(described.State.Resources, "resource"), t.command("destroy"))
	case len(described.Unrecorded) > 0 && !force:
		return refuse(ErrConflict, "stack %s has %s, which no destroy removes; see them with: %s",
			t.Name, text.Count(len(described.Unrecorded), "unrecorded resource"), t.command("show"))
	}
	plans, err := t.jobs(`stack = $1 AND status IN ($2, $3)`, t.id, job.Pending, job.Running)
	if err != nil {
		return err
	}
	for i := range plans {
		if err := t.finish(&plans[i], job.Canceled, "canceled with its stack"); err != nil {
			return err
		}
	}
	if err := t.dropDeclared(nil); err != nil {
		return err
	}
	return t.exec(`DELETE FROM stacks WHERE id = $1`, t.id)
}

func (t *modelTx) eachStack(fn func(*stackTx) error) error {
	all, err := t.stacks(`model = $1`, t.UUID)
	if err != nil {
		return err
	}
	for _, row := range all {
		if err := fn(&stackTx{tx: t.tx, stackRow: row, in: t}); err != nil {
			return err
		}
	}
	return nil
}

// removeStacks leaves those that are instances to the provisioner.
func (t *modelTx) removeStacks() error {
	return t.eachStack(func(s *stackTx) error {
		if s.Instance != nil {
			return nil
		}
		return s.remove(false)
	})
}

// describe returns the stack with all that its row leaves out.
func (t *stackTx) describe() (s stack.Stack, err error) {
	s = t.Stack
	if s.State, err = t.version(t.State.Number); err != nil {
		return s, err
	}
	s.Unrecorded, err = t.unrecorded()
	return s, err
}

// Stacks lists the model's stacks, in the order of their names.
func (m *Model) Stacks(ctx context.Context) (all []stack.Stack, err error) {
	err = m.read(ctx, func(t *modelTx) error {
		return t.eachStack(func(s *stackTx) error {
			described, err := s.describe()
			all = append(all, described)
			return err
		})
	})
	return all, err
}

// Detail returns the stack, with its resources and machines.
func (s *Stack) Detail(ctx context.Context) (stack.Detail, error) {
	return returning(ctx, s.read, (*stackTx).detail)
}

func (t *stackTx) detail() (stack.Detail, error) {
	described, err := t.describe()
	if err != nil {
		return stack.Detail{}, err
	}
	source, err := t.template(t.Template)
	if err != nil {
		return stack.Detail{}, err
	}
	current, err := t.state(t.State.Number)
	if err != nil {
		return stack.Detail{}, err
	}
	machines, err := t.declaredMachines()
	if err != nil {
		return stack.Detail{}, err
	}
	if err := t.maskIDs(current.Resources); err != nil {
		return stack.Detail{}, err
	}
	if source.Module, err = t.withHiddenVariables(source.Module); err != nil {
		return stack.Detail{}, err
	}
	env, _ := t.environment(t.Settings) // a credential that is no longer granted is the next job's to report
	return stack.Detail{
		Stack: described, Module: source.Module, Resources: current.Resources, Missing: t.Missing(source.Module, env), Machines: machines,
	}, nil
}

// maskIDs hides the secrets that the ids of resources may have in them.
func (t *stackTx) maskIDs(resources []stack.Resource) error {
	masker, err := t.masker()
	if err != nil {
		return err
	}
	for i := range resources {
		resources[i].ID = masker.Mask(resources[i].ID)
	}
	return nil
}
