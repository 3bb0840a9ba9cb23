package state

import (
	"context"
	"maps"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// deadModelMemory is how long the ledger of a removed model can still be read.
const deadModelMemory = 7 * 24 * time.Hour

// Model is the part of the database that belongs to one model.
type Model struct {
	st   *State
	uuid model.UUID

	// fence is that of the model's workers, or 0 for writes that any controller may make.
	fence int64
}

// Model returns a model's part of the database, whether or not it exists.
func (st *State) Model(uuid model.UUID) *Model {
	return &Model{st: st, uuid: uuid}
}

// UUID returns the model's UUID.
func (m *Model) UUID() model.UUID {
	return m.uuid
}

type modelRow struct {
	inventory.Model
	lifeSince time.Time
	forced    bool
	applied   []config.Key
	holder    peer.Name
	fence     int64
}

const modelFields = `uuid, name, cloud, life, life_since, forced, paused, restored, suspension, config, applied_keys, holder, fence`

func (r *modelRow) columns() []any {
	return []any{
		&r.UUID, store.Nullable(&r.Name), store.Nullable(&r.Cloud), &r.Life, store.Time(&r.lifeSince), &r.forced,
		&r.Paused, &r.Restored, &r.Suspension, store.JSON(&r.Values), store.JSON(&r.applied), &r.holder, &r.fence,
	}
}

func (t *tx) models(where string, args ...any) ([]modelRow, error) {
	all, err := rows(t, (*modelRow).columns, `SELECT `+modelFields+` FROM models WHERE `+where+` ORDER BY name`, args...)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].Config, err = all[i].Values.Parse()
	}
	return all, err
}

// A modelTx is a transaction with the model that it is about.
type modelTx struct {
	*tx
	modelRow

	// ahead are records that were read before they were asked for, and have not changed
	// since. The childless are known never to have had a container.
	ahead     map[machine.ID]*record
	childless map[machine.ID]bool

	// answered is a record that its provisioner gets back, and so need not be told to read.
	answered *record

	// silent has what countSilent has found.
	silent map[level]int
}

func (t *tx) modelNamed(name string) (*modelTx, error) {
	found, err := t.models(`name = $1 OR uuid = $1`, name)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, t.unknown("model", name, `SELECT name FROM models WHERE name IS NOT NULL ORDER BY name`)
	}
	return &modelTx{tx: t, modelRow: found[0]}, nil
}

func (m *Model) within(fn func(*modelTx) error) func(*tx) error {
	return func(t *tx) error {
		found, err := t.models(`uuid = $1`, m.uuid)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return refuse(errors.NotFound, "there is no model with the UUID %q", m.uuid)
		}
		return fn(&modelTx{tx: t, modelRow: found[0]})
	}
}

func (m *Model) read(ctx context.Context, fn func(*modelTx) error) error {
	return m.st.read(ctx, m.within(fn))
}

func (m *Model) write(ctx context.Context, fn func(*modelTx) error) error {
	return m.st.write(ctx, m.within(func(t *modelTx) error {
		if m.fence != 0 && m.fence != t.fence {
			return provision.ErrLeaseLost
		}
		return fn(t)
	}))
}

func (t *modelTx) notify(kind topicKind, scope string, keys ...string) {
	t.tx.notify(topic{kind: kind, model: t.UUID, scope: scope}, keys...)
}

func (t *modelTx) saveModel() error {
	var err error
	if t.Config, err = t.Values.Parse(); err != nil {
		return invalid(err)
	}
	t.notify(modelTopic, "")
	t.tx.notify(topic{kind: leasesTopic})
	return t.exec(`UPDATE models SET (`+modelFields+`) = (`+store.Parameters(1, modelFields)+`) WHERE uuid = $1`, t.columns()...)
}

func (t *modelTx) checkAlive() error {
	if t.Life != machine.Alive {
		return refuse(ErrConflict, "model %q is being removed", t.Name)
	}
	return nil
}

// Models lists the models, but for the dead.
func (st *State) Models(ctx context.Context) ([]inventory.Model, error) {
	return reads(ctx, st, func(t *tx) ([]inventory.Model, error) {
		found, err := t.models(`name IS NOT NULL`)
		all := make([]inventory.Model, len(found))
		for i := range found {
			all[i] = found[i].Model
		}
		return all, err
	})
}

// FindModel returns the model with that name or UUID.
func (st *State) FindModel(ctx context.Context, name string) (inventory.Model, error) {
	return reads(ctx, st, func(t *tx) (inventory.Model, error) {
		found, err := t.modelNamed(name)
		if err != nil {
			return inventory.Model{}, err
		}
		return found.Model, nil
	})
}

// Info returns the model itself.
func (m *Model) Info(ctx context.Context) (inventory.Model, error) {
	return returning(ctx, m.read, func(t *modelTx) (inventory.Model, error) { return t.Model, nil })
}

// Initialize gives a new database its first cloud and model.
func (st *State) Initialize(ctx context.Context, local func() inventory.Cloud) error {
	// A database that has been used has a model, if only a dead one.
	isUsed := func(t *tx) (bool, error) { return one[bool](t, `SELECT EXISTS (SELECT 1 FROM models)`) }
	used, err := reads(ctx, st, isUsed)
	if used || err != nil {
		return err
	}
	cloud := local()
	cloud.Controller = st.Name()
	return st.write(ctx, func(t *tx) error {
		if used, err := isUsed(t); used || err != nil {
			return err
		}
		if err := t.addCloud(cloud); err != nil {
			return err
		}
		_, err := t.addModel(model.DefaultName, cloud.Name, nil)
		return err
	})
}

