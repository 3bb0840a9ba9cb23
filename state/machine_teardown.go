package state

import (
	"fmt"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// This file has the last steps of a machine or of its instance. They decide nothing: their callers
// have established that the instance is gone, or is to be kept. The steps call each other, since
// whatever happens to a host's instance also happens to the containers inside it.

// retireAttempt ends a machine's current attempt, if it has one, and voids its agent's credential.
// A sweep destroys any instance that turns up with the attempt's token. The caller saves the machine.
func (t *modelTx) retireAttempt(m *machineRow) error {
	if m.Uncertain() {
		if err := t.noteCallGivenUp(m); err != nil {
			return err
		}
	}
	return t.retireAnsweredAttempt(m)
}

// retireAnsweredAttempt is retireAttempt for an attempt whose last call has a known outcome.
func (t *modelTx) retireAnsweredAttempt(m *machineRow) error {
	if m.Attempt.Token == "" {
		return nil
	}
	if err := t.markAttemptRetired(m); err != nil {
		return err
	}

	m.Attempt = inventory.Attempt{}
	m.paramsDigest = ""
	m.Instance.Progress = ""
	m.agentHash = ""
	m.Agent = inventory.Agent{Status: machine.AgentPending, Since: m.Agent.Since}
	if m.Life == machine.Alive && !m.isContainer() {
		return t.resetContainersOf(m.ID)
	}
	return nil
}

// resetMachine makes a live machine as it was when it was added, so that it gets a new instance.
func (t *modelTx) resetMachine(m *machineRow) error {
	if err := t.retireAttempt(m); err != nil {
		return err
	}
	m.Tries = inventory.Tries{}
	m.Removal = inventory.Removal{}
	m.Instance = inventory.Instance{Status: instance.Pending, Since: t.Now()}
	return t.saveMachine(m)
}

// resetContainersOf resets the containers of a host that is to get another instance, since they
// were inside the old one. Those that were being removed are done with.
func (t *modelTx) resetContainersOf(host machine.ID) error {
	containers, err := t.containersOf(host)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if err := t.resetContainer(container); err != nil {
			return err
		}
	}
	return t.deleteLedgerEntriesOn(host)
}

func (t *modelTx) resetContainer(container *machineRow) error {
	if container.Life != machine.Alive {
		return t.removeWithoutInstance(container, "it went with the instance of its host")
	}
	if container.Instance.Status == instance.Pending {
		return nil
	}
	return t.resetMachine(container)
}

// removeWithoutInstance deletes a machine that leaves no known instance, with all that was on it.
func (t *modelTx) removeWithoutInstance(m *machineRow, message string) error {
	if err := t.retireAttempt(m); err != nil {
		return err
	}
	containers, err := t.containersOf(m.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if err := t.deleteMachine(container, "it went with its host"); err != nil {
			return err
		}
	}
	if err := t.deleteOwnersOn(m.ID); err != nil {
		return err
	}
	return t.deleteMachine(m, message)
}

// removeKeepingInstance deletes a machine whose instance is not destroyed. The ledger lists that
// instance as kept, for the reason given, and with it the instances of the machine's containers.
func (t *modelTx) removeKeepingInstance(m *machineRow, reason string) error {
	if m.Instance.ID == "" {
		return t.removeWithoutInstance(m, "")
	}
	containers, err := t.containersOf(m.ID)
	if err != nil {
		return err
	}
	for _, container := range containers {
		because := fmt.Sprintf("its host, machine %s, was kept", m.ID)
		if container.Instance.Status == instance.Destroying {
			because = "it could not be destroyed before " + because + "; that destroy may still finish"
		}
		if err := t.removeKeepingInstance(container, because); err != nil {
			return err
		}
	}
	if err := t.listAsKept(m, reason); err != nil {
		return err
	}
	return t.deleteMachine(m, fmt.Sprintf("instance %s is kept: %s", m.Instance.ID, reason))
}

// listAsKept adds a machine's instance to the ledger. Its token is forgotten, so that no sweep
// takes the instance for a leftover, whatever becomes of the entry.
func (t *modelTx) listAsKept(m *machineRow, reason string) error {
	if err := t.Exec(`DELETE FROM attempts WHERE token = $1`, m.Attempt.Token); err != nil {
		return err
	}
	return t.saveLedgerEntry(ledgerEntry{
		Entry: harvest.Entry{
			Owner:     m.Owner(),
			Instance:  m.Instance.ID,
			Kind:      harvest.Kept,
			Machine:   m.ID,
			Since:     t.Now(),
			Message:   reason,
			Confirmed: m.Instance.Listed,
		},
		token:    m.Attempt.Token,
		unwanted: m.Life != machine.Alive && !t.keepsInstanceOf(m),
	})
}

// forgetReusedInstance takes in that a machine's instance has gone, and that the cloud has given
// its id to another. The machine lets go of the id, and nothing is destroyed.
func (t *modelTx) forgetReusedInstance(m *machineRow) error {
	message := text.Line(fmt.Sprintf("instance %s has gone, and the cloud has given its id to another", m.Instance.ID))
	if m.Life != machine.Alive {
		return t.removeWithoutInstance(m, message)
	}
	if m.Removal.Replace {
		return t.resetMachine(m)
	}

	if err := t.retireAttempt(m); err != nil {
		return err
	}
	m.Instance.ID = ""
	m.Instance.Addresses = nil
	m.Instance.Image = ""
	m.Instance.BootWanted = false
	if m.Removal.WrittenOff {
		return t.removeWithoutInstance(m, message)
	}
	m.setInstanceStatus(instance.Missing, message)
	return t.saveMachine(m)
}

// expectNewAgent drops the agent of a machine whose instance a stack has replaced, and resets the
// containers that were inside the old instance. The caller saves the machine.
func (t *modelTx) expectNewAgent(m *machineRow) error {
	m.agentHash = ""
	m.Instance.Since = t.Now()
	m.setAgentStatus(machine.AgentPending, "")
	return t.resetContainersOf(m.ID)
}
