package state

import (
	"context"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

// Add creates the stack, with the settings of an edit.
func (s *Stack) Add(ctx context.Context, request RequestID, edit stack.Edit) error {
	if err := inventory.ValidateName("stack", s.name); err != nil {
		return invalid(err)
	}
	if edit.Set.Template.Name == "" && edit.Source == nil && edit.Policy[stack.ExecutionKey] == "" {
		return refuse(errors.NotValid, "a stack needs a template or a source")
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
	existing, err := t.findStack(name)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		return nil, refuse(errors.AlreadyExists, "stack %q exists; change it with: %s", name, existing.command("set"))
	}

	s := t.newStack(name)
	edit, err = s.prepareUsersEdit(edit)
	if err != nil {
		return nil, err
	}
	if edit.Set.Template.Name == "" {
		edit.Set.Template, err = s.versionWithoutCode()
		if err != nil {
			return nil, err
		}
	}
	return s, s.insertStack(edit)
}

// newStack returns a stack that has no settings, and no row yet.
func (t *modelTx) newStack(name string) *stackTx {
	return t.forStack(stackRow{
		Stack:     stack.Stack{Name: name, Status: stack.New, Created: t.Now(), Sandbox: job.SandboxOn},
		id:        uuid.NewString(),
		modelUUID: t.UUID,
	})
}

// insertStack records a new stack, with the settings and the policy of an edit.
func (t *stackTx) insertStack(edit stack.Edit) error {
	if err := t.model.checkAlive(); err != nil {
		return err
	}
	settings, source, err := t.previewEdit(edit)
	if err != nil {
		return err
	}
	t.confineIfOperatorSetsEnv(edit)
	if err := t.adoptSettings(settings, source.importJob); err != nil {
		return err
	}
	t.noteAuthor(t.actor.name())
	if err := t.adoptPolicy(edit.Policy); err != nil {
		return err
	}

	t.notifyStacks(t.modelUUID)
	return t.Exec(`INSERT INTO stacks (`+stackColumns.Names()+`) VALUES (`+stackColumns.Parameters(1)+`)`,
		stackColumns.Arguments(&t.stackRow)...)
}

// templateFor returns the template that a ref names or, if there is an upload, the stack's version of that.
func (t *stackTx) templateFor(ref template.Ref, upload *template.Upload) (templateRow, error) {
	if upload == nil {
		return t.templateAt(ref)
	}
	if ref.Name != "" {
		return templateRow{}, refuse(errors.NotValid, "a stack has a source or a template, and not both")
	}
	own, err := t.versionOf(*upload)
	if err != nil {
		return templateRow{}, err
	}
	return t.templateAt(own)
}

// prepareUsersEdit checks the inputs that an edit names, and turns its source into a version.
func (t *stackTx) prepareUsersEdit(edit stack.Edit) (stack.Edit, error) {
	if len(edit.Set.VarsFrom) > 0 {
		// The inputs that the stack keeps are in no cycle, so any cycle goes through a new one.
		if err := t.model.checkInputGraph(map[string]inventory.OutputRefs{t.Name: edit.Set.VarsFrom}); err != nil {
			return stack.Edit{}, err
		}
	}
	if edit.Source == nil {
		return edit, nil
	}
	source, err := t.templateFor(edit.Set.Template, edit.Source)
	edit.Set.Template = source.Ref
	return edit, err
}

// Set merges an edit into the stack's settings and its policy. It queues no job.
func (s *Stack) Set(ctx context.Context, edit stack.Edit) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkNotMachinesInstance(); err != nil {
			return err
		}
		edit, err := t.prepareUsersEdit(edit)
		if err != nil {
			return err
		}
		revisionBefore := t.revision
		if err := t.editStack(edit); err != nil {
			return err
		}
		if t.revision == revisionBefore {
			return nil // A policy can be changed at any time.
		}
		return t.checkNoPersonHoldsIt()
	})
}

// checkNoPersonHoldsIt refuses a stack that is busy with a job which a user has queued, and may be following.
func (t *stackTx) checkNoPersonHoldsIt() error {
	if t.Job == 0 {
		return nil
	}
	holder, err := t.requireJob(t.Job)
	if err != nil || holder.Purpose == job.AutoApply {
		return err
	}
	return t.checkNotBusy()
}

// checkNoWaitingEdit refuses new settings while an apply waits that has its own, since that would undo them.
func (t *stackTx) checkNoWaitingEdit() error {
	waiting, err := t.waitingJobs()
	if err != nil {
		return err
	}
	for _, j := range waiting {
		var edit stack.Edit
		if err := t.readJSONPayload(j.ID, editPayload, &edit); err != nil {
			return err
		}
		if j.Kind.Writes() && edit.NamesSettings() {
			return refuse(ErrConflict, "job %s waits to give stack %s other settings; let it end, or run: croft job cancel %[1]s", j.ID, t.Name)
		}
	}
	return nil
}

// editStack merges an edit into the stack's settings and its policy, and saves the stack. A job that
// holds the stack goes on with the settings that it has.
func (t *stackTx) editStack(edit stack.Edit) error {
	settings, source, err := t.previewEdit(edit)
	if err != nil {
		return err
	}
	if err := t.rememberSecrets(); err != nil {
		return err
	}
	if !t.SameAs(settings) {
		if err := t.checkNoWaitingEdit(); err != nil {
			return err
		}
		t.noteAuthor(t.actor.name())
		t.autoTried = ""
	}
	if err := t.adoptSettings(settings, source.importJob); err != nil {
		return err
	}
	if err := t.adoptPolicy(edit.Policy); err != nil {
		return err
	}

	t.confineIfOperatorSetsEnv(edit)
	if !t.actor.confined() {
		t.confined = false // An admin who sets the stack has looked it over.
	}
	if err := t.saveStack(); err != nil {
		return err
	}
	return t.dropUnusedVersions()
}
