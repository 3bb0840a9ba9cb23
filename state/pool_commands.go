package state

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// ScalePool sets a pool's count. The pool's worker then adds or removes the machines.
func (m *Model) ScalePool(ctx context.Context, name string, count int, shown ShownCount) error {
	return m.write(ctx, func(t *modelTx) error {
		pool, err := t.requireScalablePool(name)
		if err != nil {
			return err
		}
		if err := checkPoolHasNotGrown(pool, shown, count, t.Now()); err != nil {
			return err
		}
		if count < pool.Count {
			pool.VacatedIndexes = nil
		}
		pool.Count = count
		t.notifyModel(forgesTopic) // A forge may be told how many runners the pool can have.
		return t.savePoolProgress(pool)
	})
}

// A ScalePreview says what would come of giving a pool another count.
type ScalePreview struct {
	// Count is the pool's present count.
	Count    int
	Removals []Removal

	// Paused is set if the pool does nothing until its model is resumed.
	Paused bool
}

// PreviewScalePool changes nothing. For a lower count, it calls nextRemovals with the pool as it
// would then be, and describes the removal of the machines which that returns.
func (m *Model) PreviewScalePool(
	ctx context.Context, name string, count int, nextRemovals func(inventory.PoolSnapshot) []machine.ID,
) (ScalePreview, error) {
	return withResult(ctx, m.read, func(t *modelTx) (ScalePreview, error) {
		pool, err := t.requireScalablePool(name)
		if err != nil {
			return ScalePreview{}, err
		}
		snapshot, err := t.snapshotOfPool(pool)
		if err != nil {
			return ScalePreview{}, err
		}
		preview := ScalePreview{Count: pool.Count, Paused: snapshot.Paused}
		if count >= pool.Count {
			// What the pool removes to heal or to roll does not come of the count.
			return preview, nil
		}

		snapshot.Pool.Count = count
		leaving, err := t.machinesAndTheirContainers(nextRemovals(snapshot))
		if err != nil {
			return ScalePreview{}, err
		}
		for _, member := range leaving {
			removal, err := t.markForRemoval(member, RemoveOptions{byPool: true})
			if err != nil {
				return ScalePreview{}, err
			}
			preview.Removals = append(preview.Removals, removal)
		}
		return preview, nil
	})
}

// requireScalablePool refuses a pool whose count a user cannot set.
func (t *modelTx) requireScalablePool(name string) (inventory.Pool, error) {
	pool, err := t.requireUnexpiredPool(name)
	if err != nil {
		return inventory.Pool{}, err
	}
	if pool.Scale != nil {
		return inventory.Pool{}, refuse(ErrConflict, "pool %q follows demand; change its scale in the fleet file, "+
			"or say what waits with: croft pool demand %[1]s N", name)
	}
	return pool, nil
}

// RollPool makes all of a pool's machines outdated, and ends the pool's back-off.
func (m *Model) RollPool(ctx context.Context, name string, shown ShownCount) error {
	return m.write(ctx, func(t *modelTx) error {
		pool, err := t.requireUnexpiredPool(name)
		if err != nil {
			return err
		}
		if err := checkPoolHasNotGrown(pool, shown, 0, t.Now()); err != nil {
			return err
		}
		pool.Generation++
		pool.FailureStreaks = inventory.FailureStreaks{}
		return t.savePoolProgress(pool)
	})
}

func (t *modelTx) requireUnexpiredPool(name string) (inventory.Pool, error) {
	pool, err := t.requirePool(name)
	if err != nil {
		return inventory.Pool{}, err
	}
	if pool.Expired(t.Now()) {
		expiredAt := pool.Expires.From(pool.Created).UTC().Format(time.RFC3339)
		return inventory.Pool{}, refuse(ErrConflict,
			"pool %q expired at %s; apply a file in which it expires later", name, expiredAt)
	}
	return pool, nil
}

// RemovePool removes a pool, and begins the removal of its machines.
// If the user was asked, shownLosses has what the question named: the paths of volumes, and the UsersLosses.
func (m *Model) RemovePool(ctx context.Context, name string, shown ShownCount, shownLosses ...string) ([]Removal, error) {
	return withResult(ctx, m.write, func(t *modelTx) ([]Removal, error) {
		pool, err := t.requirePool(name)
		if err != nil {
			return nil, err
		}
		if err := checkPoolHasNotGrown(pool, shown, 0, t.Now()); err != nil {
			return nil, err
		}
		usersLosses, err := t.usersLossesOf(name)
		if err != nil {
			return nil, err
		}
		if shown != nil && !containsAll(shownLosses, slices.Concat(pool.VolumePaths(), usersLosses)) {
			return nil, refuse(ErrChanged, "pool %q has a volume or a claim that the question did not name", name)
		}
		return t.removePool(name)
	})
}

func (t *modelTx) removePool(name string) ([]Removal, error) {
	t.notifyModel(poolsTopic, name)
	if err := t.Exec(`DELETE FROM pools WHERE model = $1 AND name = $2`, t.UUID, name); err != nil {
		return nil, err
	}

	if err := t.saveSources(nil); err != nil {
		return nil, err
	}
	if err := t.withdrawWaitingClaims(name); err != nil {
		return nil, err
	}
	if err := t.orphanVolumes(name); err != nil {
		return nil, err
	}
	if err := t.Exec(`DELETE FROM pool_samples WHERE model = $1 AND pool = $2`, t.UUID, name); err != nil {
		return nil, err
	}

	// The recipes stay for as long as the machines that follow them do.
	if err := t.undeclareRecipes(name); err != nil {
		return nil, err
	}
	ids, err := store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1 AND `+inPool, t.UUID, name)
	if err != nil {
		return nil, err
	}
	return t.removeMachines(ids, RemoveOptions{reason: "its pool was removed"})
}
