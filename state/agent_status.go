package state

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// reportableStatuses are what an agent may say of itself. Only the controller says that an agent
// is down, and stopping has a call of its own.
var reportableStatuses = []machine.AgentStatus{machine.AgentPending, machine.AgentStarted, machine.AgentFailed}

// Report records what the agent says of its machine. A report that changes nothing writes nothing.
func (a *Agent) Report(ctx context.Context, report inventory.Report) error {
	if !slices.Contains(reportableStatuses, report.Status) {
		return refuse(errors.NotValid, "an agent cannot say that it is %q", report.Status)
	}

	// These texts come from the machine, and will be shown on terminals.
	report.Version = text.Line(report.Version)
	report.Message = text.Line(report.Message)
	report.Run.Status = machine.RunStatus(text.Line(string(report.Run.Status)))
	report.Run.Message = text.Line(report.Run.Message)

	return a.write(ctx, func(t *modelTx, m *machineRow) error {
		return t.recordAgentReport(m, report)
	})
}

func (t *modelTx) recordAgentReport(m *machineRow, report inventory.Report) error {
	// The controller decides whether a machine has a run script, and an agent may know nothing of
	// its script yet.
	if m.Run.Status == "" || report.Run.Status == "" {
		report.Run = m.Run
	}
	if m.Runner.JobEnded {
		// The agent cannot know that the job was over when it ended the runner.
		report.Message = strings.TrimPrefix(report.Message, inventory.CutShortPrefix)
	}
	report.WasBusy = report.WasBusy || m.WasBusy
	// A report that was on its way when the instance was halted is out of date.
	if m.Life == machine.Dead || m.Power.State() == inventory.PowerOff || m.Report() == report {
		return nil
	}

	if m.Life == machine.Dying && m.Busy != report.Busy {
		// The containers of a dying host wait for as long as the host is busy.
		if err := t.notifyAgentsOfContainers(m.ID); err != nil {
			return err
		}
	}
	if m.Instance.Status == instance.Missing || (m.Down() && m.Off()) {
		// The agent speaks, so the last list was wrong or is out of date.
		m.setInstanceStatus(instance.Running, "")
	}

	if err := t.recordJobs(m, report); err != nil {
		return err
	}

	m.setAgentStatus(report.Status, report.Message)
	m.Agent.Version = report.Version
	m.Run = report.Run
	m.Busy = report.Busy
	m.WasBusy = report.WasBusy
	m.Agent.Level = report.Level
	if m.InUse != report.InUse {
		m.InUse = report.InUse
		m.UsedUntil = t.Now()
	}
	if err := t.endDrainIfDone(m); err != nil {
		return err
	}
	return t.saveAgentChange(m)
}

func (t *modelTx) notifyAgentsOfContainers(host machine.ID) error {
	containers, err := store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1 AND `+onHost, t.UUID, host)
	if err != nil {
		return err
	}
	for _, id := range containers {
		t.Notify(scopedTopicOf(t.UUID, selfTopic, id))
	}
	return nil
}

// SetStopped records that the agent of a dying machine has finished, which makes the machine dead.
// It does nothing while the machine still has containers.
func (a *Agent) SetStopped(ctx context.Context) error {
	return a.write(ctx, func(t *modelTx, m *machineRow) error {
		if m.Life != machine.Dying {
			return nil
		}
		containers, err := t.countContainersOf(m.ID)
		if err != nil {
			return err
		}
		if containers > 0 {
			return nil
		}
		m.setAgentStatus(machine.AgentStopped, "")
		return t.markDead(m)
	})
}
