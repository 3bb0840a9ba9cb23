package state

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
)

// This file gives pools the outputs of stacks that they take.

// withPresentOutputs returns a pool, which has its recipes, with the values that its outputs have now.
func (t *modelTx) withPresentOutputs(pool inventory.Pool, former inventory.Kind) (inventory.Pool, error) {
	values := map[inventory.OutputRef]inventory.OutputValue{}
	for _, ref := range pool.OutputsTaken() {
		output, err := t.outputAt(ref)
		if isDatabaseError(err) {
			return inventory.Pool{}, err
		}
		if err != nil {
			values[ref] = inventory.OutputValue{Trouble: err.Error()}
			continue
		}
		values[ref] = output.ForPool()
	}

	next, err := pool.WithOutputs(values, former)
	if err != nil {
		return inventory.Pool{}, invalid(errors.Annotatef(err, "pool %q", pool.Name))
	}
	return next, nil
}

// readRecipes fills in the recipes of a pool that has been read.
func (t *modelTx) readRecipes(pool *inventory.Pool) error {
	for _, kind := range pool.Kinds() {
		recipe, err := t.recipeOf(pool.Name, kind.Definition)
		if err != nil {
			return err
		}
		kind.Recipe = recipe
	}
	return nil
}

// poolsWithNewOutputs returns the next version of each pool whose outputs have changed.
func (t *modelTx) poolsWithNewOutputs() ([]inventory.Pool, error) {
	if t.Restored {
		return nil, nil
	}
	pools, err := t.poolsWhere(`upkeep LIKE '%-from.%'`)
	if err != nil {
		return nil, err
	}

	var changed []inventory.Pool
	for _, pool := range pools {
		if err := t.readRecipes(&pool); err != nil {
			return nil, err
		}
		next, err := t.withPresentOutputs(pool, pool.Kind)
		if isDatabaseError(err) {
			return nil, err
		}
		if err != nil {
			// The pool keeps its definition, and says why.
			next = pool
			next.MissingOutput = err.Error()
		}
		if next.Definition != pool.Definition || next.MissingOutput != pool.MissingOutput {
			changed = append(changed, next)
		}
	}
	return changed, nil
}

func (t *modelTx) updatePoolsWithOutputs() error {
	changed, err := t.poolsWithNewOutputs()
	if err != nil {
		return err
	}
	for _, pool := range changed {
		// A new value may have mended the cause of the failures, so their back-off ends with it.
		pool.FailureStreaks = inventory.FailureStreaks{}
		if err := t.savePool(pool); err != nil {
			return err
		}
		if err := t.declareRecipes(pool); err != nil {
			return err
		}
	}
	return t.pruneRecipes()
}
