package state

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// deriveFields sets the fields that follow from what a transaction has changed, so that no caller
// can forget one.
func (m *machineRow) deriveFields(now time.Time) {
	m.Agent.Joined = m.agentHash != ""
	m.derivePower()
	m.deriveInstanceFields(now)
	m.deriveAgentFields(now)
	m.deriveWorkFields(now)
}

func (m *machineRow) derivePower() {
	// A machine that is to lose its instance has no power left to set.
	if m.Life != machine.Alive || m.Removal.Replace || m.Instance.ID == "" {
		m.Power = inventory.Power{}
		return
	}
	if m.IsStopped() || m.Instance.BootWanted {
		return
	}

	// The boot of a stopped machine is over. Its agent now has to come back, if the boot has worked.
	isOn := m.Instance.Status == instance.Running
	wasAway := m.Agent.Status == machine.AgentStopped || (m.Agent.Status == machine.AgentDown && m.Power.Starting)
	if wasAway && isOn {
		m.setAgentStatus(machine.AgentPending, "")
	}
	if wasAway && !isOn {
		m.setAgentStatus(machine.AgentDown, "")
	}
	if m.Agent.Status != machine.AgentPending || !isOn {
		m.Power.Starting = false
	}
}

func (m *machineRow) deriveInstanceFields(now time.Time) {
	if m.Instance.Status != m.before.instance.Status {
		m.Instance.Since = now
		m.reviewRemovalNow()
	}

	// A boot is over once the agent is back.
	if m.Agent.Status == machine.AgentStarted {
		m.Instance.Booted = time.Time{}
	}

	// A machine that was written off is whole again if its instance turns up.
	if m.Removal.WrittenOff && m.Life == machine.Alive && m.Instance.Status != instance.Missing {
		m.Removal = inventory.Removal{}
	}
}

func (m *machineRow) deriveAgentFields(now time.Time) {
	if m.Agent.Status != m.before.agent.Status {
		m.Agent.Since = now
	}
	if !m.Agent.Joined || m.Life != machine.Alive {
		m.Agent.Upgrade = ""
		m.Agent.UpgradeError = ""
	}
}

func (m *machineRow) deriveWorkFields(now time.Time) {
	// What an earlier agent said of its work is void. A machine that has a run script waits for
	// that to start again.
	if !m.Agent.Joined {
		m.Busy = false
		m.WasBusy = false
		if m.Run.Status != "" {
			m.Run = inventory.Run{Status: machine.RunPending}
		}
		if m.HasRunner() && m.Life == machine.Alive {
			m.Runner = inventory.Runner{Status: inventory.RunnerPending, Address: m.Runner.Address}
		}
	}
	if m.Off() {
		m.Busy = false
	}
	if m.Off() || !m.Agent.Joined {
		m.InUse = false
	}
	if m.Busy {
		m.WasBusy = true
	}

	runChanged := m.Run.Status != m.before.run.Status || m.Run.Restarts != m.before.run.Restarts
	if !runChanged {
		return
	}
	if m.before.run.Status == machine.RunRunning {
		m.RunLasted = now.Sub(m.RunSince)
	}
	m.RunSince = now
}
