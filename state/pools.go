package state

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state/internal/store"
)

// storedKind is the JSON of a pool's machines, or of some of their containers. It has
// names of its own, so that renaming a field in core cannot change what is stored.
type storedKind struct {
	Count       int                   `json:"count,omitempty"`
	Type        machine.ContainerType `json:"type,omitempty"`
	Definition  inventory.Definition  `json:"definition"`
	Constraints constraints.Value     `json:"constraints"`
	Base        string                `json:"base,omitempty"`
	Settings    machine.Overrides     `json:"settings,omitempty"`
	Terms       map[string]string     `json:"terms"`
}

type poolRow struct {
	inventory.Pool
	upkeep map[string]string
	kinds  []storedKind
}

const poolFields = `name, count, created, generation, upkeep, kinds, setbacks`

func (r *poolRow) columns() []any {
	return []any{&r.Name, &r.Count, store.Time(&r.Created), &r.Generation, store.JSON(&r.upkeep), store.JSON(&r.kinds), store.JSON(&r.FailureStreaks)}
}

func encodePool(pool inventory.Pool) poolRow {
	r := poolRow{Pool: pool, upkeep: inventory.ReplacementOptions.Encode(pool.ReplacementPolicy)}
	for _, c := range append([]inventory.Containers{{Kind: pool.Kind}}, pool.Containers...) {
		r.kinds = append(r.kinds, storedKind{
			Count: c.Count, Type: c.Type, Definition: c.Definition,
			Constraints: c.Constraints, Base: c.Base, Settings: c.Settings, Terms: work.TermOptions.Encode(c.RunPolicy),
		})
	}
	return r
}

func (r poolRow) decode() (pool inventory.Pool, err error) {
	pool = r.Pool
	pool.ReplacementPolicy, err = inventory.ReplacementOptions.Decode(r.upkeep)
	for i, k := range r.kinds {
		terms, termsErr := work.TermOptions.Decode(k.Terms)
		kind := inventory.Kind{Definition: k.Definition, RunPolicy: terms, Spec: machine.Spec{Constraints: k.Constraints, Base: k.Base, Settings: k.Settings}}
		if err = cmp.Or(err, termsErr); i == 0 {
			pool.Kind = kind
		} else {
			pool.Containers = append(pool.Containers, inventory.Containers{Count: k.Count, Type: k.Type, Kind: kind})
		}
	}
	return pool, errors.Annotatef(err, "cannot read pool %q", r.Name)
}

func (t *modelTx) pools(where string, args ...any) ([]inventory.Pool, error) {
	found, err := rows(t.tx, (*poolRow).columns, `SELECT `+poolFields+` FROM pools WHERE model = $1 AND `+where+` ORDER BY name`,
		append([]any{t.UUID}, args...)...)
	all := make([]inventory.Pool, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		all[i], err = found[i].decode()
	}
	return all, err
}

func (t *modelTx) pool(name string) (inventory.Pool, error) {
	found, err := t.pools(`name = $2`, name)
	if err != nil {
		return inventory.Pool{}, err
	}
	if len(found) == 0 {
		return inventory.Pool{}, t.unknown("pool", name, `SELECT name FROM pools WHERE model = $1 ORDER BY name`, t.UUID)
	}
	return found[0], nil
}

func (t *modelTx) savePool(pool inventory.Pool) error {
	if err := pool.Validate(); err != nil {
		return invalid(err)
	}
	r := encodePool(pool)
	t.notify(poolsTopic, "", pool.Name)
	return t.exec(`INSERT INTO pools (model, `+poolFields+`) VALUES ($1, `+store.Parameters(2, poolFields)+`)
		ON CONFLICT (model, name) DO UPDATE SET (`+poolFields+`) = (`+store.Parameters(2, poolFields)+`)`,
		append([]any{t.UUID}, r.columns()...)...)
}

// changePool changes a pool that has not expired.
func (m *Model) changePool(ctx context.Context, name string, change func(*modelTx, *inventory.Pool) error) error {
	return m.write(ctx, func(t *modelTx) error {
		pool, err := t.pool(name)
		if err != nil {
			return err
		}
		if pool.Expired(t.now) {
			return refuse(ErrConflict, "pool %q expired at %s; apply a file in which it expires later", name, pool.Expires.From(pool.Created).UTC().Format(time.RFC3339))
		}
		if err := change(t, &pool); err != nil {
			return err
		}
		return t.savePool(pool)
	})
}

// ScalePool sets a pool's count.
func (m *Model) ScalePool(ctx context.Context, name string, count int, shown ShownCount) error {
	return m.changePool(ctx, name, func(t *modelTx, pool *inventory.Pool) error {
		if err := t.checkCount(*pool, shown, count); err != nil {
			return err
		}
		pool.Count = count
		return nil
	})
}

// RollPool makes all of a pool's machines outdated.
func (m *Model) RollPool(ctx context.Context, name string, shown ShownCount) error {
	return m.changePool(ctx, name, func(t *modelTx, pool *inventory.Pool) error {
		if err := t.checkCount(*pool, shown, 0); err != nil {
			return err
		}
		pool.Generation++
		pool.FailureStreaks = inventory.FailureStreaks{}
		return nil
	})
}

// forgiveSetbacks lets every pool add machines at once.
func (t *modelTx) forgiveSetbacks() error {
	pools, err := column[string](t.tx, `UPDATE pools SET setbacks = '{}' WHERE model = $1 AND setbacks <> '{}' RETURNING name`, t.UUID)
	t.notify(poolsTopic, "", pools...)
	return err
}

// checkSingleUse refuses a harvest mode that would keep an instance for every job.
func (t *modelTx) checkSingleUse() error {
	if t.Config.HarvestMode.DestroysRemoved() {
		return nil
	}
	pools, err := t.pools(`TRUE`)
	for _, pool := range pools {
		if pool.SingleUse() {
			return refuse(ErrConflict, "pool %q has on-exit: replace, and the harvest mode %s would keep the instance of every job; use the mode destroyed or all",
				pool.Name, t.Config.HarvestMode)
		}
	}
	return err
}

// RemovePool removes a pool, and begins the removal of its machines.
func (m *Model) RemovePool(ctx context.Context, name string, shown ShownCount) ([]Removal, error) {
	return returning(ctx, m.write, func(t *modelTx) ([]Removal, error) {
		pool, err := t.pool(name)
		if err != nil {
			return nil, err
		}
		if err := t.checkCount(pool, shown, 0); err != nil {
			return nil, err
		}
		return t.removePool(name)
	})
}

func (t *modelTx) removePool(name string) ([]Removal, error) {
	t.notify(poolsTopic, "", name)
	if err := t.exec(`DELETE FROM pools WHERE model = $1 AND name = $2`, t.UUID, name); err != nil {
		return nil, err
	}
	if err := t.retireRecipes(name); err != nil {
		return nil, err
	}
	ids, err := column[machine.ID](t.tx, `SELECT id FROM machines WHERE model = $1 AND `+byPool, t.UUID, name)
	if err != nil {
		return nil, err
	}
	return t.removeMachines(ids, RemoveOptions{reason: "its pool was removed"})
}
