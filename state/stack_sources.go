package state

import (
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A stack's source is kept as versions of a template that has the stack's own name, and that no other
// stack can use. Versions that nothing can run any more are dropped.

// maxCommitLength has room for a SHA-256 in hexadecimal, and a word after it.
const maxCommitLength = 100

func checkUpload(upload template.Upload) error {
	if len(upload.Commit) > maxCommitLength || !text.IsLine(upload.Commit) {
		return refuse(errors.NotValid, "a commit is one line of at most %d bytes", maxCommitLength)
	}
	if err := upload.Validate(); err != nil {
		return invalid(err)
	}
	return nil
}

func (t *tx) fingerprintOf(upload template.Upload) string {
	return t.st.keys.digest(fmt.Sprintf("%q %q %q %q", upload.Digest, upload.Workdir, upload.Engine.Name, upload.Engine.Version))
}

// findVersionOf returns the version that the stack keeps of an upload, or nil. So a source that is set
// back to what was last applied is that version again.
func (t *stackTx) findVersionOf(upload template.Upload) (*template.Ref, error) {
	targets := func(ref *template.Ref) []any { return []any{&ref.Name, &ref.Version} }
	return store.FirstRow(t, targets, `SELECT name, version FROM templates WHERE name = $1 AND fingerprint = $2`,
		template.OfStack(t.model.Name, t.Name), t.fingerprintOf(upload))
}

// versionOf returns the stack's version of an upload, and makes the next one if it has none.
func (t *stackTx) versionOf(upload template.Upload) (template.Ref, error) {
	kept, err := t.findVersionOf(upload)
	if err != nil {
		return template.Ref{}, err
	}
	if kept != nil {
		return *kept, nil
	}
	if err := checkUpload(upload); err != nil {
		return template.Ref{}, err
	}

	row, err := t.newOwnVersion(t.fingerprintOf(upload))
	if err != nil {
		return template.Ref{}, err
	}
	row.Workdir = upload.Workdir
	row.Engine = upload.Engine
	row.Commit = upload.Commit
	row.Module = upload.Module
	row.archive, err = t.shareArchive(row.importJob, upload)
	if err != nil {
		return template.Ref{}, err
	}
	return row.Ref, t.insertTemplate(row)
}

// versionWithoutCode makes the version that a stack has until it is given any code.
func (t *stackTx) versionWithoutCode() (template.Ref, error) {
	row, err := t.newOwnVersion(noCode)
	if err != nil {
		return template.Ref{}, err
	}
	row.Workdir = "."
	row.Absent = true
	row.SecretsKnown = true
	return row.Ref, t.insertTemplate(row)
}

// newOwnVersion returns the stack's next version, which has no files and no row yet.
func (t *stackTx) newOwnVersion(fingerprint string) (templateRow, error) {
	row := templateRow{fingerprint: fingerprint}
	row.Name = template.OfStack(t.model.Name, t.Name)
	row.Created = t.Now()
	row.CreatedBy = t.actor.name()

	var err error
	row.Version, err = t.nextTemplateVersion(row.Name)
	if err != nil {
		return templateRow{}, err
	}
	row.importJob, err = t.nextJobID()
	row.archive = row.importJob
	return row, err
}

// shareArchive returns the key of the model's archive with an upload's content. If there is none, it
// stores one under the new key. An admin's archives are kept apart, since only those run on a controller's host.
func (t *stackTx) shareArchive(newID job.ID, upload template.Upload) (job.ID, error) {
	content := t.st.keys.digest(fmt.Sprint(t.modelUUID, " ", t.actor.confined(), " ", upload.Digest))
	existing, err := store.Value[job.ID](t, `SELECT id FROM archives WHERE content = $1 AND content <> ''`, content)
	if err != nil || existing != 0 {
		return existing, err
	}
	return newID, t.insertArchive(newID, upload.Archive, content)
}

// dropUnusedVersions keeps the stack's present version, the last applied one, those of jobs that have
// not ended, those of plans that can be applied, and the newest, whose number must not be used again.
// The stack must have been saved.
func (t *stackTx) dropUnusedVersions() error {
	return t.dropVersionsWhere(`id <> $2 AND version < (SELECT MAX(version) FROM templates WHERE name = $1)
		AND id NOT IN (SELECT template FROM jobs WHERE stack = $3 AND (ended = 0 OR held OR id = $4
			OR (kind = 'plan' AND status = 'succeeded' AND discarded_by = '' AND revision = $5)))`,
		t.templateID, t.id, t.LastApplied, t.revision)
}

// dropVersionsWhere drops those of the stack's own versions that meet a condition, whose arguments begin at $2.
func (t *stackTx) dropVersionsWhere(condition string, args ...any) error {
	args = append([]any{template.OfStack(t.model.Name, t.Name)}, args...)
	archives, err := store.Values[job.ID](t, `DELETE FROM templates WHERE name = $1 AND `+condition+` RETURNING archive`, args...)
	if err != nil {
		return err
	}
	for _, id := range archives {
		if err := t.Exec(`DELETE FROM archives WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM templates WHERE archive = $1)`, id); err != nil {
			return err
		}
	}
	return nil
}
