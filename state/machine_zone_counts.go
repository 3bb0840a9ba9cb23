package state

import (
	"cmp"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// This file keeps the table zone_counts, by which a provisioner that has just started can spread
// machines over zones. The counts change in the same transaction as the machines do.

// A zoneCountKey names one row of zone_counts.
type zoneCountKey struct {
	model model.UUID
	provision.PoolZone
}

// countedZone returns the zone in which a machine counts. It is empty if there is none.
func (m *machineRow) countedZone() string {
	zone := cmp.Or(m.Instance.Zone, m.Attempt.Zone)
	if zone == "" || m.Owner() != machine.CloudOwner {
		return ""
	}
	return zone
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

// zonesAreCounted reports false for a model from release 0.1.0, until recountZones has run.
func (t *modelTx) zonesAreCounted() (bool, error) {
	uncounted, err := store.Value[bool](t, `SELECT NOT zones_counted FROM owners WHERE model = $1 AND owner = $2`,
		t.UUID, machine.CloudOwner)
	return !uncounted, err
}

// recountZones works out the model's counts from all its machines.
func (t *modelTx) recountZones() error {
	if err := t.Exec(`DELETE FROM zone_counts WHERE model = $1`, t.UUID); err != nil {
		return err
	}
	count := func(m *machineRow) { t.moveZoneCount(m.Pool, "", m.countedZone()) }
	if err := t.scanMachines(count, `TRUE`); err != nil {
		return err
	}
	return t.Exec(`UPDATE owners SET zones_counted = TRUE WHERE model = $1`, t.UUID)
}

// zonePopulation reads the model's counts.
func (t *modelTx) zonePopulation() (map[provision.PoolZone]int, error) {
	type count struct {
		provision.PoolZone
		machines int
	}
	targets := func(c *count) []any { return []any{&c.Pool, &c.Zone, &c.machines} }
	counts, err := store.Rows(t, targets, `SELECT pool, zone, machines FROM zone_counts WHERE model = $1`, t.UUID)
	if err != nil {
		return nil, err
	}

	population := make(map[provision.PoolZone]int, len(counts))
	for _, c := range counts {
		population[c.PoolZone] = c.machines
	}
	return population, nil
}
