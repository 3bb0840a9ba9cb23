package state

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// This file records what a cloud has answered to a start, and what a list has shown of an instance.
// Each change names the token or the instance that it is about. If the machine has moved on since,
// the change is ignored.

// recordInstance stores the instance that an attempt has made.
func (t *provisionerTx) recordInstance(m *machineRow, change provision.Record) error {
	isCurrent := change.Token != "" && change.Token == m.Attempt.Token
	if !isCurrent || m.Instance.ID != change.Replaces || m.Instance.Status == instance.Destroying {
		return nil
	}
	started := provision.Tidy(change.Instance)
	if err := started.ID.Validate(); err != nil {
		return t.failMachine(m, err.Error())
	}

	acquired, err := t.acquireInstanceID(m, change)
	if err != nil {
		return err
	}
	if !acquired {
		return nil
	}
	if err := t.deleteLedgerEntry(t.owner, started.ID); err != nil {
		return err
	}

	if m.Instance.Status == instance.Missing {
		// The machine's agent and its containers were lost with the old instance.
		m.agentHash = ""
		m.setAgentStatus(machine.AgentPending, "")
		if err := t.resetContainersOf(m.ID); err != nil {
			return err
		}
	}
	m.setStartedInstance(started)
	return t.saveMachine(m)
}

func (m *machineRow) setStartedInstance(started instance.Instance) {
	m.Instance.ID = started.ID
	m.Instance.Zone = cmp.Or(started.Zone, m.Attempt.Zone)
	m.Instance.Addresses = started.Addresses
	m.Instance.Image = started.Image
	m.Instance.Listed = false
	m.Instance.Absences = 0

	if started.Power != instance.On {
		m.setInstanceStatus(instance.PoweredOff, "")

		// An instance whose start was cut short is booted without being asked for.
		m.Instance.BootWanted = started.Power == instance.Unfinished
		return
	}

	message := started.Note
	if asked := m.Attempt.Zone; asked != "" && asked != m.Instance.Zone {
		message = text.Line(fmt.Sprintf("it is in zone %s, though zone %s was asked for. %s", started.Zone, asked, started.Note))
	}
	m.setInstanceStatus(instance.Running, message)
}

// recordProgress stores what the cloud says of a start that is under way.
func (t *provisionerTx) recordProgress(m *machineRow, change provision.Progress) error {
	if m.Attempt.Token != change.Token || m.Instance.Status != instance.Allocating {
		return nil
	}
	m.Instance.Progress = text.Line(change.Message)
	return t.saveMachine(m)
}

// recordFailure stores the end of a try that returned no instance.
func (t *provisionerTx) recordFailure(m *machineRow, change provision.Fail) error {
	if m.Attempt.Token != change.Token || m.Instance.ID != "" {
		return nil
	}
	if m.Instance.Status == instance.Failed {
		// The machine has given up. All that can still be learned is that its attempt made nothing.
		change = provision.Fail{Void: change.Void, Final: true}
	}

	// The change has the count so far, and not an increment, so that it can be repeated.
	if change.FailureCount > m.Tries.Failed {
		m.Tries = inventory.Tries{Failed: change.FailureCount, Last: t.Now()}
	}
	if change.Cause != "" {
		m.setInstanceStatus(instance.Allocating, text.Line(change.Cause))
	}

	// An agent that has joined outweighs a cloud which says that it made nothing.
	if change.Void && !m.Agent.Joined {
		if err := t.retireAnsweredAttempt(m); err != nil {
			return err
		}
		t.instanceCount = nil // There is room again, so the next start counts anew.
		if m.Instance.Message == "" {
			m.Instance.Status = instance.Pending
		}
	}

	if change.Final {
		m.Instance.Status = instance.Failed
	}
	return t.saveMachine(m)
}

// recordObservation stores what a list has shown of a machine's instance, or that it lacked it.
func (t *provisionerTx) recordObservation(m *machineRow, change provision.Observe) error {
	seen := provision.Tidy(change.Instance)
	if seen.ID == "" || seen.ID != m.Instance.ID {
		return nil
	}

	// The count rises by one at most, since the provisioner may not know yet that it was reset.
	m.Instance.Absences = min(change.Absences, m.Instance.Absences+1)
	if change.Absences > 0 {
		seemsToExist := m.Instance.Status == instance.Running || m.Instance.Status == instance.PoweredOff
		if seen.Note != "" && seemsToExist {
			m.Instance.Message = endedByCloudPrefix + seen.Note
		}
		return t.saveMachine(m)
	}

	m.Instance.Listed = true
	m.Instance.Zone = cmp.Or(seen.Zone, m.Instance.Zone)
	m.Instance.Image = cmp.Or(seen.Image, m.Instance.Image)
	if len(seen.Addresses) > 0 {
		m.Instance.Addresses = seen.Addresses
	}

	// A boot has either worked, or has a note that says why it has not.
	if seen.Power == instance.On || seen.Note != "" {
		m.Instance.BootWanted = false
		m.Instance.BootAsked = false
	}

	if seen.Power == instance.On && m.Power.KeepOff {
		// It was turned on behind Croft's back, or the list lags. Another halt is right for both.
		m.Power.HaltWanted = true
	}

	observed := instance.PoweredOff
	if seen.Power == instance.On {
		observed = instance.Running
	}
	wasSaidToHaveEnded := strings.HasPrefix(m.Instance.Message, endedByCloudPrefix)
	hasNews := observed != m.Instance.Status || seen.Note != "" || wasSaidToHaveEnded
	if hasNews && m.Instance.Status != instance.Destroying {
		m.setInstanceStatus(observed, seen.Note)
	}
	return t.saveMachine(m)
}
