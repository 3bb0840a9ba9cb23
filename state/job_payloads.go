package state

import (
	"cmp"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// A payload is something of a job's that is large or secret. Each is encrypted, and has a row of its
// own, so that reading the job does not read it.

// A payloadKind names one of a job's payloads. The names are stored.
type payloadKind string

const (
	// settingsPayload has the stack's settings as the job runs with them.
	settingsPayload payloadKind = "settings"

	// settingChangesPayload says how those differ from the stack's own.
	settingChangesPayload payloadKind = "setting changes"

	// editPayload has the edit of a job that has had to wait for its turn.
	editPayload payloadKind = "edit"

	// directoryPayload has the template.Template that the plan of a directory runs.
	directoryPayload payloadKind = "directory"

	// sharedOutputsPayload has the sharedOutputs that the job may read.
	sharedOutputsPayload payloadKind = "shared outputs"

	// These are the parts of a job.SavedPlan.
	planDiffPayload  payloadKind = "diff"
	planTextPayload  payloadKind = "text"
	planJSONPayload  payloadKind = "JSON"
	planFilesPayload payloadKind = "files"
)

func (k payloadKind) label(id job.ID) string {
	return "the " + string(k) + " of job " + id.String()
}

// savePayload stores a payload, unless it is empty.
func (t *tx) savePayload(id job.ID, kind payloadKind, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return t.Exec(`INSERT INTO payloads (job, part, sealed) VALUES ($1, $2, $3)`, id, kind, t.st.keys.seal(kind.label(id), data))
}

func (t *tx) saveJSONPayload(id job.ID, kind payloadKind, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return errors.Trace(err)
	}
	return t.savePayload(id, kind, encoded)
}

// readPayload returns nil for a payload that the job does not have.
func (t *tx) readPayload(id job.ID, kind payloadKind) ([]byte, error) {
	sealed, err := store.Value[[]byte](t, `SELECT sealed FROM payloads WHERE job = $1 AND part = $2`, id, kind)
	if err != nil || sealed == nil {
		return nil, err
	}
	return t.st.keys.unseal(kind.label(id), sealed)
}

// readJSONPayload leaves the value as it is if the job does not have the payload.
func (t *tx) readJSONPayload(id job.ID, kind payloadKind, value any) error {
	encoded, err := t.readPayload(id, kind)
	if err != nil || encoded == nil {
		return err
	}
	return errors.Trace(json.Unmarshal(encoded, value))
}

// settingsOfJob returns the settings that a job of a stack runs with. The job must have had its turn.
func (t *tx) settingsOfJob(id job.ID) (stack.Settings, error) {
	var settings stack.Settings
	err := t.readJSONPayload(id, settingsPayload, &settings)
	return settings, err
}

// templateOfJob returns the version that a job runs, or the directory that stands in for one.
func (t *tx) templateOfJob(j *jobRow) (templateRow, error) {
	if j.Purpose != job.OfDirectory {
		return t.templateAt(j.Template)
	}
	row := templateRow{importJob: j.ID, archive: j.ID}
	err := t.readJSONPayload(j.ID, directoryPayload, &row.Template)
	return row, err
}

// savePlan stores the parts of the plan that a job has made.
func (t *tx) savePlan(id job.ID, plan job.SavedPlan) error {
	if err := t.savePayload(id, planDiffPayload, []byte(plan.Diff)); err != nil {
		return err
	}
	if err := t.savePayload(id, planTextPayload, []byte(plan.Text)); err != nil {
		return err
	}
	if err := t.savePayload(id, planJSONPayload, plan.JSON); err != nil {
		return err
	}
	return t.savePayload(id, planFilesPayload, plan.Files)
}

// readPlanPayload returns a part of a job's plan. That is the saved plan which the job applies, or
// else the job's own.
func (t *tx) readPlanPayload(j *jobRow, kind payloadKind) ([]byte, error) {
	return t.readPayload(cmp.Or(j.Plan, j.ID), kind)
}