// AddModel creates a model on a cloud.
func (st *State) AddModel(ctx context.Context, request RequestID, name, cloud string, values config.Values) (model.UUID, error) {
	return writes(ctx, st, func(t *tx) (model.UUID, error) {
		return once(t, "add model", request, func() (model.UUID, error) {
			added, err := t.addModel(name, cloud, values)
			if err != nil {
				return "", err
			}
			return added.UUID, nil
		})
	})
}

func (t *tx) addModel(name, cloudName string, values config.Values) (*modelTx, error) {
	if err := inventory.ValidateName("model", name); err != nil {
		return nil, invalid(err)
	}
	if t.actor.limited() {
		return nil, refuse(errors.Forbidden, "a token that is limited to models cannot add model %q", name)
	}
	cloud, err := t.cloud(cloudName)
	if err != nil {
		return nil, err
	}
	m := &modelTx{tx: t, modelRow: modelRow{lifeSince: t.now, Model: inventory.Model{
		UUID: model.UUID(uuid.NewString()), Name: name, Cloud: cloudName, Life: machine.Alive, Values: config.Values{},
	}}}
	if cloud.Name == model.LocalCloud && cloud.Type == inventory.FallbackCloudType {
		m.Values[config.DefaultContainerTypeKey] = string(cloud.Type)
	}
	maps.Copy(m.Values, values)
	if m.Config, err = m.Values.Parse(); err != nil {
		return nil, invalid(err)
	}
	added, err := t.changed(`INSERT INTO models (`+modelFields+`) VALUES (`+store.Parameters(1, modelFields)+`) ON CONFLICT DO NOTHING`, m.columns()...)
	if err != nil {
		return nil, err
	}
	if !added {
		return nil, refuse(errors.AlreadyExists, "model %q exists; use it with: croft model switch %s", name, name)
	}
	t.notify(topic{kind: modelsTopic}, string(m.UUID))
	if err := m.addOwner(machine.CloudOwner); err != nil {
		return nil, err
	}
	if err := t.spread(); err != nil {
		return nil, err
	}
	return t.modelNamed(name)
}

// Configure sets some keys of the model's config and resets others, all or none.
func (m *Model) Configure(ctx context.Context, set config.Values, reset []config.Key) error {
	return m.write(ctx, func(t *modelTx) error {
		for _, key := range reset {
			if _, ok := set[key]; ok {
				return refuse(errors.NotValid, "cannot both set and reset %s", key)
			}
			delete(t.Values, key)
		}
		maps.Copy(t.Values, set)
		if err := t.saveModel(); err != nil {
			return err
		}
		return t.checkSingleUse()
	})
}

// SetPaused applies or releases the model's brake.
func (m *Model) SetPaused(ctx context.Context, paused bool) error {
	return m.write(ctx, func(t *modelTx) error {
		t.Paused, t.Restored = paused, t.Restored && paused
		pools, err := column[string](t.tx, `SELECT name FROM pools WHERE model = $1`, t.UUID)
		if err != nil {
			return err
		}
		t.notify(poolsTopic, "", pools...)
		if err := t.announceHeld(); err != nil {
			return err
		}
		return t.saveModel()
	})
}

// Remove begins the removal of the model and of all that is in it. It ends with
// the first sweep that finds nothing left to destroy. With force the machines
// are removed by force, and a sweep that fails ends it too.
func (m *Model) Remove(ctx context.Context, force bool) error {
	return m.write(ctx, func(t *modelTx) error {
		if t.Life == machine.Dead {
			return nil
		}
		t.Life, t.lifeSince, t.forced = machine.Dying, t.now, t.forced || force
		if err := t.saveModel(); err != nil {
			return err
		}
		return t.empty(RemoveOptions{Force: force})
	})
}

// Empty removes every stack, pool and machine, and leaves the model. Like Remove,
// it refuses a stack that has resources.
func (m *Model) Empty(ctx context.Context, force bool) error {
	return m.write(ctx, func(t *modelTx) error { return t.empty(RemoveOptions{Force: force}) })
}

func (t *modelTx) empty(options RemoveOptions) error {
	occupied, err := t.occupied()
	if err != nil {
		return err
	}
	if err := t.checkResumed(); err != nil && occupied {
		return err
	}
	if err := t.removeStacks(); err != nil {
		return err
	}
	pools, err := column[string](t.tx, `DELETE FROM pools WHERE model = $1 RETURNING name`, t.UUID)
	if err != nil {
		return err
	}
	t.notify(poolsTopic, "", pools...)
	if err := t.exec(`UPDATE recipes SET declared = FALSE WHERE model = $1`, t.UUID); err != nil {
		return err
	}
	ids, err := column[machine.ID](t.tx, `SELECT id FROM machines WHERE model = $1 AND owner IN ($2, $3)`, t.UUID, machine.CloudOwner, machine.EnlistedOwner)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return nil
	}
	_, err = t.removeMachines(ids, options)
	return err
}

// occupied reports whether the model has any machine or stack.
func (t *modelTx) occupied() (bool, error) {
	return one[bool](t.tx, `SELECT EXISTS (SELECT 1 FROM machines WHERE model = $1) OR EXISTS (SELECT 1 FROM stacks WHERE model = $1)`, t.UUID)
}

// bury ends the removal of a model, and drops the models that died long ago.
func (t *modelTx) bury() error {
	t.Life, t.lifeSince, t.Name, t.Cloud = machine.Dead, t.now, "", ""
	t.tx.notify(topic{kind: modelsTopic}, string(t.UUID))
	if err := t.saveModel(); err != nil {
		return err
	}
	return t.exec(`DELETE FROM models WHERE life = $1 AND life_since < $2`, machine.Dead, t.now.Add(-deadModelMemory).UnixMilli())
}
