package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
)

// Enforce acts on deadlines that have passed, in one transaction. It passes over a machine that has
// changed since its deadline was worked out.
func (m *Model) Enforce(ctx context.Context, missed []provision.MissedDeadline) error {
	// Only the addresses are needed, and those are known even while the store of agents fails.
	discovery, _ := m.st.Discovery()

	return m.write(ctx, func(t *modelTx) error {
		for _, deadline := range missed {
			row, err := t.findMachine(deadline.Machine)
			if err != nil {
				return err
			}
			if row == nil || row.Revision != deadline.Revision {
				continue
			}
			if err := t.enforceDeadline(row, deadline, discovery.Addresses); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *modelTx) enforceDeadline(m *machineRow, deadline provision.MissedDeadline, controllerAddresses []string) error {
	switch deadline.Kind {
	case provision.NoDeadline:
		return nil

	case provision.AgentGone:
		return t.markAgentDown(m, deadline.Heard)

	case provision.StopLate:
		return t.reviewRemoval(m, workStateOf(m, agentOverdue))

	case provision.HostGone:
		reason := fmt.Sprintf("the agent of its host, machine %s, was not there to destroy it", m.ID.Host())
		return t.removeKeepingInstance(m, reason)

	case provision.DrainLate:
		m.Power.DrainUntil = time.Time{}
	case provision.StillBusy:
		isOverdue, err := t.outstaysClaim(m)
		if err != nil {
			return err
		}
		if isOverdue {
			return t.reviewRemoval(m, safeguard.AgentSilent)
		}

		// This only stores the time that has been waited. Nothing was judged, so nothing need
		// wait for a next review if the agent leaves.
		t.postponeRemoval(m, safeguard.Verdict{})
		m.reviewRemovalNow()

	case provision.AgentLate:
		message := fmt.Sprintf("the agent did not join within %s; it was told to dial %s",
			t.Values.Get(config.AgentStartTimeoutKey), text.Join(controllerAddresses))
		m.setAgentStatus(machine.AgentFailed, message)

	case provision.InstanceGone:
		m.setInstanceStatus(instance.Missing, whyMissing(m))

	case provision.InstanceUnlisted:
		m.setInstanceStatus(instance.Failed, "an agent joined and left, and the cloud never listed its instance")
	}
	return t.saveAgentChange(m)
}

// endedByCloudPrefix begins the message of an instance for whose end the cloud has given a reason.
// It is stored with the message, and such a message is recognised by it, so it must not change.
const endedByCloudPrefix = "the instance has ended: "

// whyMissing returns the message for an instance that is found missing.
func whyMissing(m *machineRow) string {
	if strings.HasPrefix(m.Instance.Message, endedByCloudPrefix) {
		return m.Instance.Message
	}
	return "the cloud no longer lists the instance"
}

// markAgentDown records that an agent has gone. What lists said of its instance while the agent
// was still heard was wrong, so that is dropped, and a new list is asked for where one is needed.
func (t *modelTx) markAgentDown(m *machineRow, lastHeard time.Time) error {
	m.setAgentStatus(machine.AgentDown, "")
	m.Instance.Absences = 0
	wronglyOff := m.Instance.Status == instance.PoweredOff && m.Instance.Since.Before(lastHeard)
	if wronglyOff {
		m.setInstanceStatus(instance.Running, "")
	}
	if err := t.saveAgentChange(m); err != nil {
		return err
	}

	healsSoon, err := t.healsBeforeNextSweeps(m)
	if err != nil {
		return err
	}
	if !wronglyOff && !healsSoon {
		return nil
	}
	_, err = t.requestSweeps(m.Owner())
	return err
}

// healsBeforeNextSweeps reports whether a machine's pool could replace it before the regular sweeps
// have given the cloud its turn to say that the instance is only off.
func (t *modelTx) healsBeforeNextSweeps(m *machineRow) (bool, error) {
	if m.Pool == "" || m.Life != machine.Alive {
		return false, nil
	}
	pool, err := t.findPool(m.Pool)
	if err != nil || pool == nil {
		return false, err
	}
	return pool.HealAfter <= 2*t.Config.SweepInterval, nil
}
