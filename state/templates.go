package state

import (
	"context"
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

type templateRow struct {
	template.Template
	id     job.ID
	sealed []byte // the module, whose defaults may be sensitive
}

const templateFields = `id, name, version, workdir, engine, engine_version, created, created_by, module`

func (r *templateRow) columns() []any {
	return []any{&r.id, &r.Name, &r.Version, &r.Workdir, &r.Engine.Name, &r.Engine.Version, store.Time(&r.Created), &r.CreatedBy, &r.sealed}
}

func modulePlace(id job.ID) string  { return "the module of import " + id.String() }
func archivePlace(id job.ID) string { return "the archive of import " + id.String() }

func (t *tx) templates(rest string, args ...any) ([]templateRow, error) {
	all, err := rows(t, (*templateRow).columns, `SELECT `+templateFields+` FROM templates `+rest, args...)
	if err != nil {
		return nil, err
	}
	for i := range all {
		if err := t.st.keys.unsealJSON(modulePlace(all[i].id), all[i].sealed, &all[i].Module); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (t *tx) template(ref template.Ref) (templateRow, error) {
	found, err := t.templates(`WHERE name = $1 AND (version = $2 OR $2 = 0) ORDER BY version DESC LIMIT 1`, ref.Name, ref.Version)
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
		return templateRow{}, t.unknown("template", ref.Name, `SELECT DISTINCT name FROM templates ORDER BY name`)
	}
	return templateRow{}, refuse(errors.NotFound, "template %s has no version %d; its newest is %d", ref.Name, ref.Version, versions[len(versions)-1])
}

func (t *tx) templateVersions(name string) ([]int, error) {
	return column[int](t, `SELECT version FROM templates WHERE name = $1 ORDER BY version`, name)
}

func (t *tx) archive(id job.ID) ([]byte, error) {
	sealed, err := one[[]byte](t, `SELECT sealed FROM archives WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	return t.st.keys.unseal(archivePlace(id), sealed)
}

// Push asks for a new version of a template.
type Push struct {
	Name   string
	Source template.Source

	// Tags pick the executor that imports it.
	Tags job.Tags
	By   string
}

// PushTemplate queues an import. The version is made, and gets its number, when that succeeds.
// A push that names no engine has that of the template's newest version.
func (st *State) PushTemplate(ctx context.Context, request RequestID, p Push) (job.ID, error) {
	keepEngine := p.Source.Engine == template.Engine{}
	if p.Source.Engine.Name == template.AnyEngine {
		p.Source.Engine.Name = ""
	}
	if err := p.validate(); err != nil {
		return 0, invalid(err)
	}
	return writes(ctx, st, func(t *tx) (job.ID, error) {
		return once(t, "push template", request, func() (job.ID, error) { return t.queueImport(p, keepEngine) })
	})
}

func (p Push) validate() error {
	if err := inventory.ValidateName("template", p.Name); err != nil {
		return err
	}
	if err := p.Source.Validate(); err != nil {
		return err
	}
	return p.Tags.Validate()
}

func (t *tx) queueImport(p Push, keepEngine bool) (job.ID, error) {
	if err := t.checkConfined(p.Tags, "a template"); err != nil {
		return 0, err
	}
	engine := p.Source.Engine
	if keepEngine {
		newest, err := t.template(template.Ref{Name: p.Name})
		if err != nil && !errors.Is(err, errors.NotFound) {
			return 0, err
		}
		engine = newest.Engine
	}
	j := &jobRow{workdir: p.Source.Workdir, Job: job.Job{
		Requirements: job.Requirements{Kind: job.Import, Tags: p.Tags, Engine: engine, Confined: t.actor.confined(), Sandbox: job.SandboxOn},
		Template:     template.Ref{Name: p.Name}, CreatedBy: p.By,
	}}
	if err := t.addJob(j); err != nil {
		return 0, err
	}
	return j.ID, t.exec(`INSERT INTO archives (id, sealed, confined) VALUES ($1, $2, $3)`,
		j.ID, t.st.keys.seal(archivePlace(j.ID), p.Source.Archive), t.actor.confined())
}

// addVersion makes a template's next version of what an import found.
func (t *tx) addVersion(j *jobRow, module template.Module) error {
	if j.Confined {
		cloud, err := t.cloudUsing(template.Ref{Name: j.Template.Name})
		if err != nil {
			return err
		}
		if cloud != "" {
			return refuse(ErrConflict, "cloud %s has come to use template %s, so only an admin may push it", cloud, j.Template.Name)
		}
	}
	newest, err := one[int](t, `SELECT version FROM templates WHERE name = $1 ORDER BY version DESC LIMIT 1`, j.Template.Name)
	if err != nil {
		return err
	}
	j.Template.Version = newest + 1
	r := templateRow{id: j.ID, sealed: t.st.keys.sealJSON(modulePlace(j.ID), module), Template: template.Template{
		Ref: j.Template, Workdir: j.workdir, Engine: j.Engine, Created: t.now, CreatedBy: j.CreatedBy,
	}}
	if module.TofuOnly {
		r.Engine.Name = template.Tofu
	}
	return t.exec(`INSERT INTO templates (`+templateFields+`) VALUES (`+store.Parameters(1, templateFields)+`)`, r.columns()...)
}

// Templates lists the newest version of each template.
func (st *State) Templates(ctx context.Context) ([]template.Template, error) {
	return reads(ctx, st, func(t *tx) ([]template.Template, error) {
		found, err := t.templates(`WHERE (name, version) IN (SELECT name, MAX(version) FROM templates GROUP BY name) ORDER BY name`)
		all := make([]template.Template, len(found))
		for i := range found {
			all[i] = found[i].Template
		}
		return all, err
	})
}

// Template returns a version of a template, and the numbers of all its versions.
func (st *State) Template(ctx context.Context, ref template.Ref) (found template.Template, versions []int, err error) {
	err = st.read(ctx, func(t *tx) error {
		r, err := t.template(ref)
		if err != nil {
			return err
		}
		found = r.Template
		versions, err = t.templateVersions(ref.Name)
		return err
	})
	return found, versions, err
}

// RemoveTemplate removes one version of a template or, if ref has none, all. It
// refuses what a stack, a job or a cloud is using.
func (st *State) RemoveTemplate(ctx context.Context, ref template.Ref) error {
	const chosen = `(SELECT id FROM templates WHERE name = $1 AND (version = $2 OR $2 = 0))`
	return st.write(ctx, func(t *tx) error {
		if _, err := t.template(ref); err != nil {
			return err
		}
		users, err := column[string](t, `SELECT 'stack ' || stacks.name || ' of model ' || models.name
			FROM stacks JOIN models ON uuid = model WHERE template IN `+chosen+` ORDER BY 1`, ref.Name, ref.Version)
		if err != nil {
			return err
		}
		jobs, err := column[int](t, `SELECT id FROM jobs WHERE status IN ($3, $4) AND template IN `+chosen, ref.Name, ref.Version, job.Pending, job.Running)
		if err != nil {
			return err
		}
		for _, id := range jobs {
			users = append(users, "job "+strconv.Itoa(id))
		}
		cloud, err := t.cloudUsing(ref)
		if err != nil {
			return err
		}
		if cloud != "" {
			users = append(users, "cloud "+cloud)
		}
		if len(users) > 0 {
			return refuse(ErrConflict, "template %s is in use by %s", ref, text.Join(users))
		}
		versions, err := t.templateVersions(ref.Name)
		if err != nil {
			return err
		}
		if len(versions) > 1 && ref.Version == versions[len(versions)-1] {
			return refuse(ErrConflict, "%s is the newest version, and its number would be used again; push another first", ref)
		}
		if err := t.exec(`DELETE FROM archives WHERE id IN `+chosen, ref.Name, ref.Version); err != nil {
			return err
		}
		return t.exec(`DELETE FROM templates WHERE id IN `+chosen, ref.Name, ref.Version)
	})
}
