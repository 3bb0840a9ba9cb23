package state

import (
	"context"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// SettingChanges returns the settings of its stack that a job changes when it, or its plan, is applied.
func (st *State) SettingChanges(ctx context.Context, id job.ID) ([]stack.SettingChange, error) {
	return reads(ctx, st, func(t *tx) ([]stack.SettingChange, error) {
		j, err := t.job(id)
		if err != nil || j.Kind == job.Import {
			return nil, err
		}
		stored, err := t.payload(id, settingChangesPart)
		if err != nil {
			return nil, err
		}
		if stored != nil {
			var changes []stack.SettingChange
			err := json.Unmarshal(stored, &changes)
			return changes, errors.Trace(err)
		}
		// Release 0.1.0 stored none. While its plan can be applied, the stack is as the plan found it.
		s, err := t.stackOf(j)
		if err != nil || s.revision != j.revision {
			return nil, err
		}
		settings, err := t.settingsOf(j)
		if err != nil {
			return nil, err
		}
		changes, err := s.settingChanges(settings)
		if errors.Is(err, errors.NotFound) {
			return nil, nil // Its template is gone, and so it cannot be applied.
		}
		return changes, err
	})
}

// recordSettingChanges keeps, for a job's review, how its settings differ from the stack's.
func (t *stackTx) recordSettingChanges(j *jobRow, settings stack.Settings) error {
	changes, err := t.settingChanges(settings)
	if err != nil || len(changes) == 0 {
		return err
	}
	encoded, err := json.Marshal(changes)
	if err != nil {
		return errors.Trace(err)
	}
	return t.putPayload(j.ID, settingChangesPart, encoded)
}

// settingChanges compares the stack's settings with others, in a form that a viewer may read.
func (t *stackTx) settingChanges(next stack.Settings) ([]stack.SettingChange, error) {
	if len(t.Changes(next, func(string) bool { return false })) == 0 {
		return nil, nil
	}
	before, err := t.template(t.Template)
	if err != nil {
		return nil, err
	}
	after, err := t.template(next.Template)
	if err != nil {
		return nil, err
	}
	if before.Module, err = t.withHiddenVariables(before.Module); err != nil {
		return nil, err
	}
	secrets, err := t.secretsForJob(next, after.Module)
	if err != nil {
		return nil, err
	}
	masker := text.NewMasker(secrets...)

	changes := t.Changes(next, func(name string) bool { return isSensitive(before.Module, name) || isSensitive(after.Module, name) })
	for i, change := range changes {
		changes[i].Before = masker.Mask(change.Before)
		changes[i].After = masker.Mask(change.After)
	}
	return changes, nil
}

func isSensitive(module template.Module, variable string) bool {
	parameter, err := module.Parameter(variable)
	return err == nil && parameter.Sensitive
}
