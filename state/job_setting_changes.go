package state

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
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
		if j.Kind == job.Import || j.Waiting {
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
	if s.revision != j.stackRevision || !j.Purpose.SavesPlan() {
		return nil, nil
	}
	settings, err := t.settingsOfJob(j.ID)
	if err != nil {
		return nil, err
	}
	source, err := t.templateAt(j.Template)
	if isNotFound(err) {
		return nil, nil // The job's template is gone, so its plan cannot be applied.
	}
	if err != nil {
		return nil, err
	}
	return s.compareSettings(s.Settings, settings, source.Module)
}

// saveSettingChanges stores how a new job's settings differ from those last applied or, if those are not
// known, from the stack's. So a review also shows what somebody has set since the last apply.
func (t *stackTx) saveSettingChanges(j *jobRow, settings stack.Settings, module template.Module) error {
	before, err := t.lastAppliedSettings()
	if err != nil {
		return err
	}
	if before == nil {
		before = &t.Settings
	}
	changes, err := t.compareSettings(*before, settings, module)
	if err != nil {
		return err
	}

	// A job may also set back what was set since, and that is a change of the stack's own settings.
	ofStack, err := t.compareSettings(t.Settings, settings, module)
	if err != nil {
		return err
	}
	for _, change := range ofStack {
		if !slices.ContainsFunc(changes, func(listed stack.SettingChange) bool { return listed.Name == change.Name }) {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return t.saveJSONPayload(j.ID, settingChangesPayload, changes)
}

// compareSettings compares settings that the stack has, or has had, with the next ones and their module.
// The result is in a form that a viewer may read.
func (t *stackTx) compareSettings(before, next stack.Settings, nextModule template.Module) ([]stack.SettingChange, error) {
	// Most jobs change no setting. Finding that out needs no templates and no secrets.
	if before.SameAs(next) {
		return nil, nil
	}

	present, err := t.templateAt(t.Template)
	if err != nil {
		return nil, err
	}
	presentModule, err := t.withHiddenVariables(present.Module)
	if err != nil {
		return nil, err
	}
	history, err := t.readSecretHistory()
	if err != nil {
		return nil, err
	}
	secrets, err := t.secretsForJob(next, nextModule)
	if err != nil {
		return nil, err
	}

	changes := before.Changes(next, func(variable string) bool {
		_, wasSensitive := history.Variables[variable]
		return wasSensitive || isSensitive(presentModule, variable) || isSensitive(nextModule, variable)
	})
	masker := text.NewMasker(secrets...)
	for i, change := range changes {
		changes[i].Before = masker.Mask(change.Before)
		changes[i].After = masker.Mask(change.After)
	}
	return changes, nil
}
