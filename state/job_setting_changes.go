package state

import (
	"context"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// A job can bring settings of its own, such as another version of the template. They become the
// stack's when the job, or its plan, is applied. So whoever reviews a plan is shown them too.

// SettingChanges returns how a job changes its stack's settings when it, or its plan, is applied.
func (st *State) SettingChanges(ctx context.Context, id job.ID) ([]stack.SettingChange, error) {
	return withResult(ctx, st.read, func(t *tx) ([]stack.SettingChange, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return nil, err
		}
		if j.Kind == job.Import {
			return nil, nil
		}
		encoded, err := t.readPayload(id, settingChangesPayload)
		if err != nil {
			return nil, err
		}
		if encoded == nil {
			return t.unstoredSettingChanges(j)
		}
		var changes []stack.SettingChange
		if err := json.Unmarshal(encoded, &changes); err != nil {
			return nil, errors.Trace(err)
		}
		return changes, nil
	})
}

// unstoredSettingChanges works out the changes of a job that has none stored, as no job of release
// 0.1.0 has. That is possible for as long as its plan can be applied, since the stack is then as
// the plan found it.
func (t *tx) unstoredSettingChanges(j *jobRow) ([]stack.SettingChange, error) {
	s, err := t.stackOfJob(j)
	if err != nil {
		return nil, err
	}
	if s.revision != j.stackRevision {
		return nil, nil
	}
	settings, err := t.settingsOfJob(j)
	if err != nil {
		return nil, err
	}
	changes, err := s.compareSettings(settings)
	if isNotFound(err) {
		return nil, nil // The job's template is gone, so its plan cannot be applied.
	}
	return changes, err
}

// saveSettingChanges stores how a new job's settings differ from the stack's, if they do.
func (t *stackTx) saveSettingChanges(j *jobRow, settings stack.Settings) error {
	changes, err := t.compareSettings(settings)
	if err != nil || len(changes) == 0 {
		return err
	}
	return t.saveJSONPayload(j.ID, settingChangesPayload, changes)
}

// compareSettings compares the stack's settings with others, in a form that a viewer may read.
func (t *stackTx) compareSettings(next stack.Settings) ([]stack.SettingChange, error) {
	// Most jobs change no setting. Finding that out needs no templates and no secrets.
	noneSensitive := func(string) bool { return false }
	if len(t.Changes(next, noneSensitive)) == 0 {
		return nil, nil
	}

	before, err := t.templateAt(t.Template)
	if err != nil {
		return nil, err
	}
	moduleBefore, err := t.withHiddenVariables(before.Module)
	if err != nil {
		return nil, err
	}
	after, err := t.templateAt(next.Template)
	if err != nil {
		return nil, err
	}
	secrets, err := t.secretsForJob(next, after.Module)
	if err != nil {
		return nil, err
	}

	changes := t.Changes(next, func(variable string) bool {
		return isSensitive(moduleBefore, variable) || isSensitive(after.Module, variable)
	})
	masker := text.NewMasker(secrets...)
	for i, change := range changes {
		changes[i].Before = masker.Mask(change.Before)
		changes[i].After = masker.Mask(change.After)
	}
	return changes, nil
}
