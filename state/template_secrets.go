package state

import (
	"context"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// An executor of release 0.1.0 does not find all the secrets of a template. It does not take an
// ephemeral variable for one, and does not report the values in the module's own files. So the
// controller reads such a template again.

// An Inspector reads the root module of a template.
type Inspector func(template.Source) (template.Module, error)

// CompleteTemplates finds the secrets of each stored template whose import may have missed some.
func (st *State) CompleteTemplates(ctx context.Context, inspect Inspector) error {
	rows, err := withResult(ctx, st.read, func(t *tx) ([]templateRow, error) {
		return t.templatesWhere(`TRUE ORDER BY id`)
	})
	if err != nil {
		return err
	}
	for _, row := range rows {
		if !row.MayMissSecrets() {
			continue
		}
		if err := st.completeTemplate(ctx, row, inspect); err != nil {
			return err
		}
	}
	return nil
}

// completeTemplate inspects a template between two transactions, since that takes time.
func (st *State) completeTemplate(ctx context.Context, row templateRow, inspect Inspector) error {
	archive, err := withResult(ctx, st.read, func(t *tx) ([]byte, error) {
		return t.archiveOf(row.importJob)
	})
	if err != nil {
		return err
	}
	inspected, err := inspect(template.Source{Archive: archive, Workdir: row.Workdir, Engine: row.Engine})
	if err != nil {
		return err
	}
	sealed, err := st.keys.sealJSON(moduleLabel(row.importJob), row.WithSecretsOf(inspected))
	if err != nil {
		return err
	}
	return st.write(ctx, func(t *tx) error {
		return t.Exec(`UPDATE templates SET module = $2 WHERE id = $1`, row.importJob, sealed)
	})
}

// CompleteModule returns the module that an import has found, with the secrets that its executor may
// have missed. It must be called before Report, so that no stack ever has the template without them.
func (d *Delivery) CompleteModule(ctx context.Context, module template.Module, inspect Inspector) (template.Module, error) {
	if !module.MayMissSecrets() {
		return module, nil
	}
	source, err := withResult(ctx, d.st.read, d.sourceBeingImported)
	if err != nil {
		return template.Module{}, err
	}
	if source == nil {
		return module, nil
	}
	inspected, err := inspect(*source)
	if err != nil {
		return template.Module{}, err
	}
	return module.WithSecretsOf(inspected), nil
}

// sourceBeingImported returns nil unless the job is an import that can still make a version.
func (d *Delivery) sourceBeingImported(t *tx) (*template.Source, error) {
	j, err := d.authenticate(t)
	if err != nil {
		return nil, err
	}
	if j.Kind != job.Import || j.Status.Final() {
		return nil, nil
	}
	archive, err := t.archiveOf(j.ID)
	if err != nil {
		return nil, err
	}
	return &template.Source{Archive: archive, Workdir: j.workdir, Engine: j.Engine}, nil
}
