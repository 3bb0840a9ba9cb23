package state

import (
	"cmp"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// This file tells what a transaction has changed about a machine, so that only the workers which care are woken.

// storedFields are as much of a row as tells what a transaction has changed.
type storedFields struct {
	life     machine.Life
	instance inventory.Instance
	agent    inventory.Agent
	run      inventory.Run
	runner   inventory.Runner
	power    inventory.Power
	health   machineHealth

	scalerView  scalerView
	countedZone string
}

// markStored notes that the database now has the row as it is.
func (m *machineRow) markStored() {
	m.before = storedFields{
		life:        m.Life,
		instance:    m.Instance,
		agent:       m.Agent,
		run:         m.Run,
		runner:      m.Runner,
		power:       m.Power,
		health:      m.health(),
		scalerView:  m.scalerView(),
		countedZone: m.countedZone(),
	}
}

// countedZone returns the zone in which a machine counts. It is empty if there is none.
func (m *machineRow) countedZone() string {
	zone := cmp.Or(m.Instance.Zone, m.Attempt.Zone)
	if zone == "" || m.Owner() != machine.CloudOwner {
		return ""
	}
	return zone
}

// machineHealth is all that a pool's worker cares about in a machine, besides its life. A change
// of anything else does not wake that worker.
type machineHealth struct {
	agent      machine.AgentStatus
	run        inventory.Run
	ready      bool
	failed     bool
	missing    bool
	off        bool
	bootWanted bool
	busy       bool
	wasBusy    bool
	inUse      bool
	runner     inventory.Runner
	holder     inventory.Holder
	power      inventory.Power
}

func (m *machineRow) health() machineHealth {
	return machineHealth{
		agent:      m.Agent.Status,
		run:        m.Run,
		ready:      m.Ready(),
		failed:     m.Failed(),
		missing:    m.Instance.Status == instance.Missing,
		off:        m.Instance.Status == instance.PoweredOff,
		bootWanted: m.Instance.BootWanted,
		busy:       m.Busy,
		wasBusy:    m.WasBusy,
		inUse:      m.InUse,
		runner:     m.Runner,
		holder:     m.Holder,
		power:      m.Power,
	}
}

// A scalerView is all that the scaler cares about in a machine. A change of anything else does not wake that
// worker. It is the zero value unless the machine has a runner, or waits for one.
type scalerView struct {
	status inventory.RunnerStatus
	stage  ci.Stage

	awaitsRegistration bool
	hasUnlistedJob     bool
}

func (m *machineRow) scalerView() scalerView {
	if !m.HasRunner() || !m.Agent.Joined {
		return scalerView{}
	}
	return scalerView{
		status:             m.Runner.Status,
		stage:              m.RunnerStage(),
		awaitsRegistration: m.AwaitsRegistration(),
		hasUnlistedJob:     m.HasHadJob() && !m.Runner.Working,
	}
}
