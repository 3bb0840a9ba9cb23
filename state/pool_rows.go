package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

const listPoolNames = `SELECT name FROM pools WHERE model = $1 ORDER BY name`

// A poolRow is a pool as its columns hold it.
type poolRow struct {
	inventory.Pool

	// upkeep is what inventory.Pool.EncodeUpkeep returns.
	upkeep map[string]string

	// kinds has the kind of the pool's machines, and then the kinds of their containers.
	kinds []storedKind
}

// storedKind is the JSON of a pool's machines, or of some of their containers. It has names of its
// own, so that renaming a field in core cannot change what is stored.
type storedKind struct {
	Count       int                   `json:"count,omitempty"`
	Type        machine.ContainerType `json:"type,omitempty"`
	Definition  inventory.Definition  `json:"definition"`
	Constraints constraints.Value     `json:"constraints"`
	Base        string                `json:"base,omitempty"`
	Settings    machine.Overrides     `json:"settings,omitempty"`
	RunPolicy   map[string]string     `json:"terms"`
}

var poolColumns = store.NewMapping(func(row *poolRow) []store.Binding {
	return []store.Binding{
		store.Bind("name", &row.Name),
		store.Bind("count", &row.Count),
		store.Bind("created", store.Time(&row.Created)),
		store.Bind("generation", &row.Generation),
		store.Bind("upkeep", store.JSON(&row.upkeep)),
		store.Bind("kinds", store.JSON(&row.kinds)),
		store.Bind("setbacks", store.JSON(&row.FailureStreaks)),
		store.Bind("vacated", store.JSON(&row.VacatedIndexes)),
		store.Bind("missing_output", &row.MissingOutput),
		store.Bind("waiting", &row.Demand.Jobs),
		store.Bind("waiting_until", store.Time(&row.Demand.Until)),
		store.Bind("queued", &row.Backlog.Jobs),
		store.Bind("queued_since", store.Time(&row.Backlog.Since)),
	}
})

func encodePool(pool inventory.Pool) poolRow {
	row := poolRow{
		Pool:   pool,
		upkeep: pool.EncodeUpkeep(),
		kinds:  []storedKind{encodeKind(pool.Kind)},
	}
	for _, containers := range pool.Containers {
		stored := encodeKind(containers.Kind)
		stored.Count = containers.Count
		stored.Type = containers.Type
		row.kinds = append(row.kinds, stored)
	}
	return row
}

func encodeKind(kind inventory.Kind) storedKind {
	return storedKind{
		Definition:  kind.Definition,
		Constraints: kind.Constraints,
		Base:        kind.Base,
		Settings:    kind.Settings,
		RunPolicy:   work.RunPolicyOptions.Encode(kind.RunPolicy),
	}
}

func (row poolRow) decode() (inventory.Pool, error) {
	pool := row.Pool
	for i, stored := range row.kinds {
		kind, err := stored.decode()
		if err != nil {
			return inventory.Pool{}, err
		}
		if i == 0 {
			pool.Kind = kind
			continue
		}
		pool.Containers = append(pool.Containers, inventory.Containers{Count: stored.Count, Type: stored.Type, Kind: kind})
	}
	if err := pool.DecodeUpkeep(row.upkeep); err != nil {
		return inventory.Pool{}, err
	}
	return pool, nil
}

func (k storedKind) decode() (inventory.Kind, error) {
	policy, err := work.RunPolicyOptions.Decode(k.RunPolicy)
	if err != nil {
		return inventory.Kind{}, err
	}
	return inventory.Kind{
		Spec:       machine.Spec{Constraints: k.Constraints, Base: k.Base, Settings: k.Settings},
		RunPolicy:  policy,
		Definition: k.Definition,
	}, nil
}

