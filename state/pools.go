package state

import (
	"context"
	"maps"
	"slices"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// storedContainers is the JSON of a pool's containers. It has names of its own,
// so that renaming a field in core cannot change what is stored.
type storedContainers struct {
	Count       int                   `json:"count"`
	Type        machine.ContainerType `json:"type,omitempty"`
	Constraints constraints.Value     `json:"constraints"`
	Base        string                `json:"base,omitempty"`
	Settings    machine.Overrides     `json:"settings,omitempty"`
}

type poolRow struct {
	model.Pool
	containers []storedContainers
}

const poolFields = `name, count, constraints, base, settings, containers`

func (r *poolRow) columns() []any {
	return []any{&r.Name, &r.Count, asConstraints{&r.Constraints}, &r.Base, asJSON{&r.Settings}, asJSON{&r.containers}}
}

func (t *modelTx) pools(where string, args ...any) ([]model.Pool, error) {
	found, err := rows(t.tx, (*poolRow).columns, `SELECT `+poolFields+` FROM pools WHERE model = $1 AND `+where+` ORDER BY name`,
		append([]any{t.UUID}, args...)...)
	all := make([]model.Pool, len(found))
	for i, r := range found {
		all[i] = r.Pool
		for _, c := range r.containers {
			all[i].Containers = append(all[i].Containers,
				model.Containers{Count: c.Count, Type: c.Type, Spec: machine.Spec{Constraints: c.Constraints, Base: c.Base, Settings: c.Settings}})
		}
	}
	return all, err
}

func (t *modelTx) pool(name string) (model.Pool, error) {
	found, err := t.pools(`name = $2`, name)
	if err != nil {
		return model.Pool{}, err
	}
	if len(found) == 0 {
		return model.Pool{}, t.unknown("pool", name, `SELECT name FROM pools WHERE model = $1 ORDER BY name`, t.UUID)
	}
	return found[0], nil
}

func (t *modelTx) savePool(pool model.Pool) error {
	if err := pool.Validate(); err != nil {
		return invalid(err)
	}
	r := poolRow{Pool: pool}
	for _, c := range pool.Containers {
		r.containers = append(r.containers, storedContainers{Count: c.Count, Type: c.Type, Constraints: c.Constraints, Base: c.Base, Settings: c.Settings})
	}
	t.notify(poolsTopic, "", pool.Name)
	return t.exec(`INSERT INTO pools (model, `+poolFields+`) VALUES ($1, `+parameters(2, poolFields)+`)
		ON CONFLICT (model, name) DO UPDATE SET (`+poolFields+`) = (`+parameters(2, poolFields)+`)`,
		append([]any{t.UUID}, r.columns()...)...)
}

// ScalePool sets a pool's count.
func (m *Model) ScalePool(ctx context.Context, name string, count int) error {
	return m.write(ctx, func(t *modelTx) error {
		pool, err := t.pool(name)
		if err != nil {
			return err
		}
		pool.Count = count
		return t.savePool(pool)
	})
}

// RemovePool removes a pool, and begins the removal of its machines.
func (m *Model) RemovePool(ctx context.Context, name string) ([]Removal, error) {
	return returning(ctx, m.write, func(t *modelTx) ([]Removal, error) { return t.removePool(name) })
}

func (t *modelTx) removePool(name string) ([]Removal, error) {
	if _, err := t.pool(name); err != nil {
		return nil, err
	}
	t.notify(poolsTopic, "", name)
	if err := t.exec(`DELETE FROM pools WHERE model = $1 AND name = $2`, t.UUID, name); err != nil {
		return nil, err
	}
	ids, err := column[machine.ID](t.tx, `SELECT id FROM machines WHERE model = $1 AND `+byPool, t.UUID, name)
	if err != nil {
		return nil, err
	}
	return t.removeMachines(ids, RemoveOptions{})
}

// ResizePool shows plan a pool with its live machines and containers, and carries
// out the answer in the same transaction. So no crash or race can make a pool
// overshoot. While the model is paused, nothing is removed.
func (m *Model) ResizePool(ctx context.Context, name string, plan func(model.Pool, []machine.Machine) model.Resize) error {
	return m.write(ctx, func(t *modelTx) error {
		found, err := t.pools(`name = $2`, name)
		if err != nil || len(found) == 0 {
			return err
		}
		members, err := t.machines(byPool+` AND life = $3`, name, machine.Alive)
		if err != nil {
			return err
		}
		return t.resize(found[0], plan(found[0], members))
	})
}

func (t *modelTx) resize(pool model.Pool, resize model.Resize) error {
	if !t.Paused {
		if _, err := t.removeMachines(resize.Remove, RemoveOptions{}); err != nil {
			return err
		}
	}
	added, err := t.addMachines(machine.CloudOwner, resize.Add, machine.Machine{Pool: pool.Name, Spec: pool.Spec})
	if err != nil {
		return err
	}
	wanted := map[machine.ID][]model.Containers{}
	maps.Copy(wanted, resize.AddContainers)
	for _, host := range added {
		wanted[host] = pool.Containers
	}
	for _, host := range slices.SortedFunc(maps.Keys(wanted), machine.Compare) {
		for _, c := range wanted[host] {
			if _, err := t.addContainers(host, c.Type, c.Count, machine.Machine{Pool: pool.Name, Spec: c.Spec}); err != nil {
				return err
			}
		}
	}
	return nil
}
