package state

import (
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
)

// This file keeps the table zone_counts, by which a provisioner that has just started can spread
// machines over zones. The counts change in the same transaction as the machines do.

// A zoneCountKey names one row of zone_counts.
type zoneCountKey struct {
	model model.UUID
	provision.PoolZone
}

// moveZoneCount notes that a machine has left one zone for another. Either may be empty.
func (t *modelTx) moveZoneCount(pool, from, to string) {
	if from == to {
		return
	}
	if t.zoneCountChanges == nil {
		t.zoneCountChanges = map[zoneCountKey]int{}
	}
	if from != "" {
		t.zoneCountChanges[zoneCountKey{model: t.UUID, PoolZone: provision.PoolZone{Pool: pool, Zone: from}}]--
	}
	if to != "" {
		t.zoneCountChanges[zoneCountKey{model: t.UUID, PoolZone: provision.PoolZone{Pool: pool, Zone: to}}]++
	}
}

// saveZoneCounts writes each count that the transaction has changed, once for all its machines.
func (t *tx) saveZoneCounts() error {
	for key, change := range t.zoneCountChanges {
		if err := t.changeZoneCount(key, change); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) changeZoneCount(key zoneCountKey, change int) error {
	if change == 0 {
		return nil
	}
	if change > 0 {
		return t.Exec(`INSERT INTO zone_counts (model, pool, zone, machines) VALUES ($1, $2, $3, $4)
			ON CONFLICT (model, pool, zone) DO UPDATE SET machines = zone_counts.machines + excluded.machines`,
			key.model, key.Pool, key.Zone, change)
	}

	const withKey = ` WHERE model = $1 AND pool = $2 AND zone = $3`
	if err := t.Exec(`UPDATE zone_counts SET machines = machines + $4`+withKey, key.model, key.Pool, key.Zone, change); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM zone_counts`+withKey+` AND machines <= 0`, key.model, key.Pool, key.Zone)
}
