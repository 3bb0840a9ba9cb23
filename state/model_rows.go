package state

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Model is the part of the database that belongs to one model.
type Model struct {
	st   *State
	uuid model.UUID

	// fence is the model's fence as of when its workers started. Their writes fail once the stored
	// fence has risen. It is 0 for a handle with which any controller may write.
	fence int64
}

// Model returns a model's part of the database, whether or not the model exists.
func (st *State) Model(modelUUID model.UUID) *Model {
	return &Model{st: st, uuid: modelUUID}
}

// FencedModel returns a model's part of the database for its workers. Their writes fail with
// ErrLeaseLost once the model has moved to another controller, or the holder's term has ended.
func (st *State) FencedModel(held inventory.HeldModel) *Model {
	return &Model{st: st, uuid: held.UUID, fence: held.Fence}
}

// UUID returns the model's UUID.
func (m *Model) UUID() model.UUID {
	return m.uuid
}

// A modelRow is a model, with what only this package sees of it.
type modelRow struct {
	inventory.Model

	// lifeSince is when the model's Life last changed.
	lifeSince time.Time

	// removalForced is set if the model is being removed with force.
	removalForced bool

	// appliedKeys are the config keys that the latest fleet file set. The next file resets those
	// that it lacks.
	appliedKeys []config.Key

	// holder is the controller that runs the model's workers.
	holder peer.Name

	// fence rises each time that those workers must start anew.
	fence int64
}

var modelColumns = store.NewMapping(func(row *modelRow) []store.Binding {
	return []store.Binding{
		store.Bind("uuid", &row.UUID),
		store.Bind("name", store.Nullable(&row.Name)),
		store.Bind("cloud", store.Nullable(&row.Cloud)),
		store.Bind("life", &row.Life),
		store.Bind("life_since", store.Time(&row.lifeSince)),
		store.Bind("forced", &row.removalForced),
		store.Bind("paused", &row.Paused),
		store.Bind("restored", &row.Restored),
		store.Bind("suspension", &row.Suspension),
		store.Bind("config", store.JSON(&row.Values)),
		store.Bind("applied_keys", store.JSON(&row.appliedKeys)),
		store.Bind("holder", &row.holder),
		store.Bind("fence", &row.fence),
	}
})

// notDead picks the models that have not been removed. A dead model has no name.
const notDead = `name IS NOT NULL`

