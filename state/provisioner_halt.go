package state

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// recordHalt stores how a try to halt a machine's instance has ended.
func (t *provisionerTx) recordHalt(m *machineRow, change provision.Halted) error {
	if m.Instance.ID != change.Instance || m.Instance.Status == instance.Destroying {
		return nil
	}
	isRepeat := !m.Power.HaltWanted && m.Life == machine.Alive
	if isRepeat {
		return nil
	}

	if change.Error != "" {
		m.Instance.Message = text.Line(inventory.HaltFailurePrefix + change.Error)
		if !change.Final {
			return t.saveMachine(m)
		}
		m.Power = inventory.Power{}

		// Otherwise idle-stop would end the machine's work again at once.
		m.UsedUntil = t.Now()
	} else {
		m.markHalted()
	}

	if err := t.settlePower(m); err != nil {
		return err
	}
	return t.resumeHaltOfHost(m)
}

func (m *machineRow) markHalted() {
	m.Power.HaltWanted = false
	m.Power.DrainUntil = time.Time{}
	m.setInstanceStatus(instance.PoweredOff, "")
	if m.Agent.Joined {
		m.setAgentStatus(machine.AgentStopped, "")
	}
	if m.Run.Status != "" {
		m.Run.Status = machine.RunStopped
	}
}

// settlePower saves a machine whose halt has ended. Unless it is to stay off, it is turned on again.
func (t *modelTx) settlePower(m *machineRow) error {
	if m.Power.KeepOff || m.Life != machine.Alive {
		return t.saveMachine(m)
	}
	return t.turnOn(m, m.Instance.Status == instance.PoweredOff)
}

// resumeHaltOfHost lets the halt of a container's host go ahead, if that has waited only for this container.
func (t *modelTx) resumeHaltOfHost(container *machineRow) error {
	host, err := t.hostOf(container)
	if err != nil || host == nil || !host.Power.IsDraining() {
		return err
	}
	if err := t.endDrainIfDone(host); err != nil {
		return err
	}
	return t.saveMachine(host)
}
