package state

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// Stack is the part of the database that belongs to one stack.
type Stack struct {
	model *Model
	name  string
}

// Stack returns a stack's part of the database, whether or not the stack exists.
func (m *Model) Stack(name string) *Stack {
	return &Stack{model: m, name: name}
}

// A stackRow is a stack as its row has it. Of its State only the Number is set, and it lacks all
// that describe works out.
type stackRow struct {
	stack.Stack

	// id is a UUID, which is also the lineage of the stack's first state.
	id string

	modelUUID model.UUID
	modelName string

	// templateID is the import job of the version that the settings name.
	templateID job.ID

	// revision rises whenever anything that a plan is made from changes, except for the state. A
	// saved plan of another revision is stale.
	revision int64

	sealedSettings []byte

	// confined is set if an operator has given the stack environment variables or a state. Either
	// can make an engine run any code, so the stack's jobs are kept off the controllers' hosts.
	confined bool

	// inFleet is set if a fleet file has declared the stack. Only such a stack is pruned.
	inFleet bool

	// changedBy is who last changed the definition. authors are all who have done so since the last apply began.
	changedBy string
	authors   []string

	// autoTried is the digest of the definition and inputs that auto-apply need not plan again.
	// autoPlan is its plan of those, or 0 if a person has begun to apply them.
	autoTried string
	autoPlan  job.ID

	// lockHash is that of the secret of the token which holds the Lock.
	lockHash string

	// lockedState is the version of the state that was current when the Lock was taken, or else 0.
	lockedState int

	brokenLocks []brokenLock

	// checkDue is when the next check for drift is queued. It is zero for never.
	checkDue time.Time
}

// A brokenLock remembers an engine that may still be running, and may not know that it has lost its lock.
type brokenLock struct {
	// Hash is that of the secret of the engine's token, and State the latest version that the engine knows.
	Hash  string `json:"hash"`
	State int    `json:"state"`
}

var stackColumns = store.NewMapping(func(row *stackRow) []store.Binding {
	return []store.Binding{
		store.Bind("id", &row.id),
		store.Bind("model", &row.modelUUID),
		store.Bind("name", &row.Name),
		store.Bind("created", store.Time(&row.Created)),
		store.Bind("template", &row.templateID),
		store.Bind("revision", &row.revision),
		store.Bind("status", &row.Status),
		store.Bind("engine", &row.Engine),
		store.Bind("job", &row.Job),
		store.Bind("state", &row.State.Number),
		store.Bind("settings", &row.sealedSettings),
		store.Bind("confined", &row.confined),
		store.Bind("sandbox", &row.Sandbox),
		store.Bind("approvals", &row.Policy.Approvals),
		store.Bind("protect", &row.Policy.Protect),
		store.Bind("audience", &row.Policy.Identity),
		store.Bind("runs_locally", (*bool)(&row.Policy.Execution)),
		store.Bind("readers", &row.Policy.ShareSensitiveWith),
		store.Bind("labels", store.JSON(&row.Labels)),
		store.Bind("locked_by", &row.Lock.By),
		store.Bind("locked_since", store.Time(&row.Lock.Since)),
		store.Bind("lock_hash", &row.lockHash),
		store.Bind("locked_state", &row.lockedState),
		store.Bind("broken_locks", store.JSON(&row.brokenLocks)),
		store.Bind("open_plans", &row.Policy.OpenPlans),
		store.Bind("auto_apply", &row.Policy.AutoApply),
		store.Bind("check_every", (*int64)(&row.Policy.CheckEvery)),
		store.Bind("check_due", store.Time(&row.checkDue)),
		store.Bind("drifted", &row.Drifted),
		store.Bind("last_applied", &row.LastApplied),
		store.Bind("in_fleet", &row.inFleet),
		store.Bind("changed_by", &row.changedBy),
		store.Bind("authors", store.JSON(&row.authors)),
		store.Bind("auto_tried", &row.autoTried),
		store.Bind("auto_plan", &row.autoPlan),
	}
})

// label returns the label under which something of the stack's is encrypted.
func (row *stackRow) label(what string) string {
	return what + " of stack " + row.id
}

func (row *stackRow) settingsLabel() string {
	return row.label("the settings")
}

