package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// ApplyOptions say how a fleet is applied.
type ApplyOptions struct {
	// Prune removes the pools that the fleet lacks.
	Prune bool

	// DryRun changes nothing.
	DryRun bool

	// Destroy allows changes that remove machines. Without it, a fleet that has
	// any is treated as a dry run.
	Destroy bool

	// Shown is the fleet.Losses of the changes that a question showed, if there was one. A fleet
	// that would now remove anything else is treated as a dry run.
	Shown string

	// Unisolated allows scripts on a local cloud that has fallen back to processes. Without it,
	// a fleet that brings any is treated as a dry run.
	Unisolated bool

	// FixedSettings are those of the fleet's cloud that say where instances live.
	FixedSettings []string
}

// Applied is the outcome of applying a fleet.
type Applied struct {
	Changes   []fleet.Change
	Committed bool

	// Unisolated is set if it brings scripts that would run as the controller's user.
	Unisolated bool
}

const errRollBack = errors.ConstError("rolled back")

// Apply makes the model that a fleet names what the fleet declares, in one
// transaction. It writes nothing if nothing differs.
func (st *State) Apply(ctx context.Context, f fleet.Fleet, options ApplyOptions) (Applied, error) {
	var applied Applied
	err := st.write(ctx, func(t *tx) (err error) {
		// A dry run does all the work, so it is refused whenever the real one would be.
		if applied.Changes, err = t.apply(f, options); err != nil {
			return err
		}
		if applied.Unisolated, err = t.bringsUnisolated(f, applied.Changes); err != nil {
			return err
		}
		losses := fleet.Losses(applied.Changes)
		agreed := options.Destroy && (options.Shown == "" || options.Shown == losses)
		if options.DryRun || (losses != "" && !agreed) || (applied.Unisolated && !options.Unisolated) {
			return errRollBack
		}
		t.actor.remark(summarize(applied.Changes))
		return nil
	})
	if err != nil && !errors.Is(err, errRollBack) {
		return Applied{}, err
	}
	applied.Committed = err == nil
	return applied, nil
}

// summarize leaves out the details of a pool, which may quote its scripts.
func summarize(changes []fleet.Change) string {
	lines := make([]string, len(changes))
	for i, c := range changes {
		switch lines[i] = fmt.Sprint(c.Action, " ", c.Kind, " ", c.Name); {
		case c.Kind == fleet.KindConfig:
			lines[i] += ": " + strings.Join(c.Details, " ")
		case c.Destroys:
			lines[i] += ", which removes machines"
		}
	}
	return strings.Join(lines, "; ")
}

func (t *tx) apply(f fleet.Fleet, options ApplyOptions) ([]fleet.Change, error) {
	changes, err := t.applyCloud(f.Cloud, options.FixedSettings)
	if err != nil {
		return nil, err
	}
	m, err := t.modelNamed(f.Model)
	if errors.Is(err, errors.NotFound) {
		cloud := cmp.Or(f.Cloud.Name, model.LocalCloud)
		changes = append(changes, fleet.Change{Action: fleet.Add, Kind: fleet.KindModel, Name: f.Model, Details: []string{"on cloud " + cloud}})
		m, err = t.addModel(f.Model, cloud, nil)
	}
	if err != nil {
		return nil, err
	}
	if err := m.checkAlive(); err != nil {
		return nil, err
	}
	if f.Cloud.Name != "" && f.Cloud.Name != m.Cloud {
		return nil, refuse(ErrConflict, "model %q is on cloud %q and cannot move to %q; name another model in the file", m.Name, m.Cloud, f.Cloud.Name)
	}
	configChanges, err := m.applyConfig(f)
	if err != nil {
		return nil, err
	}
	poolChanges, err := m.applyPools(f, options.Prune)
	if errors.Is(err, errNotGranted) && slices.ContainsFunc(changes, func(c fleet.Change) bool { return c.Kind == fleet.KindModel }) {
		err = refuse(ErrConflict, "%v; before that, add the model with: croft model add %s --cloud %s", err, m.Name, m.Cloud)
	}
	if err != nil {
		return nil, err
	}
	return slices.Concat(changes, configChanges, poolChanges), m.checkSingleUse()
}

func (t *tx) applyCloud(cloud inventory.Cloud, fixed []string) ([]fleet.Change, error) {
	if cloud.Type == "" {
		return nil, nil
	}
	change := fleet.Change{Action: fleet.Add, Kind: fleet.KindCloud, Name: cloud.Name, Details: []string{"of type " + string(cloud.Type)}}
	live, err := t.cloud(cloud.Name)
	switch {
	case errors.Is(err, errors.NotFound):
		return []fleet.Change{change}, t.addCloud(cloud)
	case err != nil:
		return nil, err
	case live.Type != cloud.Type:
		return nil, refuse(ErrConflict, "cloud %q has the type %s and cannot change to %s; give the new one another name", cloud.Name, live.Type, cloud.Type)
	case live.SameAs(cloud):
		return nil, nil
	}
	change.Action, change.Details = fleet.Update, []string{"its settings or its credential"}
	return []fleet.Change{change}, t.updateCloud(cloud, fixed)
}

func (t *modelTx) applyConfig(f fleet.Fleet) ([]fleet.Change, error) {
	values, changes := f.DiffConfig(t.Values, t.applied)
	keys := slices.Sorted(maps.Keys(f.Config))
	if maps.Equal(values, t.Values) && slices.Equal(keys, t.applied) {
		return nil, nil
	}
	t.Values, t.applied = values, keys
	return changes, t.saveModel()
}

func (t *modelTx) applyPools(f fleet.Fleet, prune bool) ([]fleet.Change, error) {
	live, err := t.livePools(f.Pools)
	if err != nil {
		return nil, err
	}
	store, changes := f.DiffPools(live, prune, t.now)
	if len(changes) == 0 {
		return nil, nil
	}
	for _, pool := range store {
		if err := t.savePool(pool); err != nil {
			return nil, err
		}
		if err := t.saveRecipes(pool); err != nil {
			return nil, err
		}
	}
	for _, change := range changes {
		if change.Action != fleet.Remove {
			continue
		}
		if _, err := t.removePool(change.Name); err != nil {
			return nil, err
		}
	}
	return changes, t.pruneRecipes()
}

// livePools reads the pools, and more of those that are declared otherwise now.
func (t *modelTx) livePools(declared []fleet.Pool) ([]fleet.LivePool, error) {
	next := make(map[string]inventory.Pool, len(declared))
	for _, pool := range declared {
		next[pool.Name] = pool.Pool
	}
	pools, err := t.pools(`TRUE`)
	live := make([]fleet.LivePool, len(pools))
	for i := 0; i < len(pools) && err == nil; i++ {
		live[i].Pool = pools[i]
		if pool, ok := next[pools[i].Name]; ok && fleet.Redefined(pools[i], pool) {
			err = t.recall(&live[i])
		}
	}
	return live, err
}

func (t *modelTx) recall(live *fleet.LivePool) (err error) {
	for _, kind := range live.Kinds() {
		if kind.Recipe, err = t.recipe(live.Name, kind.Definition); err != nil {
			return err
		}
	}
	members, err := t.machines(live.Count, byPool+` AND life = $3`, live.Name, machine.Alive)
	live.Census = map[inventory.Definition]int{}
	for _, m := range members {
		if !m.Failed() {
			live.Census[m.Place.Definition]++
		}
	}
	return err
}
