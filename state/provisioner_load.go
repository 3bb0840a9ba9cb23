package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// This file lets the provisioner of a model's cloud begin without a list of all its machines. It
// watches for changes first, then reads the outline, and then reads the machines page by page.

// outlinedMachines is how many of the latest machines an outline looks at.
const outlinedMachines = 500

// WatchMachineChanges is like WatchMachines, but has no first event.
func (p *Provisioner) WatchMachineChanges() watcher.Watcher[machine.ID] {
	return store.WatchKeyChanges[machine.ID](p.model.st.db, scopedTopicOf(p.model.uuid, ownedTopic, p.owner),
		selectOwnedIDsSQL, p.model.uuid, p.owner)
}

// Outline returns the outline of the machines on the model's cloud.
func (p *Provisioner) Outline(ctx context.Context) (provision.Outline, error) {
	if err := p.checkIsForCloud(); err != nil {
		return provision.Outline{}, err
	}
	counted, err := withResult(ctx, p.model.read, (*modelTx).zonesAreCounted)
	if err != nil {
		return provision.Outline{}, err
	}
	if !counted {
		if err := p.model.write(ctx, (*modelTx).recountZones); err != nil {
			return provision.Outline{}, err
		}
	}

	return withResult(ctx, p.model.read, func(t *modelTx) (provision.Outline, error) {
		population, err := t.zonePopulation()
		if err != nil {
			return provision.Outline{}, err
		}
		unstarted, err := t.latestUnstartedMachines()
		if err != nil {
			return provision.Outline{}, err
		}
		return provision.Outline{Population: population, Unstarted: unstarted}, nil
	})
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

// latestUnstartedMachines finds the latest machines by their numbers, so it needs no index that
// every start would have to update.
func (t *modelTx) latestUnstartedMachines() ([]machine.ID, error) {
	next, err := store.Value[int64](t, `SELECT next_number FROM owners WHERE model = $1 AND owner = $2`, t.UUID, machine.CloudOwner)
	if err != nil {
		return nil, err
	}
	var latest []machine.ID
	for number := max(0, next-outlinedMachines); number < next; number++ {
		latest = append(latest, machine.NewID(number))
	}
	return store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1 AND id `+t.InJSONArray()+` AND instance = '' ORDER BY id`,
		t.UUID, store.JSON(latest))
}

// LoadPage returns the cloud's machines on the page that follows an id. There may be none, also on
// a page that is not the last. Those who follow the model's load get the whole page.
func (p *Provisioner) LoadPage(ctx context.Context, after machine.ID) (provision.Page, error) {
	if err := p.checkIsForCloud(); err != nil {
		return provision.Page{}, err
	}

	// A follower must get no page that was read before it began to follow.
	followers := p.model.st.loadFollowers.of(p.model.uuid)
	return withResult(ctx, p.model.read, func(t *modelTx) (provision.Page, error) {
		whole, err := t.machinePage(after)
		if err != nil {
			return provision.Page{}, err
		}
		for _, follower := range followers {
			follower.offer(whole)
		}

		own := whole
		own.Machines = make([]inventory.Machine, 0, len(whole.Machines))
		for _, m := range whole.Machines {
			if m.Owner() == p.owner {
				t.hideHeldSteps(&m)
				own.Machines = append(own.Machines, m)
			}
		}
		return own, nil
	})
}

func (p *Provisioner) checkIsForCloud() error {
	if p.owner != machine.CloudOwner {
		return refuse(errors.Forbidden, "only the provisioner of the model's cloud can load its machines")
	}
	return nil
}
