package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
)

type population = map[provision.PoolZone]int

func outlineOf(t *testing.T, m *state.Model) provision.Outline {
	t.Helper()
	outline, err := m.Provisioner(machine.CloudOwner).Outline(t.Context())
	require.NoError(t, err)
	return outline
}

func beginInZoneA(t *testing.T, m *state.Model, id machine.ID) instance.Token {
	t.Helper()
	attempt := inventory.Attempt{Token: instance.NewToken(), Zone: "a"}
	require.NotNil(t, commitChange(t, m, provision.Begin{Machine: id, Attempt: attempt}).Params)
	return attempt.Token
}

func TestAMachineCountsInTheZoneOfItsInstanceOrElseOfItsAttempt(t *testing.T) {
	_, m := openState(t, newConfig(t))
	addMachines(t, m, 3)
	first := beginInZoneA(t, m, "0")
	second := beginInZoneA(t, m, "1")
	assert.Equal(t, population{{Zone: "a"}: 2}, outlineOf(t, m).Population)

	commitChange(t, m, provision.Record{Machine: "0", Token: first, Instance: instance.Instance{ID: "i-0", Zone: "b"}})
	assert.Equal(t, population{{Zone: "a"}: 1, {Zone: "b"}: 1}, outlineOf(t, m).Population)
	assert.Equal(t, []machine.ID{"1", "2"}, outlineOf(t, m).Unstarted)

	commitChange(t, m, provision.Fail{Machine: "1", Token: second, Void: true})
	assert.Equal(t, population{{Zone: "b"}: 1}, outlineOf(t, m).Population)

	forceRemoveMachines(t, m, "0")
	commitChange(t, m, provision.Release{Machine: "0"})
	commitChange(t, m, provision.Destroyed{Machine: "0", Instance: "i-0"})
	assert.Empty(t, outlineOf(t, m).Population)
}

func TestTheZonesOfAnOlderModelAreCountedOnce(t *testing.T) {
	cfg := newConfig(t)
	_, m := openState(t, cfg)
	addMachines(t, m, 2)
	beginInZoneA(t, m, "0")

	db := openRawDatabase(t, cfg.Location)
	_, err := db.Exec(`DELETE FROM zone_counts`)
	require.NoError(t, err)
	_, err = db.Exec(`UPDATE owners SET zones_counted = FALSE`)
	require.NoError(t, err)
	beginInZoneA(t, m, "1")

	for range 2 {
		assert.Equal(t, population{{Zone: "a"}: 2}, outlineOf(t, m).Population)
	}
}

func TestPagesHaveEachMachineOnceAndAFollowerAlsoGetsTheContainers(t *testing.T) {
	_, m := openState(t, newConfig(t))
	hosts := addMachines(t, m, 600)
	containers := addPlacedMachines(t, m, 1, machine.Placement{Type: "oci", Host: "0"})
	followed, stop := m.FollowLoad()
	defer stop()

	var loaded, shared []machine.ID
	var after machine.ID
	for _, isLast := range []bool{false, true} {
		page, err := m.Provisioner(machine.CloudOwner).LoadPage(t.Context(), after)
		require.NoError(t, err)
		assert.Equal(t, isLast, page.IsLast())
		after = page.Through

		for _, record := range page.Machines {
			loaded = append(loaded, record.ID)
		}
		for _, record := range (<-followed).Machines {
			shared = append(shared, record.ID)
		}
	}
	assert.ElementsMatch(t, hosts, loaded)
	assert.ElementsMatch(t, append(hosts, containers...), shared)
}

func TestALoadNeverWaitsForAFollower(t *testing.T) {
	_, m := openState(t, newConfig(t))
	followed, stop := m.FollowLoad()
	defer stop()
	for range cap(followed) + 1 {
		_, err := m.Provisioner(machine.CloudOwner).LoadPage(t.Context(), "")
		require.NoError(t, err)
	}
}

func TestAContainerProvisionerCannotLoadTheModel(t *testing.T) {
	_, m := openState(t, newConfig(t))
	_, err := m.Provisioner("0/oci").LoadPage(t.Context(), "")
	assert.ErrorIs(t, err, errors.Forbidden)
	_, err = m.Provisioner("0/oci").Outline(t.Context())
	assert.ErrorIs(t, err, errors.Forbidden)
}

func TestAWatcherOfChangesHasNoFirstEvent(t *testing.T) {
	_, m := openState(t, newConfig(t))
	changes := m.WatchMachineChanges()
	defer func() { require.NoError(t, worker.Stop(changes)) }()
	assert.Empty(t, changes.Changes())

	added := addMachines(t, m, 1)
	assert.Equal(t, added, (<-changes.Changes()).Keys)
}