// poolsWhere reads the model's pools that meet a condition, whose arguments begin at $2. The pools
// lack their recipes.
func (t *modelTx) poolsWhere(condition string, args ...any) ([]inventory.Pool, error) {
	rows, err := poolColumns.All(t, `FROM pools WHERE model = $1 AND `+condition+` ORDER BY name`, t.afterModel(args)...)
	if err != nil {
		return nil, err
	}
	pools := make([]inventory.Pool, len(rows))
	for i, row := range rows {
		pools[i], err = row.decode()
		if err != nil {
			return nil, errors.Annotatef(err, "cannot read pool %q", row.Name)
		}
		if pools[i].Claims != nil {
			pools[i].WaitingClaims, err = store.Value[int](t,
				`SELECT COUNT(*) FROM claims WHERE model = $1 AND pool = $2 AND machine = ''`, t.UUID, row.Name)
			if err != nil {
				return nil, err
			}
		}
		if forge := pools[i].Forge; forge != nil {
			pools[i].Backlog.Trouble, err = t.troubleOfSource(forge.SourceID())
			if err != nil {
				return nil, err
			}
		}
	}
	return pools, nil
}

// findPool returns nil if there is no such pool.
func (t *modelTx) findPool(name string) (*inventory.Pool, error) {
	found, err := t.poolsWhere(`name = $2`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// requirePool returns a NotFound error if there is no such pool.
func (t *modelTx) requirePool(name string) (inventory.Pool, error) {
	pool, err := t.findPool(name)
	if err != nil {
		return inventory.Pool{}, err
	}
	if pool == nil {
		return inventory.Pool{}, t.notFound("pool", name, listPoolNames, t.UUID)
	}
	return *pool, nil
}

// savePool adds or replaces a pool's row. It does not store the pool's recipes.
func (t *modelTx) savePool(pool inventory.Pool) error {
	if err := pool.Validate(); err != nil {
		return invalid(err)
	}
	row := encodePool(pool)
	t.notifyModel(poolsTopic, pool.Name)
	return t.Exec(`INSERT INTO pools (model, `+poolColumns.Names()+`) VALUES ($1, `+poolColumns.Parameters(2)+`)
		ON CONFLICT (model, name) DO UPDATE SET `+poolColumns.Assignment(2),
		poolColumns.Arguments(&row, t.UUID)...)
}

// savePoolProgress stores what changes while a pool's definition stays the same. It leaves the
// definition alone, since that may have keys which only a later release knows.
func (t *modelTx) savePoolProgress(pool inventory.Pool) error {
	if err := pool.Validate(); err != nil {
		return invalid(err)
	}
	t.notifyModel(poolsTopic, pool.Name)
	return t.Exec(`UPDATE pools SET count = $3, generation = $4, setbacks = $5, vacated = $6 WHERE model = $1 AND name = $2`,
		t.UUID, pool.Name, pool.Count, pool.Generation, store.JSON(&pool.FailureStreaks), store.JSON(&pool.VacatedIndexes))
}

// clearFailureStreaks ends the back-off of every pool, so that each may add machines at once.
func (t *modelTx) clearFailureStreaks() error {
	pools, err := store.Values[string](t,
		`UPDATE pools SET setbacks = '{}' WHERE model = $1 AND setbacks <> '{}' RETURNING name`, t.UUID)
	if err != nil {
		return err
	}
	t.notifyModel(poolsTopic, pools...)
	return nil
}

// checkHarvestModeSuitsPools refuses a harvest mode that destroys nothing beside a pool of single-use
// machines, since an instance would be kept for every job.
func (t *modelTx) checkHarvestModeSuitsPools() error {
	if t.Config.HarvestMode.DestroysRemoved() {
		return nil
	}
	pools, err := t.poolsWhere(`TRUE`)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		if pool.Claims != nil {
			return refuse(ErrConflict, "pool %q has claims, and the harvest mode %s would keep the instance of each that ends; "+
				"use the mode destroyed or all", pool.Name, t.Config.HarvestMode)
		}
		if pool.SingleUse() {
			return refuse(ErrConflict, "pool %q has on-exit: replace, and the harvest mode %s would keep the instance of every job; "+
				"use the mode destroyed or all", pool.Name, t.Config.HarvestMode)
		}
	}
	return nil
}

// WatchPools watches the pools, and how their machines stand.
func (m *Model) WatchPools(ctx context.Context) (watcher.Watcher[string], error) {
	return store.WatchKeys[string](ctx, m.st.db, topicOf(m.uuid, poolsTopic), listPoolNames, m.uuid)
}

// troubleOfSource says why a forge's queue cannot be watched, or returns "".
func (t *modelTx) troubleOfSource(id ci.SourceID) (string, error) {
	return store.Value[string](t, `SELECT trouble FROM forges WHERE model = $1 AND source = $2`, t.UUID, id)
}