func (t *tx) stacksWhere(condition string, args ...any) ([]stackRow, error) {
	targets := func(row *stackRow) []any { return append(stackColumns.Targets(row), &row.modelName) }
	rows, err := store.Rows(t, targets, `SELECT `+stackColumns.Names()+`, (SELECT name FROM models WHERE uuid = model)
		FROM stacks WHERE `+condition+` ORDER BY stacks.name`, args...)
	if err != nil {
		return nil, err
	}
	for i := range rows {
		row := &rows[i]
		if err := t.st.keys.unsealJSON(row.settingsLabel(), row.sealedSettings, &row.Settings); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// A stackTx is a transaction, with the row of the stack that it is about. A method that changes the
// row leaves it to the method that began the work to call saveStack.
type stackTx struct {
	*tx
	stackRow

	// model is the same transaction, for the stack's model.
	model *modelTx
}

func (t *modelTx) forStack(row stackRow) *stackTx {
	return &stackTx{tx: t.tx, stackRow: row, model: t}
}

// allStacks returns a transaction for each of the model's stacks, in the order of their names.
func (t *modelTx) allStacks() ([]*stackTx, error) {
	rows, err := t.stacksWhere(`model = $1`, t.UUID)
	if err != nil {
		return nil, err
	}
	stacks := make([]*stackTx, len(rows))
	for i, row := range rows {
		stacks[i] = t.forStack(row)
	}
	return stacks, nil
}

// findStack returns nil if there is no such stack.
func (t *modelTx) findStack(name string) (*stackTx, error) {
	found, err := t.stacksWhere(`model = $1 AND name = $2`, t.UUID, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return t.forStack(found[0]), nil
}

// requireStack returns a NotFound error if there is no such stack.
func (t *modelTx) requireStack(name string) (*stackTx, error) {
	found, err := t.findStack(name)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, t.notFound("stack", name, `SELECT name FROM stacks WHERE model = $1 ORDER BY name`, t.UUID)
	}
	return found, nil
}

// stackWithID returns a NotFound error if no model has such a stack.
func (t *tx) stackWithID(id string) (*stackTx, error) {
	found, err := t.stacksWhere(`id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, refuse(errors.NotFound, "there is no such stack; it may have been removed")
	}
	m, err := t.modelWithUUID(found[0].modelUUID)
	if err != nil {
		return nil, err
	}
	return m.forStack(found[0]), nil
}

// findInstanceStack returns the stack that is an instance of the model's cloud. It returns nil if
// there is no stack of that name, or if a user added it.
func (t *modelTx) findInstanceStack(id instance.ID) (*stackTx, error) {
	found, err := t.findStack(string(id))
	if err != nil || found == nil || found.Instance == nil {
		return nil, err
	}
	return found, nil
}

func (s *Stack) read(ctx context.Context, fn func(*stackTx) error) error {
	return s.model.read(ctx, s.inModel(fn))
}

func (s *Stack) write(ctx context.Context, fn func(*stackTx) error) error {
	return s.model.write(ctx, s.inModel(fn))
}

// inModel returns a transaction of the stack's model that hands fn the stack.
func (s *Stack) inModel(fn func(*stackTx) error) func(*modelTx) error {
	return func(m *modelTx) error {
		t, err := m.requireStack(s.name)
		if err != nil {
			return err
		}
		return fn(t)
	}
}

func (t *stackTx) saveStack() error {
	t.notifyStacks(t.modelUUID)
	return t.Exec(`UPDATE stacks SET `+stackColumns.Assignment(1)+` WHERE id = $1`, stackColumns.Arguments(&t.stackRow)...)
}

// command returns a command on this stack for a message to suggest, such as "croft stack show web -m prod".
func (t *stackTx) command(verb string) string {
	return "croft stack " + verb + " " + t.Name + " -m " + t.model.Name
}

// checkNotLocked refuses a stack that waits for the state of a lost job.
func (t *stackTx) checkNotLocked() error {
	if t.Status == stack.Locked {
		return refuse(ErrConflict, "stack %s is locked: job %s is lost, and its executor may have a newer state; "+
			"if that executor will not deliver it, give it up with: %s", t.Name, t.Job, t.command("unlock"))
	}
	return nil
}

// isHeld reports whether a job or a user's lock holds the stack.
func (t *stackTx) isHeld() bool {
	return t.Job != 0 || t.Lock.Held()
}

// checkNotBusy refuses a stack that a job or a user's lock holds.
func (t *stackTx) checkNotBusy() error {
	if t.Lock.Held() {
		return refuse(ErrConflict, "stack %s is %s; if that engine has stopped, break the lock with: %s", t.Name, t.Lock, t.command("unlock"))
	}
	if err := t.checkNotLocked(); err != nil {
		return err
	}
	if t.Job != 0 {
		return refuse(ErrConflict, "stack %s is busy with job %s; follow it with: croft job logs %[2]s --follow", t.Name, t.Job)
	}
	return nil
}

// checkNotMachinesInstance keeps users from changing a stack for as long as it is a machine's instance.
func (t *stackTx) checkNotMachinesInstance() error {
	if t.Instance == nil {
		return nil
	}
	id := machine.ID(t.Instance.Tags[instance.TagMachine])
	m, err := t.model.findMachine(id)
	if err != nil {
		return err
	}
	if m == nil || m.Attempt.Token != t.Instance.Tags.Token() {
		return nil
	}
	return refuse(ErrConflict, "stack %s is the instance of machine %s, and only its provisioner changes it; "+
		"see: croft machine show %[2]s -m %[3]s", t.Name, id, t.model.Name)
}
