package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state/internal/store"
)

// A templateRow is one version of a template.
type templateRow struct {
	template.Template

	// importJob is the job that imported the version. Its id is also the key of the version's row,
	// and of its archive.
	importJob job.ID

	// sealedModule is the template's Module, which is encrypted because defaults may be sensitive.
	sealedModule []byte
}

var templateColumns = store.NewMapping(func(row *templateRow) []store.Binding {
	return []store.Binding{
		store.Bind("id", &row.importJob),
		store.Bind("name", &row.Name),
		store.Bind("version", &row.Version),
		store.Bind("workdir", &row.Workdir),
		store.Bind("engine", &row.Engine.Name),
		store.Bind("engine_version", &row.Engine.Version),
		store.Bind("created", store.Time(&row.Created)),
		store.Bind("created_by", &row.CreatedBy),
		store.Bind("module", &row.sealedModule),
	}
})

func moduleLabel(importJob job.ID) string {
	return "the module of import " + importJob.String()
}

func archiveLabel(importJob job.ID) string {
	return "the archive of import " + importJob.String()
}

func (t *tx) templatesWhere(condition string, args ...any) ([]templateRow, error) {
	rows, err := templateColumns.All(t, `FROM templates WHERE `+condition, args...)
	if err != nil {
		return nil, err
	}
	for i := range rows {
		row := &rows[i]
		if err := t.st.keys.unsealJSON(moduleLabel(row.importJob), row.sealedModule, &row.Module); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// templateAt returns the version that a ref names, or the newest if it names none.
func (t *tx) templateAt(ref template.Ref) (templateRow, error) {
	found, err := t.templatesWhere(`name = $1 AND (version = $2 OR $2 = 0) ORDER BY version DESC LIMIT 1`, ref.Name, ref.Version)
	if err != nil {
		return templateRow{}, err
	}
	if len(found) > 0 {
		return found[0], nil
	}

	versions, err := t.templateVersions(ref.Name)
	if err != nil {
		return templateRow{}, err
	}
	if len(versions) == 0 {
		return templateRow{}, t.notFound("template", ref.Name, `SELECT DISTINCT name FROM templates ORDER BY name`)
	}
	return templateRow{}, refuse(errors.NotFound, "template %s has no version %d; its newest is %d",
		ref.Name, ref.Version, slices.Max(versions))
}

func (t *tx) templateVersions(name string) ([]int, error) {
	return store.Values[int](t, `SELECT version FROM templates WHERE name = $1 ORDER BY version`, name)
}

// archiveOf returns the files that were pushed for an import.
func (t *tx) archiveOf(importJob job.ID) ([]byte, error) {
	sealed, err := store.Value[[]byte](t, `SELECT sealed FROM archives WHERE id = $1`, importJob)
	if err != nil {
		return nil, err
	}
	return t.st.keys.unseal(archiveLabel(importJob), sealed)
}

// pushedByOperator reports whether a version was pushed by a user who is not an admin.
func (t *tx) pushedByOperator(importJob job.ID) (bool, error) {
	return store.Value[bool](t, `SELECT confined FROM archives WHERE id = $1`, importJob)
}

// Templates lists the newest version of each template.
func (st *State) Templates(ctx context.Context) ([]template.Template, error) {
	return withResult(ctx, st.read, func(t *tx) ([]template.Template, error) {
		rows, err := t.templatesWhere(`(name, version) IN (SELECT name, MAX(version) FROM templates GROUP BY name) ORDER BY name`)
		if err != nil {
			return nil, err
		}
		templates := make([]template.Template, len(rows))
		for i := range rows {
			templates[i] = rows[i].Template
		}
		return templates, nil
	})
}

// Template returns one version of a template, and the numbers of all its versions.
func (st *State) Template(ctx context.Context, ref template.Ref) (template.Template, []int, error) {
	var row templateRow
	var versions []int
	err := st.read(ctx, func(t *tx) error {
		var err error
		row, err = t.templateAt(ref)
		if err != nil {
			return err
		}
		versions, err = t.templateVersions(ref.Name)
		return err
	})
	return row.Template, versions, err
}
