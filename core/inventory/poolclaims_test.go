package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

func newClaimablePool() inventory.Pool {
	pool := newPool()
	pool.Claims = new(inventory.ClaimOptions.Defaults())
	return pool
}

func TestOnlyAnIdleCurrentMachineThatNobodyHasHadIsASpare(t *testing.T) {
	isConnected := func(id machine.ID) bool { return id != "9" }
	for name, c := range map[string]struct {
		machine *inventory.Machine
		isSpare bool
	}{
		"ready":         {machine: newMachine(), isSpare: true},
		"not connected": {machine: newMachine(withID("9"))},
		"busy":          {machine: newMachine(busy)},
		"stopped":       {machine: newMachine(stopped)},
		"starting":      {machine: newMachine(agentIs(machine.AgentPending))},
		"being removed": {machine: newMachine(dying)},
		"claimed":       {machine: newMachine(claimed)},
		"outdated":      {machine: newMachine(func(m *inventory.Machine) { m.Membership.Definition = "former" })},
		"a container":   {machine: newMachine(withID("0/oci/0"))},
	} {
		snapshot := inventory.PoolSnapshot{
			Pool:    newClaimablePool(),
			Members: []inventory.Machine{*c.machine},
			Claims:  []inventory.Claim{{By: "bob"}},
			Now:     at(10),
		}
		assert.Equal(t, c.isSpare, len(snapshot.Handovers(isConnected)) == 1, name)
	}
}

func TestTheClaimsThatHaveWaitedLongestGetTheOldestSpares(t *testing.T) {
	snapshot := inventory.PoolSnapshot{
		Pool:    newClaimablePool(),
		Members: []inventory.Machine{*newMachine(claimed), *newMachine(withID("1")), *newMachine(withID("2"))},
		Claims:  []inventory.Claim{{By: "alice", Machine: "0"}, {By: "bob"}, {By: "carol"}, {By: "dave"}},
		Now:     at(10),
	}

	want := []inventory.Handover{
		{Claim: inventory.Claim{By: "bob"}, Machine: "1"},
		{Claim: inventory.Claim{By: "carol"}, Machine: "2"},
	}
	assert.Equal(t, want, snapshot.Handovers(func(machine.ID) bool { return true }))
}

func TestAPoolNamesWhatAMemberCouldReachFromItsMachine(t *testing.T) {
	containers := inventory.Cloud{Type: "oci"}
	assert.Empty(t, newClaimablePool().ExposesToMembers(containers))
	assert.Equal(t, "the type process", newClaimablePool().ExposesToMembers(inventory.Cloud{Type: "process"}))

	onHostNetwork := inventory.Cloud{Type: "oci", Settings: model.Settings{"network": "host"}}
	assert.Equal(t, "network=host", newClaimablePool().ExposesToMembers(onHostNetwork))

	for want, expose := range map[string]func(*inventory.Pool){
		"network=host": func(p *inventory.Pool) { p.Settings = machine.Overrides{"network": "Host"} },
		"credentials":  func(p *inventory.Pool) { p.Recipe.SetupCredentials = []string{"registry"} },
		"a network that an output chooses": func(p *inventory.Pool) {
			p.SettingsFrom = inventory.OutputRefs{"network": "net.mode"}
		},
		"a volume with the scope pool": func(p *inventory.Pool) {
			p.Volumes = []inventory.Volume{{Path: "/cache", Scope: inventory.PoolScope}}
		},
	} {
		pool := newClaimablePool()
		expose(&pool)
		assert.Equal(t, want, pool.ExposesToMembers(containers))
	}
}
