package state

import (
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

// applyPools stores the pools of a fleet that differ from the model's. With prune it also removes
// the pools that the fleet lacks. The pool's worker then adds and removes the machines.
func (t *modelTx) applyPools(declared fleet.Fleet, prune bool) ([]fleet.Change, error) {
	var err error
	declared.Pools, err = t.withOutputsOfStacks(declared.Pools)
	if err != nil {
		return nil, err
	}
	live, err := t.livePools(declared.Pools)
	if err != nil {
		return nil, err
	}
	changedPools, changes := declared.DiffPools(live, prune, t.Now())
	if len(changes) == 0 {
		return nil, nil
	}

	for _, pool := range changedPools {
		if err := t.checkActorMayOfferClaims(pool); err != nil {
			return nil, err
		}
		if err := t.savePool(pool); err != nil {
			return nil, err
		}
		if err := t.saveRecipes(pool); err != nil {
			return nil, err
		}
		if err := t.saveVolumes(pool.Name, pool.VolumePathsOf(inventory.PoolScope)); err != nil {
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
	if err := t.saveSources(changedPools); err != nil {
		return nil, err
	}
	if err := t.pruneRecipes(); err != nil {
		return nil, err
	}
	return changes, nil
}

// withOutputsOfStacks returns declared pools with the present values of the outputs that they take.
func (t *modelTx) withOutputsOfStacks(declared []fleet.Pool) ([]fleet.Pool, error) {
	pools := slices.Clone(declared)
	for i, pool := range pools {
		if len(pool.OutputsTaken()) == 0 {
			continue
		}
		for _, ref := range pool.OutputsTaken() {
			if _, err := t.requireStack(ref.Stack()); err != nil {
				return nil, errors.Annotatef(err, "pool %q takes the output %s", pool.Name, ref)
			}
		}
		former, err := t.presentKindOf(pool.Name)
		if err != nil {
			return nil, err
		}
		pools[i].Pool, err = t.withPresentOutputs(pool.Pool, former)
		if err != nil {
			return nil, err
		}
	}
	return pools, nil
}

// presentKindOf returns the kind of a pool's machines with its recipe, or the zero kind if there is no such pool.
func (t *modelTx) presentKindOf(name string) (inventory.Kind, error) {
	live, err := t.findPool(name)
	if err != nil || live == nil {
		return inventory.Kind{}, err
	}
	err = t.readRecipes(live)
	return live.Kind, err
}

// checkActorMayOfferClaims lets only an admin give members, who may be root in their machines, a way out of those.
func (t *modelTx) checkActorMayOfferClaims(pool inventory.Pool) error {
	if pool.Claims == nil || !t.actor.confined() {
		return nil
	}
	cloud, err := t.cloudNamed(t.Cloud)
	if err != nil {
		return err
	}
	if exposed := pool.ExposesToMembers(cloud); exposed != "" {
		return refuse(errors.Forbidden, "only an admin may give pool %q both claims and %s, since a member may be root in its machine",
			pool.Name, exposed)
	}
	return nil
}

// livePools reads the model's pools, to compare them with the declared ones. Recipes and machines
// are read only for a pool whose definition changes, so that applying an unchanged file is quick.
func (t *modelTx) livePools(declared []fleet.Pool) ([]fleet.LivePool, error) {
	declaredByName := make(map[string]inventory.Pool, len(declared))
	for _, pool := range declared {
		declaredByName[pool.Name] = pool.Pool
	}
	pools, err := t.poolsWhere(`TRUE`)
	if err != nil {
		return nil, err
	}

	live := make([]fleet.LivePool, len(pools))
	for i, pool := range pools {
		live[i].Pool = pool
		next, stillDeclared := declaredByName[pool.Name]
		live[i].Claims, err = t.claimsWhere(`pool = $2 AND machine <> ''`, pool.Name)
		if err != nil {
			return nil, err
		}
		if !stillDeclared {
			live[i].UsersLosses, err = t.usersLossesOf(pool.Name)
			if err != nil {
				return nil, err
			}
		}
		if !stillDeclared || !fleet.Redefined(pool, next) {
			continue
		}
		if err := t.readRecipesAndCounts(&live[i]); err != nil {
			return nil, err
		}
	}
	return live, nil
}

// readRecipesAndCounts fills in a pool's recipes, and how many working machines it has of each
// definition.
func (t *modelTx) readRecipesAndCounts(live *fleet.LivePool) error {
	if err := t.readRecipes(&live.Pool); err != nil {
		return err
	}

	members, err := t.machinesWhere(live.Count, inPool+` AND life = $3`, live.Name, machine.Alive)
	if err != nil {
		return err
	}
	live.CountsByDefinition = map[inventory.Definition]int{}
	for _, member := range members {
		if !member.Failed() && !member.IsClaimed() {
			live.CountsByDefinition[member.Membership.Definition]++
		}
	}
	return nil
}

// checkScriptsOnHost looks for pools with scripts or files that a fleet changes, on a cloud whose
// machines are processes on the controller's host. It refuses those unless an admin applies them.
// It returns true if there are any on the local cloud, which nobody chose to be of processes.
func (t *tx) checkScriptsOnHost(declared fleet.Fleet, changes []fleet.Change) (bool, error) {
	processCloud, err := store.Value[string](t, `SELECT cloud FROM models JOIN clouds ON clouds.name = cloud
		WHERE (models.name = $1 OR uuid = $1) AND type = $2`,
		declared.Model, inventory.FallbackCloudType)
	if err != nil {
		return false, err
	}
	if processCloud == "" || !changesScriptedPool(declared, changes) {
		return false, nil
	}
	if t.actor.confined() {
		return false, refuse(errors.Forbidden, "only an admin may change a pool with scripts or files on cloud %q, "+
			"whose machines are processes on the controller's host", processCloud)
	}
	return processCloud == model.LocalCloud, nil
}

func changesScriptedPool(declared fleet.Fleet, changes []fleet.Change) bool {
	for _, pool := range declared.Pools {
		scripted := slices.ContainsFunc(pool.Kinds(), func(kind *inventory.Kind) bool {
			return kind.HasWork() || kind.Teardown != ""
		})
		if !scripted {
			continue
		}
		changed := slices.ContainsFunc(changes, func(change fleet.Change) bool {
			return change.Kind == fleet.KindPool && change.Name == pool.Name
		})
		if changed {
			return true
		}
	}
	return false
}
