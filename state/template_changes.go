package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// Push asks for a new version of a template.
type Push struct {
	Name   string
	Source template.Source

	// Tags pick the executor that imports the template.
	Tags job.Tags

	// By is the name of the user who pushes.
	By string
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

// PushTemplate queues an import. The version is made, and gets its number, when that job succeeds.
// A push that says nothing of the engine has the engine of the template's newest version.
func (st *State) PushTemplate(ctx context.Context, request RequestID, push Push) (job.ID, error) {
	inheritsEngine := push.Source.Engine == template.Engine{}
	if push.Source.Engine.Name == template.AnyEngine {
		push.Source.Engine.Name = ""
	}
	if err := push.validate(); err != nil {
		return 0, invalid(err)
	}

	return withResult(ctx, st.write, func(t *tx) (job.ID, error) {
		return oncePerRequest(t, "push template", request, func() (job.ID, error) {
			if inheritsEngine {
				newest, err := t.templateAt(template.Ref{Name: push.Name})
				if err != nil && !isNotFound(err) {
					return 0, err
				}
				push.Source.Engine = newest.Engine
			}
			return t.queueImport(push)
		})
	})
}

func (t *tx) queueImport(push Push) (job.ID, error) {
	if err := t.checkActorMayGive("a template", push.Tags); err != nil {
		return 0, err
	}

	j := &jobRow{workdir: push.Source.Workdir}
	j.Requirements = job.Requirements{
		Kind:     job.Import,
		Tags:     push.Tags,
		Engine:   push.Source.Engine,
		Confined: t.actor.confined(),
		Sandbox:  job.SandboxOn,
	}
	j.Template = template.Ref{Name: push.Name}
	j.CreatedBy = push.By
	if err := t.insertJob(j); err != nil {
		return 0, err
	}

	return j.ID, t.insertArchive(j.ID, push.Source.Archive, "")
}

// addTemplateVersion makes a template's next version from the module that an import has found.
func (t *tx) addTemplateVersion(j *jobRow, module template.Module) error {
	name := j.Template.Name
	if j.Confined {
		// A cloud's template runs with the cloud's credential. The API checked for that when the
		// operator pushed, but a cloud may have been added since.
		cloud, err := t.cloudUsingTemplate(template.Ref{Name: name})
		if err != nil {
			return err
		}
		if cloud != "" {
			return refuse(ErrConflict, "cloud %s has come to use template %s, so only an admin may push it", cloud, name)
		}
	}

	var err error
	j.Template.Version, err = t.nextTemplateVersion(name)
	if err != nil {
		return err
	}
	row := templateRow{importJob: j.ID, archive: j.ID}
	row.Ref = j.Template
	row.Workdir = j.workdir
	row.Engine = j.Engine
	row.Created = t.Now()
	row.CreatedBy = j.CreatedBy
	row.Module = module
	return t.insertTemplate(row)
}

// versionsOfRef is a subquery for the ids of the versions that a ref stands for. It takes the ref's
// name as $1, and its version as $2, where 0 is every version.
const versionsOfRef = `(SELECT id FROM templates WHERE name = $1 AND (version = $2 OR $2 = 0))`

// lastAppliedRef picks the stacks that were last applied with such a version.
const lastAppliedRef = `last_applied IN (SELECT id FROM jobs WHERE jobs.template IN ` + versionsOfRef + `)`

// RemoveTemplate removes one version of a template or, if ref has none, all of them. It refuses
// what a stack, a job or a cloud is using.
func (st *State) RemoveTemplate(ctx context.Context, ref template.Ref) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.templateAt(ref); err != nil {
			return err
		}
		users, err := t.usersOfTemplate(ref)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			return refuse(ErrConflict, "template %s is in use by %s", ref, text.Join(users))
		}

		versions, err := t.templateVersions(ref.Name)
		if err != nil {
			return err
		}
		if len(versions) > 1 && ref.Version == slices.Max(versions) {
			return refuse(ErrConflict, "%s is the newest version, and its number would be used again; push another first", ref)
		}

		// A later push may give other code the same name and number, which must not pass for what was applied.
		if err := t.Exec(`UPDATE stacks SET last_applied = 0 WHERE `+lastAppliedRef, ref.Name, ref.Version); err != nil {
			return err
		}
		if err := t.Exec(`DELETE FROM archives WHERE id IN `+versionsOfRef, ref.Name, ref.Version); err != nil {
			return err
		}
		return t.Exec(`DELETE FROM templates WHERE id IN `+versionsOfRef, ref.Name, ref.Version)
	})
}

// usersOfTemplate describes the stacks, the unfinished jobs and the cloud that use a template.
func (t *tx) usersOfTemplate(ref template.Ref) ([]string, error) {
	users, err := store.Values[string](t, `SELECT 'stack ' || stacks.name || ' of model ' || models.name
		FROM stacks JOIN models ON uuid = model 
		WHERE template IN `+versionsOfRef+` OR (check_every <> 0 AND `+lastAppliedRef+`) ORDER BY 1`, ref.Name, ref.Version)
	if err != nil {
		return nil, err
	}

	jobs, err := store.Values[job.ID](t, `SELECT id FROM jobs WHERE status IN ($3, $4) AND template IN `+versionsOfRef,
		ref.Name, ref.Version, job.Pending, job.Running)
	if err != nil {
		return nil, err
	}
	for _, id := range jobs {
		users = append(users, "job "+id.String())
	}

	cloud, err := t.cloudUsingTemplate(ref)
	if err != nil {
		return nil, err
	}
	if cloud != "" {
		users = append(users, "cloud "+cloud)
	}
	return users, nil
}
