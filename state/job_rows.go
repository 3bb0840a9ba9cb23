package state

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	// maxJobs is how many applies and destroys a stack keeps, how many plans besides, and how many imports the controller keeps.
	maxJobs = 100

	// maxChecks is how many checks for drift a stack keeps.
	maxChecks = 10
)

// A jobRow is a job, with what only this package sees of it.
type jobRow struct {
	job.Job

	// modelUUID and stackID are empty for an import.
	modelUUID model.UUID
	stackID   string

	// templateID is the import job of the version that this job runs. For an import, and
	// for the plan of a directory, that is itself.
	templateID job.ID
	workdir    string

	// edits is set if the job's settings differ from the stack's own in more than their inputs.
	edits bool

	// stackRevision is the stack's revision as of when the job's turn came.
	stackRevision int64

	// originalStateVersion is the version of the stack's state that the job began with.
	originalStateVersion int

	// stateVersion is the version that the job goes on from: at first the original one, and then the
	// latest that the job has written.
	stateVersion int

	// executorRun is the Run of the executor that claimed the job, and passHash the hash of the
	// secret that it claimed the job with.
	executorRun string
	passHash    string

	// sandboxed is set if that executor has a sandbox.
	sandboxed bool

	// appliedBy is the job that has applied this job's saved plan.
	appliedBy job.ID

	// applyFollowed is job.Run.ApplyFollowed, for the plan of a run.
	applyFollowed bool

	// linesReceived counts the lines that the executor has sent.
	linesReceived int

	// linesStored counts the lines of the log, which also has the controller's own, and lacks those
	// that were cut.
	linesStored int
	logBytes    int
}

// changingJobColumns are all the columns but the job's id.
var changingJobColumns = store.NewMapping(bindJobColumns)

var jobColumns = store.NewMapping(func(j *jobRow) []store.Binding {
	return append(bindJobColumns(j), store.Bind("id", &j.ID))
})

func bindJobColumns(j *jobRow) []store.Binding {
	return []store.Binding{
		store.Bind("kind", &j.Kind),
		store.Bind("tags", store.JSON(&j.Tags)),
		store.Bind("confined", &j.Confined),
		store.Bind("engine", &j.Engine.Name),
		store.Bind("engine_version", &j.Engine.Version),
		store.Bind("required_version", &j.RequiredVersion),
		store.Bind("workspace", &j.Workspace),
		store.Bind("has_identity", &j.Identity),
		store.Bind("sandbox", &j.Sandbox),

		store.Bind("model", &j.modelUUID),
		store.Bind("model_name", &j.Model),
		store.Bind("stack", store.Nullable(&j.stackID)),
		store.Bind("stack_name", &j.Stack),
		store.Bind("template", &j.templateID),
		store.Bind("template_name", &j.Template.Name),
		store.Bind("template_version", &j.Template.Version),
		store.Bind("workdir", &j.workdir),
		store.Bind("options", store.JSON(&j.Options)),
		store.Bind("commit_id", &j.Commit),
		store.Bind("purpose", &j.Purpose),
		store.Bind("approved_by", store.JSON(&j.Review.ApprovedBy)),
		store.Bind("discarded_by", &j.Review.DiscardedBy),
		store.Bind("waiting", &j.Waiting),
		store.Bind("behind", &j.Behind),
		store.Bind("behind_lock_of", &j.BehindLockOf),
		store.Bind("run_mode", &j.Run),
		store.Bind("apply_followed", &j.applyFollowed),
		store.Bind("edits", &j.edits),
		store.Bind("plan", &j.Plan),
		store.Bind("revision", &j.stackRevision),
		store.Bind("state", &j.stateVersion),
		store.Bind("origin", &j.originalStateVersion),
		store.Bind("created_by", &j.CreatedBy),
		store.Bind("created", store.Time(&j.Created)),

		store.Bind("status", &j.Status),
		store.Bind("held", &j.Held),
		store.Bind("applying", &j.Applying),
		store.Bind("joining", &j.Joining),
		store.Bind("stop", &j.Stop),
		store.Bind("started", store.Time(&j.Started)),
		store.Bind("ended", store.Time(&j.Ended)),
		store.Bind("error", &j.Error),
		store.Bind("percent", &j.Percent),
		store.Bind("changes", store.JSON(&j.Changes)),
		store.Bind("applied_by", &j.appliedBy),

		store.Bind("executor", &j.Executor),
		store.Bind("run", &j.executorRun),
		store.Bind("pass_hash", store.Nullable(&j.passHash)),
		store.Bind("sandboxed", &j.sandboxed),

		store.Bind("heard", &j.linesReceived),
		store.Bind("lines", &j.linesStored),
		store.Bind("log_bytes", &j.logBytes),
	}
}

