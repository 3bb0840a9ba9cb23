package fleet

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/scale"
)

// LivePool is a pool that exists.
//
// Its recipes and the counts of its machines are costly to read. DiffPools needs them only for a
// pool that the file has Redefined, so the caller may leave them out of any other.
type LivePool struct {
	inventory.Pool

	// CountsByDefinition counts the pool's alive machines and containers by their definition. It leaves out
	// the ones that have failed.
	CountsByDefinition map[inventory.Definition]int

	// Claims are those that have a machine.
	Claims []inventory.Claim

	// UsersLosses names each claim, and each volume of a claim, that would go with the pool.
	UsersLosses []string
}

// DiffPools compares the file's pools with the live ones. It returns the pools that are new or have
// changed, as they are to be stored, and the changes.
//
// With prune, there is also a change with the action Remove for each live pool that the file lacks.
// Without prune, such a pool is left alone.
func (f Fleet) DiffPools(live []LivePool, prune bool, now time.Time) ([]inventory.Pool, []Change) {
	undeclared := make(map[string]LivePool, len(live))
	for _, pool := range live {
		undeclared[pool.Name] = pool
	}

	var toStore []inventory.Pool
	var changes []Change
	for _, declared := range f.Pools {
		existing, exists := undeclared[declared.Name]
		delete(undeclared, declared.Name)

		var next inventory.Pool
		var change Change
		if exists {
			next = declared.appliedTo(existing.Pool, now)
			change = poolUpdate(existing, next, now)
		} else {
			next = declared.createdAt(now)
			change = poolAddition(next)
		}
		if len(change.Details) == 0 {
			continue // The pool is already as the file declares it.
		}
		if next.Expired(now) {
			change.Details = append(change.Details, describeExpiry(next))
		}
		toStore = append(toStore, next)
		changes = append(changes, change)
	}

	for _, pool := range live {
		if _, isUndeclared := undeclared[pool.Name]; isUndeclared && prune {
			changes = append(changes, poolRemoval(pool, now))
		}
	}
	return toStore, changes
}

// Redefined reports whether two versions of a pool differ in the definition of their machines, or
// in the list of their containers' definitions.
func Redefined(before, after inventory.Pool) bool {
	sameDefinition := func(a, b *inventory.Kind) bool { return a.Definition == b.Definition }
	return !slices.EqualFunc(before.Kinds(), after.Kinds(), sameDefinition)
}

// createdAt returns the pool to store for a declaration that has no live pool yet.
func (p Pool) createdAt(now time.Time) inventory.Pool {
	created := p.Pool
	created.Created = now
	created.Generation = 0
	if !p.Counted {
		created.Count = 0
	}
	return created
}

// appliedTo returns the pool to store for a declaration that has a live pool. The result has what
// the file declares, and keeps from the live pool what a file cannot declare.
func (p Pool) appliedTo(live inventory.Pool, now time.Time) inventory.Pool {
	next := p.Pool
	next.Created = live.Created
	next.Generation = live.Generation
	if !p.Counted {
		next.Count = live.Count
	}
	if next.Strategy == inventory.Recreate && next.Count >= live.Count {
		next.VacatedIndexes = live.VacatedIndexes
	}
	if p.Scale != nil {
		next.Demand = live.Demand
	}
	if p.Forge != nil && live.Forge != nil && p.Forge.SourceID() == live.Forge.SourceID() {
		next.Backlog = live.Backlog
	}
	if p.Scale != nil && describeScale(p.Scale) != describeScale(live.Scale) {
		next.Count = min(next.Count, p.Scale.Size(scale.Load{}, now).Limits.Max)
	}

	// A new definition may have mended the cause of the failures, so their back-off ends with it.
	if !Redefined(live, next) {
		next.FailureStreaks = live.FailureStreaks
	}
	return next
}

func poolAddition(pool inventory.Pool) Change {
	return Change{
		Action:  Add,
		Kind:    KindPool,
		Name:    pool.Name,
		Details: []string{describePool(pool)},
	}
}

// poolUpdate returns the change from a live pool to its next version. The details say first which
// keys differ, and then what follows for the machines. They are empty if nothing differs.
func poolUpdate(live LivePool, next inventory.Pool, now time.Time) Change {
	var details detailWriter
	details.comparePools(live.Pool, next)

	change := Change{
		Action:  Update,
		Kind:    KindPool,
		Name:    next.Name,
		Details: details.lines,

		DeletedVolumes: droppedVolumes(live.Pool, next),
	}
	for _, effect := range effectsOfUpdate(live, next, now) {
		change.Details = append(change.Details, effect.detail)
		change.Replaces = change.Replaces || effect.replaces
		change.Destroys = change.Destroys || effect.replaces || effect.removes
	}
	return change
}

func poolRemoval(live LivePool, now time.Time) Change {
	pool := live.Pool
	details := []string{describePool(pool)}
	for _, loss := range live.UsersLosses {
		details = append(details, UsersLossPrefix+loss)
	}

	return Change{
		Action:   Remove,
		Kind:     KindPool,
		Name:     pool.Name,
		Details:  details,
		Destroys: pool.Wanted(now) > 0 || len(pool.Volumes) > 0 || len(live.UsersLosses) > 0,

		DeletedVolumes: droppedVolumes(pool, inventory.Pool{}),
	}
}