func (t *tx) modelsWhere(condition string, args ...any) ([]modelRow, error) {
	all, err := modelColumns.All(t, `FROM models WHERE `+condition+` ORDER BY name`, args...)
	if err != nil {
		return nil, err
	}
	for i := range all {
		all[i].Config, err = all[i].Values.Parse()
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// A modelTx is a transaction, with the row of the model that it is about.
type modelTx struct {
	*tx
	modelRow

	// prefetched has machines that were read before they were asked for, and have not changed since.
	prefetched map[machine.ID]*machineRow

	// neverHadContainers has the prefetched machines that are known never to have had a container.
	neverHadContainers map[machine.ID]bool

	// returnedToProvisioner is the machine whose row its provisioner gets back from this
	// transaction. That provisioner need not be told to read the machine again.
	returnedToProvisioner *machineRow

	// silentCounts has what countSilent has found so far.
	silentCounts map[poolLevel]int
}

// A poolLevel is either a pool's own machines, or their containers.
type poolLevel struct {
	pool       string
	containers bool
}

// modelNamed returns the transaction for the model with a name or a UUID.
func (t *tx) modelNamed(name string) (*modelTx, error) {
	found, err := t.modelsWhere(`name = $1 OR uuid = $1`, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, t.notFoundInController("model", name, `SELECT name FROM models WHERE `+notDead+` ORDER BY name`)
	}
	return &modelTx{tx: t, modelRow: found[0]}, nil
}

func (t *tx) modelWithUUID(modelUUID model.UUID) (*modelTx, error) {
	found, err := t.modelsWhere(`uuid = $1`, modelUUID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, refuse(errors.NotFound, "there is no model with the UUID %q", modelUUID)
	}
	return &modelTx{tx: t, modelRow: found[0]}, nil
}

func (m *Model) read(ctx context.Context, fn func(*modelTx) error) error {
	return m.st.read(ctx, func(base *tx) error {
		t, err := base.modelWithUUID(m.uuid)
		if err != nil {
			return err
		}
		return fn(t)
	})
}

func (m *Model) write(ctx context.Context, fn func(*modelTx) error) error {
	return m.st.write(ctx, func(base *tx) error {
		t, err := base.modelWithUUID(m.uuid)
		if err != nil {
			return err
		}
		if m.fence != 0 && m.fence != t.fence {
			return provision.ErrLeaseLost
		}
		return fn(t)
	})
}

// writeUnlessDryRun returns the model's write method, or its read method for a dry run.
func (m *Model) writeUnlessDryRun(dryRun bool) func(context.Context, func(*modelTx) error) error {
	if dryRun {
		return m.read
	}
	return m.write
}

// notifyModel tells the watchers of one of the model's topics.
func (t *modelTx) notifyModel(kind store.TopicKind, keys ...string) {
	t.Notify(topicOf(t.UUID, kind), keys...)
}

// notifyStacks tells the watchers of a model's stacks, and the workers that reconcile the stacks of all models.
func (t *tx) notifyStacks(modelUUID model.UUID) {
	t.Notify(topicOf(modelUUID, stacksTopic))
	t.Notify(controllerTopic(stacksTopic), string(modelUUID))
}

// saveModel writes the model's row. It refuses a config that does not parse.
func (t *modelTx) saveModel() error {
	parsed, err := t.Values.Parse()
	if err != nil {
		return invalid(err)
	}
	t.Config = parsed

	t.notifySettings(t.UUID)
	t.notifyStacks(t.UUID)                 // A pause holds auto-apply.
	t.Notify(controllerTopic(leasesTopic)) // The config has the time-out of running jobs.
	return t.Exec(`UPDATE models SET `+modelColumns.Assignment(1)+` WHERE uuid = $1`, modelColumns.Arguments(&t.modelRow)...)
}

func (t *modelTx) checkAlive() error {
	if t.Life != machine.Alive {
		return refuse(ErrConflict, "model %q is being removed", t.Name)
	}
	return nil
}

// checkResumed refuses what would change the cloud of a model that was restored from a backup,
// and has not been resumed since.
func (t *modelTx) checkResumed() error {
	if t.Restored {
		return refuse(ErrConflict, "%s", inventory.RestoredRefusal(t.Name))
	}
	return nil
}

func (t *modelTx) brakes() safeguard.Brakes {
	return safeguard.Brakes{Paused: t.Paused, Restored: t.Restored}
}

// brakesHold reports whether the model's brakes hold back a start, a boot or a destroy. A step
// that a user has asked for is held by fewer of them.
func (t *modelTx) brakesHold(userAsked bool) bool {
	_, held := t.brakes().Hold(userAsked)
	return held
}

// hasMachinesOrStacks reports whether the model still has any machine or stack.
func (t *modelTx) hasMachinesOrStacks() (bool, error) {
	return store.Value[bool](t,
		`SELECT EXISTS (SELECT 1 FROM machines WHERE model = $1) OR EXISTS (SELECT 1 FROM stacks WHERE model = $1)`, t.UUID)
}

// Info returns the model itself.
func (m *Model) Info(ctx context.Context) (inventory.Model, error) {
	return withResult(ctx, m.read, func(t *modelTx) (inventory.Model, error) {
		return t.Model, nil
	})
}

// WatchSettings watches the model itself, with its config, cloud and credential.
func (m *Model) WatchSettings() watcher.Notify {
	return m.st.db.Watch(topicOf(m.uuid, modelTopic))
}