func (t *tx) jobsWhere(condition string, args ...any) ([]jobRow, error) {
	return jobColumns.All(t, `FROM jobs WHERE `+condition, args...)
}

// findJob returns nil if there is no such job.
func (t *tx) findJob(id job.ID) (*jobRow, error) {
	return jobColumns.First(t, `FROM jobs WHERE id = $1`, id)
}

// requireJob returns a NotFound error if there is no such job.
func (t *tx) requireJob(id job.ID) (*jobRow, error) {
	j, err := t.findJob(id)
	if err != nil {
		return nil, err
	}
	if j == nil {
		return nil, refuse(errors.NotFound, "there is no job %s; list them with: croft job list", id)
	}
	return j, nil
}

// stackOfJob returns the stack of a job that is not an import.
func (t *tx) stackOfJob(j *jobRow) (*stackTx, error) {
	m, err := t.modelWithUUID(j.modelUUID)
	if err != nil {
		return nil, err
	}
	return m.requireStack(j.Stack)
}

// checkActorMayEnd lets a planner cancel or discard only the plans that it has made itself.
func (t *tx) checkActorMayEnd(j *jobRow) error {
	isOwnPlan := j.Kind == job.Plan && j.CreatedBy == t.actor.name() && j.Purpose != job.AutoApply
	if t.actor.onlyPlans() && !isOwnPlan {
		return refuse(errors.Forbidden, "a planner may end only its own plans, and job %s is not one", j.ID)
	}
	return nil
}

func (t *tx) nextJobID() (job.ID, error) {
	return store.Value[job.ID](t, `UPDATE controller SET jobs = jobs + 1 RETURNING jobs`)
}

// insertJob gives a new job its id, and records it as pending.
func (t *tx) insertJob(j *jobRow) error {
	id, err := t.nextJobID()
	if err != nil {
		return err
	}
	j.ID = id
	j.Status = job.Pending
	j.Created = t.Now()
	if j.hasOwnArchive() {
		j.templateID = id
	}

	if err := t.makeRoomForJob(j); err != nil {
		return err
	}
	if !j.Waiting {
		t.Notify(controllerTopic(queueTopic))
	}
	return t.Exec(`INSERT INTO jobs (`+jobColumns.Names()+`) VALUES (`+jobColumns.Parameters(1)+`)`, jobColumns.Arguments(j)...)
}

// hasOwnArchive reports whether the job has brought its own files, which are stored under its id.
func (j *jobRow) hasOwnArchive() bool {
	return j.Kind == job.Import || j.Purpose == job.OfDirectory
}

// stillNeeded picks the jobs of the stack $1 that stay however old they are: one whose state may still be
// delivered, the one last applied, the plans of the applies that are kept, and a plan that waits for people.
const stillNeeded = `((held AND applying)
	OR id IN (SELECT last_applied FROM stacks WHERE stacks.id = $1)
	OR id IN (SELECT auto_plan FROM stacks WHERE stacks.id = $1)
	OR id IN (SELECT plan FROM jobs AS applies WHERE applies.stack = $1)
	OR (kind = 'plan' AND purpose = '' AND status = 'succeeded' AND discarded_by = '' AND EXISTS (
		SELECT 1 FROM stacks WHERE stacks.id = $1 AND approvals > 0 AND stacks.revision = jobs.revision AND stacks.state = jobs.state)))`

// makeRoomForJob drops the oldest jobs of a new job's sort that are over. The sorts are counted apart,
// so that no number of plans or checks pushes an apply out.
func (t *tx) makeRoomForJob(j *jobRow) error {
	siblings := `stack = $1 AND kind = 'plan' AND purpose <> 'check'`
	kept := maxJobs
	switch {
	case j.Kind == job.Import:
		siblings = `stack IS NULL`
	case j.Kind.Writes():
		siblings = `stack = $1 AND kind <> 'plan'`
	case j.Purpose == job.Check:
		siblings = `stack = $1 AND purpose = 'check'`
		kept = maxChecks
	}

	return t.Exec(`DELETE FROM jobs WHERE `+siblings+` AND ended <> 0 AND NOT `+stillNeeded+`
		AND id <= (SELECT id FROM jobs WHERE `+siblings+` ORDER BY id DESC LIMIT 1 OFFSET $2)`,
		j.stackID, kept-1)
}

func (t *tx) saveJob(j *jobRow) error {
	t.Notify(topicOfJob(j.ID))
	return t.Exec(`UPDATE jobs SET `+changingJobColumns.Assignment(2)+` WHERE id = $1`, changingJobColumns.Arguments(j, j.ID)...)
}
