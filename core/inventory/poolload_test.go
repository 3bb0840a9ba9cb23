package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/work"
)

func busy(m *inventory.Machine) { m.Busy = true }

func claimed(m *inventory.Machine) { m.Holder = inventory.Holder{By: "alice", Name: "box"} }

func stopped(m *inventory.Machine) { m.Power.KeepOff = true }

func withoutInstance(m *inventory.Machine) {
	m.Instance = inventory.Instance{Status: instance.Pending}
	m.Agent = inventory.Agent{Status: machine.AgentPending}
}

func withID(id machine.ID) change {
	return func(m *inventory.Machine) { m.ID = id }
}

func TestAMachineHasOneActivity(t *testing.T) {
	hadJob := func(m *inventory.Machine) { m.BusyUntil = at(5) }
	for name, c := range map[string]struct {
		machine   *inventory.Machine
		singleUse bool
		want      inventory.Activity
	}{
		"ready":                        {machine: newMachine(), want: inventory.Idle},
		"no instance":                  {machine: newMachine(withoutInstance), want: inventory.Unstarted},
		"no agent yet":                 {machine: newMachine(agentIs(machine.AgentPending)), want: inventory.Starting},
		"a job":                        {machine: newMachine(busy), want: inventory.Busy},
		"a job, and its agent is down": {machine: newMachine(busy, agentIs(machine.AgentDown)), want: inventory.Busy},
		"claimed, though stopped":      {machine: newMachine(claimed, stopped), want: inventory.Busy},
		"stopped":                      {machine: newMachine(stopped), want: inventory.Stopped},
		"down":                         {machine: newMachine(agentIs(machine.AgentDown)), want: inventory.Broken},
		"missing":                      {machine: newMachine(instanceIs(instance.Missing)), want: inventory.Broken},
		"down after a job":             {machine: newMachine(hadJob, agentIs(machine.AgentDown)), want: inventory.Spent},
		"after a job":                  {machine: newMachine(wasBusy), want: inventory.Idle},
		"after its only job":           {machine: newMachine(wasBusy), singleUse: true, want: inventory.Spent},
	} {
		pool := newPool()
		if c.singleUse {
			pool.OnExit = work.Replace
		}
		assert.Equal(t, c.want, pool.ActivityOf(c.machine, nil), name)
	}
}

func TestALoadCountsEachHostOnceWithItsContainers(t *testing.T) {
	pool := newPool()
	pool.Demand = scale.Demand{Jobs: 1, Until: at(10)}
	pool.Backlog.Jobs = 2
	pool.WaitingClaims = 4
	members := []*inventory.Machine{
		newMachine(withID("0")),
		newMachine(withID("1")),
		newMachine(withID("1/oci/0"), busy),
		newMachine(withID("2"), withoutInstance),
		newMachine(withID("3"), dying, busy),
		newMachine(withID("4"), dying),
		newMachine(withID("5"), func(m *inventory.Machine) { m.Removal.WrittenOff = true }),
	}

	assert.Equal(t, scale.Load{Waiting: 7, Idle: 1, Busy: 1, Starting: 1, Draining: 1}, pool.Load(members, at(9)))
	assert.Equal(t, 6, pool.Load(members, at(10)).Waiting, "a demand lapses")
}
