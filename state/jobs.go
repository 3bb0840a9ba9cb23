package state

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// maxJobs is how many jobs a stack keeps, and how many imports the controller does.
const maxJobs = 100

// A jobRow is a job, and what only this package sees. The schema explains the fields.
type jobRow struct {
	job.Job
	model          model.UUID
	stack          string
	template       job.ID
	workdir        string
	revision       int64
	state, origin  int
	run, passHash  string
	held, applying bool
	sandboxed      bool
	appliedBy      job.ID

	heard, lines, logBytes int
}

const jobFields = `id, kind, tags, confined, model, model_name, stack, stack_name, template, template_name, template_version, workdir,
	engine, engine_version, options, plan, revision, state, origin, status, percent, changes, stop, error,
	created_by, created, started, ended, executor, run, pass_hash, held, applying, joining, applied_by, heard, lines, log_bytes,
	sandbox, workspace, required_version, sandboxed`

var (
	insertJob = `INSERT INTO jobs (` + jobFields + `) VALUES (` + store.Parameters(1, jobFields) + `)`
	updateJob = `UPDATE jobs SET (` + jobFields[len("id, "):] + `) = (` + store.Parameters(2, jobFields[len("id, "):]) + `) WHERE id = $1`
)

func (j *jobRow) columns() []any {
	return []any{
		&j.ID, &j.Kind, store.JSON(&j.Tags), &j.Confined, &j.model, &j.Model, store.Nullable(&j.stack), &j.Stack, &j.template, &j.Template.Name, &j.Template.Version, &j.workdir,
		&j.Engine.Name, &j.Engine.Version, store.JSON(&j.Options), &j.Plan, &j.revision, &j.state, &j.origin, &j.Status, &j.Percent, store.JSON(&j.Changes), &j.Stop, &j.Error,
		&j.CreatedBy, store.Time(&j.Created), store.Time(&j.Started), store.Time(&j.Ended), &j.Executor, &j.run, store.Nullable(&j.passHash),
		&j.held, &j.applying, &j.Joining, &j.appliedBy, &j.heard, &j.lines, &j.logBytes,
		&j.Sandbox, &j.Workspace, &j.RequiredVersion, &j.sandboxed,
	}
}

func (t *tx) jobs(where string, args ...any) ([]jobRow, error) {
	return rows(t, (*jobRow).columns, `SELECT `+jobFields+` FROM jobs WHERE `+where, args...)
}

