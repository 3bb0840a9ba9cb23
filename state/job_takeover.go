package state

import (
	"github.com/croftworks/croft/core/stack"
)

// takeOverStack does all that follows for a stack when a job begins to apply with some settings. The caller saves the stack.
func (t *stackTx) takeOverStack(j *jobRow, settings stack.Settings) error {
	if err := t.adoptSettingsOfJob(j, settings); err != nil {
		return err
	}
	if err := t.invalidateSavedPlans(j); err != nil {
		return err
	}
	if err := t.cancelChecks(); err != nil {
		return err
	}
	if err := t.keepAutoApplyFromRepeating(j, settings); err != nil {
		return err
	}

	// Until the job has succeeded, the resources follow neither the settings before it nor its own.
	isUnchanged, err := t.isLastApplied(settings)
	if err != nil {
		return err
	}
	destroysAll := j.Options.Destroy && j.Options.Whole()
	if destroysAll || (!isUnchanged && !j.Options.RefreshOnly) {
		t.LastApplied = 0
	}
	return nil
}

// adoptSettingsOfJob makes a job's settings the stack's, and remembers the secrets of both. The new
// ones are remembered at once, since the cloud of an instance may be given another credential.
//
// A definition that the stack was given while the job planned stays. The stack is then outdated after the job.
func (t *stackTx) adoptSettingsOfJob(j *jobRow, settings stack.Settings) error {
	present := t.stackRow
	wasRedefined := t.revision != j.stackRevision

	if err := t.rememberSecrets(); err != nil {
		return err
	}
	if err := t.adoptSettings(settings, j.templateID); err != nil {
		return err
	}
	if err := t.rememberSecrets(); err != nil {
		return err
	}

	if wasRedefined {
		return t.adoptSettings(present.WithInputs(settings.Inputs), present.templateID)
	}
	if j.Options.Whole() {
		t.authors = nil
	}
	if j.edits {
		t.noteAuthor(j.CreatedBy)
	}
	return nil
}

// invalidateSavedPlans makes every saved plan of the stack stale, and drops their files. The plan
// that a job applies, if it has one, is marked as applied.
func (t *stackTx) invalidateSavedPlans(applier *jobRow) error {
	t.revision++
	if err := t.Exec(`UPDATE jobs SET applied_by = $2 WHERE id = $1`, applier.Plan, applier.ID); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM payloads WHERE part = $2 AND job IN (SELECT id FROM jobs WHERE stack = $1)`, t.id, planFilesPayload)
}

// keepAutoApplyFromRepeating sees to it that a person's job which fails, or is canceled, is not made up for unasked.
func (t *stackTx) keepAutoApplyFromRepeating(j *jobRow, settings stack.Settings) error {
	appliesAutoPlan := j.Plan != 0 && j.Plan == t.autoPlan
	if appliesAutoPlan || (!j.Options.Whole() && !j.edits) {
		return nil
	}
	if j.Options.Destroy {
		// A destroy runs with the inputs of the last apply, and auto-apply would take the present ones.
		now, err := t.definitionStatus()
		if err != nil {
			return err
		}
		settings = now.present
	}

	var err error
	t.autoPlan = 0
	t.autoTried, err = t.digestOf(settings)
	return err
}
