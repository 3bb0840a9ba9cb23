package state

import (
	"cmp"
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

	// importJob is the job that imported the version. Its id is also the key of the version's row. A version
	// of a stack's own has had no import, and has a number from the same count.
	importJob job.ID

	// archive is the key of the version's files. It differs from importJob only where stacks share them.
	archive job.ID

	// fingerprint stands for the content, the workdir and the engine of a version of a stack's own.
	fingerprint string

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
		store.Bind("archive", &row.archive),
		store.Bind("fingerprint", &row.fingerprint),
		store.Bind("commit_id", &row.Commit),
	}
})

// isShared picks the templates that users have pushed, and leaves out the versions of stacks' own sources.
const isShared = `fingerprint = ''`

// noCode is the fingerprint of the version that a stack has until it is given any code. That version has no archive.
const noCode = "none"

// lacksCode reports whether the stack has not been given any code yet.
func (t *stackTx) lacksCode() (bool, error) {
	return store.Value[bool](t, `SELECT TRUE FROM templates WHERE id = $1 AND fingerprint = $2`, t.templateID, noCode)
}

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
		return templateRow{}, t.notFound("template", ref.Name, `SELECT DISTINCT name FROM templates WHERE `+isShared+` ORDER BY name`)
	}
	return templateRow{}, refuse(errors.NotFound, "template %s has no version %d; its newest is %d",
		ref.Name, ref.Version, slices.Max(versions))
}

func (t *tx) templateVersions(name string) ([]int, error) {
	return store.Values[int](t, `SELECT version FROM templates WHERE name = $1 ORDER BY version`, name)
}

// insertTemplate stores a version, with its module.
func (t *tx) insertTemplate(row templateRow) error {
	if row.TofuOnly {
		row.Engine.Name = template.Tofu
	}
	var err error
	row.sealedModule, err = t.st.keys.sealJSON(moduleLabel(row.importJob), row.Module)
	if err != nil {
		return err
	}
	return t.Exec(`INSERT INTO templates (`+templateColumns.Names()+`) VALUES (`+templateColumns.Parameters(1)+`)`,
		templateColumns.Arguments(&row)...)
}

// nextTemplateVersion returns the number of a template's next version.
func (t *tx) nextTemplateVersion(name string) (int, error) {
	newest, err := store.Value[int](t, `SELECT version FROM templates WHERE name = $1 ORDER BY version DESC LIMIT 1`, name)
	return newest + 1, err
}

// insertArchive stores files that the actor has sent. Content is empty unless stacks may share them.
func (t *tx) insertArchive(id job.ID, archive []byte, content string) error {
	return t.Exec(`INSERT INTO archives (id, sealed, confined, content) VALUES ($1, $2, $3, $4)`,
		id, t.st.keys.seal(archiveLabel(id), archive), t.actor.confined(), content)
}

// archiveIDOf returns the key of a version's files. An import, and the plan of a directory, have no
// version, and keep their files under their own id.
func (t *tx) archiveIDOf(templateID job.ID) (job.ID, error) {
	id, err := store.Value[job.ID](t, `SELECT archive FROM templates WHERE id = $1`, templateID)
	return cmp.Or(id, templateID), err
}

// archiveOf returns the files of a version.
func (t *tx) archiveOf(templateID job.ID) ([]byte, error) {
	id, err := t.archiveIDOf(templateID)
	if err != nil {
		return nil, err
	}
	sealed, err := store.Value[[]byte](t, `SELECT sealed FROM archives WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	return t.st.keys.unseal(archiveLabel(id), sealed)
}

// pushedByOperator reports whether a version was pushed by a user who is not an admin.
func (t *tx) pushedByOperator(templateID job.ID) (bool, error) {
	id, err := t.archiveIDOf(templateID)
	if err != nil {
		return false, err
	}
	return store.Value[bool](t, `SELECT confined FROM archives WHERE id = $1`, id)
}

// Templates lists the newest version of each template.
func (st *State) Templates(ctx context.Context) ([]template.Template, error) {
	return withResult(ctx, st.read, func(t *tx) ([]template.Template, error) {
		rows, err := t.templatesWhere(
			`(name, version) IN (SELECT name, MAX(version) FROM templates WHERE ` + isShared + ` GROUP BY name) ORDER BY name`)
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
