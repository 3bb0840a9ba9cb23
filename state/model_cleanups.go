package state

import (
	"fmt"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/state/internal/store"
)

// When a pool's last machine has gone, its runners may still be at its forge, and its volumes on its cloud.
// Each of those is a clean-up, which the removal of a model waits for.

// cleanUps returns the model's clean-ups, given all its pools.
func (t *modelTx) cleanUps(pools []inventory.Pool) ([]status.CleanUp, error) {
	if t.Life == machine.Dead {
		return nil, nil
	}
	ofForges, err := t.cleanUpsOfForges(pools)
	if err != nil {
		return nil, err
	}
	volumes, err := t.volumesIn(volumeUnwanted)
	if err != nil {
		return nil, err
	}

	cleanUps := ofForges
	for _, volume := range volumes {
		task := fmt.Sprintf("delete the volume %s of pool %s", volume.path, volume.pool)
		cleanUps = append(cleanUps, status.CleanUp{Task: task, Trouble: volume.trouble})
	}
	return cleanUps, nil
}

func (t *modelTx) cleanUpsOfForges(pools []inventory.Pool) ([]status.CleanUp, error) {
	rows, err := t.sourceRows()
	if err != nil {
		return nil, err
	}
	var cleanUps []status.CleanUp
	for _, row := range rows {
		if len(poolsOf(row.id, pools)) > 0 {
			continue
		}
		hasMachine, err := store.Value[bool](t, `SELECT TRUE FROM runners JOIN machines ON machines.model = $1 AND machines.id = machine
			WHERE runners.model = $1 AND source = $2 LIMIT 1`, t.UUID, row.id)
		if err != nil {
			return nil, err
		}
		if !hasMachine {
			cleanUps = append(cleanUps, status.CleanUp{Task: "remove its runners from " + row.forge.URL, Trouble: row.trouble})
		}
	}
	return cleanUps, nil
}

// removalAwaitsCleanUp reports whether a dying model, which has no machines left, must stay for a clean-up. A
// forced removal waits only until each has failed once.
func (t *modelTx) removalAwaitsCleanUp() (bool, error) {
	cleanUps, err := t.cleanUps(nil)
	if err != nil {
		return false, err
	}
	isAwaited := func(cleanUp status.CleanUp) bool { return !t.removalForced || cleanUp.Trouble == "" }
	return slices.ContainsFunc(cleanUps, isAwaited), nil
}