func (t *tx) job(id job.ID) (*jobRow, error) {
	found, err := t.jobs(`id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, refuse(errors.NotFound, "there is no job %s; list them with: croft job list", id)
	}
	return &found[0], nil
}

// stackOf returns the stack of a job that is no import.
func (t *tx) stackOf(j *jobRow) (s *stackTx, err error) {
	err = t.st.Model(j.model).within(func(m *modelTx) error {
		s, err = m.stack(j.Stack)
		return err
	})(t)
	return s, err
}

// addJob queues a job, and drops the oldest of those that are over. One whose
// executor has not delivered it stays.
func (t *tx) addJob(j *jobRow) (err error) {
	if j.ID, err = one[job.ID](t, `UPDATE controller SET jobs = jobs + 1 RETURNING jobs`); err != nil {
		return err
	}
	j.Status, j.Created, j.template = job.Pending, t.now, cmp.Or(j.template, j.ID)
	t.notify(topic{kind: queueTopic})
	siblings := `stack = $1`
	if j.Kind == job.Import {
		siblings = `stack IS NULL AND $1 = ''`
	}
	err = t.exec(`DELETE FROM jobs WHERE `+siblings+` AND ended <> 0 AND NOT (held AND applying) AND id <> $3
		AND id <= (SELECT id FROM jobs WHERE `+siblings+` ORDER BY id DESC LIMIT 1 OFFSET $2)`, j.stack, maxJobs-1, j.Plan)
	if err != nil {
		return err
	}
	return t.exec(insertJob, j.columns()...)
}

func (t *tx) saveJob(j *jobRow) error {
	t.notify(topic{kind: jobTopic, scope: j.ID.String()})
	return t.exec(updateJob, j.columns()...)
}

// A part is one of a job's payloads.
type part string

const (
	settingsPart part = "settings"
	diffPart     part = "diff"
	jsonPart     part = "JSON"
	filesPart    part = "files"

	settingChangesPart part = "setting changes"
)

func (p part) place(id job.ID) string { return "the " + string(p) + " of job " + id.String() }

func (t *tx) putPayload(id job.ID, p part, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return t.exec(`INSERT INTO payloads (job, part, sealed) VALUES ($1, $2, $3)`, id, p, t.st.keys.seal(p.place(id), data))
}

// payload returns nil for a part that the job does not have.
func (t *tx) payload(id job.ID, p part) ([]byte, error) {
	sealed, err := one[[]byte](t, `SELECT sealed FROM payloads WHERE job = $1 AND part = $2`, id, p)
	if sealed == nil {
		return nil, err
	}
	return t.st.keys.unseal(p.place(id), sealed)
}

// Job returns a job, and the diff of its plan if it has one.
func (st *State) Job(ctx context.Context, id job.ID) (found job.Job, diff string, err error) {
	err = st.read(ctx, func(t *tx) error {
		j, err := t.job(id)
		if err != nil {
			return err
		}
		data, err := t.payload(cmp.Or(j.Plan, j.ID), diffPart)
		found, diff = j.Job, string(data)
		return err
	})
	return found, diff, err
}

// JobModel returns the name of a job's model, which is empty for an import.
func (st *State) JobModel(ctx context.Context, id job.ID) (string, error) {
	return reads(ctx, st, func(t *tx) (string, error) {
		j, err := t.job(id)
		if err != nil {
			return "", err
		}
		return j.Model, nil
	})
}

// PlanJSON returns the engine's own account of a job's plan, which has its secrets.
func (st *State) PlanJSON(ctx context.Context, id job.ID) ([]byte, error) {
	return reads(ctx, st, func(t *tx) ([]byte, error) {
		j, err := t.job(id)
		if err != nil {
			return nil, err
		}
		data, err := t.payload(cmp.Or(j.Plan, j.ID), jsonPart)
		if err == nil && data == nil {
			err = refuse(ErrConflict, "job %s has kept no JSON of a plan; make one that does with: croft stack plan", id)
		}
		return data, err
	})
}

// Jobs lists the latest jobs of one stack, oldest first. With no name it lists
// those of the model, and the imports.
func (m *Model) Jobs(ctx context.Context, stack string, limit int) ([]job.Job, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]job.Job, error) {
		where, key := `model IN ($1, '')`, string(t.UUID)
		if stack != "" {
			s, err := t.stack(stack)
			if err != nil {
				return nil, err
			}
			where, key = `stack = $1`, s.id
		}
		found, err := t.jobs(where+` ORDER BY id DESC LIMIT $2`, key, limit)
		all := make([]job.Job, len(found))
		for i := range found {
			all[len(all)-1-i] = found[i].Job
		}
		return all, err
	})
}

// WatchJob watches a job and its log.
func (st *State) WatchJob(id job.ID) watcher.Notify {
	return st.watch(topic{kind: jobTopic, scope: id.String()})
}

// CancelJob ends a job that no executor has, and otherwise tells the executor to.
func (st *State) CancelJob(ctx context.Context, id job.ID, how job.Stop, by string) (job.Job, error) {
	return writes(ctx, st, func(t *tx) (job.Job, error) {
		j, err := t.job(id)
		if err != nil {
			return job.Job{}, err
		}
		err = t.cancel(j, how, by)
		return j.Job, err
	})
}

func (t *tx) cancel(j *jobRow, how job.Stop, by string) error {
	switch {
	case j.held && how > j.Stop:
		if err := t.remark(j, job.Warning, by+" cancels the job"); err != nil {
			return err
		}
		return t.stop(j, how)
	case j.held, j.Status == job.Canceled:
		return nil
	case j.Status.Final():
		return refuse(ErrConflict, "job %s has already ended, with the status %s", j.ID, j.Status)
	}
	return t.endAlone(j, job.Canceled, "canceled by "+by)
}

// stop tells a job's executor to end it.
func (t *tx) stop(j *jobRow, how job.Stop) error {
	j.Stop = max(j.Stop, how)
	t.notify(topic{kind: queueTopic})
	return t.saveJob(j)
}
