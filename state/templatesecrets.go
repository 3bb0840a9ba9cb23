package state

import (
	"context"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// An executor of release 0.1.0 does not find all the secrets of a template: it takes no ephemeral variable
// for one, and does not tell the values in the module's own files. So the controller reads such a template again.

// An Inspector reads the root module of a template.
type Inspector func(template.Source) (template.Module, error)

// CompleteTemplates finds the secrets of each stored template whose import has not found them all.
func (st *State) CompleteTemplates(ctx context.Context, inspect Inspector) error {
	all, err := reads(ctx, st, func(t *tx) ([]templateRow, error) { return t.templates(`ORDER BY id`) })
	if err != nil {
		return err
	}
	for _, row := range all {
		if !row.MayMissSecrets() {
			continue
		}
		archive, err := reads(ctx, st, func(t *tx) ([]byte, error) { return t.archive(row.id) })
		if err != nil {
			return err
		}
		found, err := inspect(template.Source{Archive: archive, Workdir: row.Workdir, Engine: row.Engine})
		if err != nil {
			return err
		}
		if err := st.saveModule(ctx, row.id, row.WithSecretsOf(found)); err != nil {
			return err
		}
	}
	return nil
}

func (st *State) saveModule(ctx context.Context, id job.ID, module template.Module) error {
	return st.write(ctx, func(t *tx) error {
		return t.exec(`UPDATE templates SET module = $2 WHERE id = $1`, id, st.keys.sealJSON(modulePlace(id), module))
	})
}

// CompleteModule returns what an import has found, with the secrets that its executor may have missed.
// It comes before Report, so that no stack ever has the template without them.
func (d *Delivery) CompleteModule(ctx context.Context, module template.Module, inspect Inspector) (template.Module, error) {
	if !module.MayMissSecrets() {
		return module, nil
	}
	source, err := reads(ctx, d.st, d.sourceToImport)
	if err != nil || source == nil {
		return module, err
	}
	found, err := inspect(*source)
	if err != nil {
		return module, err
	}
	return module.WithSecretsOf(found), nil
}

// sourceToImport returns nil unless the job is an import that can still make a version.
func (d *Delivery) sourceToImport(t *tx) (*template.Source, error) {
	j, err := d.own(t)
	if err != nil || j.Kind != job.Import || j.Status.Final() {
		return nil, err
	}
	archive, err := t.archive(j.ID)
	if err != nil {
		return nil, err
	}
	return &template.Source{Archive: archive, Workdir: j.workdir, Engine: j.Engine}, nil
}
