package state

import (
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// While a model is paused or restored, its provisioners must not destroy or boot anything that no
// user has asked for. They are not trusted to know that: the destroys and boots that the brakes
// hold are hidden from them. So a provisioner of any release leaves those instances alone, and does
// not ask about them again and again.

// hideHeldSteps changes a copy of a machine that goes to its provisioner. That copy must not be saved.
func (t *modelTx) hideHeldSteps(m *inventory.Machine) {
	// A halt waits for its drain, and a claim's new machine for the end of its old one, in the same way.
	if m.Power.IsDraining() || t.brakesHold(m.Power.Cause != inventory.StoppedWhenIdle) {
		m.Power.HaltWanted = false
	}
	if m.Awaits != "" {
		m.Life = machine.Dying
	}

	if t.brakesHold(m.Instance.BootAsked) {
		m.Instance.BootWanted = false
	}

	// A machine without an instance has nothing to destroy, and may go.
	if m.Instance.ID == "" || !t.brakesHold(!m.Removal.Unasked) {
		return
	}
	m.Removal.Replace = false
	if m.Life == machine.Dead {
		m.Life = machine.Dying
	}
}

// notifyMachinesUnderBrakes has the provisioners read again the machines that hideHeldSteps may
// change, after the brakes were applied or released.
func (t *modelTx) notifyMachinesUnderBrakes() error {
	affected, err := t.machineRowsWhere(`(life = $2 OR instance_status IN ($3, $4) OR detail LIKE '%"halt":true%')`,
		machine.Dead, instance.PoweredOff, instance.Destroying)
	if err != nil {
		return err
	}
	for _, m := range affected {
		t.notifyMachineChanged(m)
	}
	return nil
}
