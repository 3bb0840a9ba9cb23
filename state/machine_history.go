package state

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// maxHistory is how many lines of history a machine keeps.
const maxHistory = 100

var eventColumns = store.NewMapping(func(event *inventory.Event) []store.Binding {
	return []store.Binding{
		store.Bind("time", store.Time(&event.Time)),
		store.Bind("subject", &event.Subject),
		store.Bind("status", &event.Status),
		store.Bind("message", &event.Message),
	}
})

var insertEventSQL = `INSERT INTO history (model, machine, number, ` + eventColumns.Names() + `)
	VALUES ($1, $2, $3, ` + eventColumns.Parameters(4) + `)`

// History returns what has happened to a machine, oldest first. It outlives the machine.
func (m *Model) History(ctx context.Context, id machine.ID) ([]inventory.Event, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]inventory.Event, error) {
		events, err := eventColumns.All(t, `FROM history WHERE model = $1 AND machine = $2 ORDER BY number`, t.UUID, id)
		if err != nil {
			return nil, err
		}
		if len(events) > 0 {
			return events, nil
		}
		row, err := t.requireMachine(id)
		if err != nil {
			return nil, err
		}
		return []inventory.Event{creationEvent(row)}, nil
	})
}

// creationEvent returns the first line of a history. That line is only stored with the second, so
// that many machines are added, and can begin to start, sooner.
func creationEvent(m *machineRow) inventory.Event {
	return inventory.Event{Time: m.Created, Subject: "machine", Status: string(machine.Alive)}
}

// logStatusChanges writes a line for each status that differs from the stored one. A failure that
// repeats changes nothing, and so writes nothing.
func (t *modelTx) logStatusChanges(m *machineRow) error {
	before := m.before
	if m.Life != before.life {
		if err := t.logEvent(m, "machine", string(m.Life), m.removalReason); err != nil {
			return err
		}
	}
	if m.Power.HaltWanted && !before.power.HaltWanted {
		if err := t.logEvent(m, "power", string(m.Power.State()), t.describeStop(m.Power)); err != nil {
			return err
		}
	}
	if m.Instance.Status != before.instance.Status || m.Instance.Message != before.instance.Message {
		if err := t.logEvent(m, "instance", string(m.Instance.Status), m.Instance.Message); err != nil {
			return err
		}
	}
	if m.Agent.Status != before.agent.Status || m.Agent.Message != before.agent.Message {
		if err := t.logEvent(m, "agent", string(m.Agent.Status), m.Agent.Message); err != nil {
			return err
		}
	}

	if err := t.logRunnerChanges(m); err != nil {
		return err
	}

	// The message of a run tells of its last failure, so it belongs only to the status failed.
	statusChanged := m.Run.Status != before.run.Status
	if m.Run.Status == machine.RunFailed && (statusChanged || m.Run.Message != before.run.Message) {
		return t.logEvent(m, "run", string(m.Run.Status), m.Run.Message)
	}
	if statusChanged {
		return t.logEvent(m, "run", string(m.Run.Status), "")
	}
	return nil
}

func (t *modelTx) logRunnerChanges(m *machineRow) error {
	before := m.before.runner
	if m.Runner.Status != before.Status || m.Runner.Message != before.Message {
		if err := t.logEvent(m, "runner", string(m.Runner.Status), m.Runner.Message); err != nil {
			return err
		}
	}
	if job := m.Runner.Job; job.ID != before.Job.ID && job.ID != "" {
		return t.logEvent(m, "runner", "busy", text.Line("it has job "+job.ID+": "+job.Name+" "+job.URL))
	}
	return nil
}

// logEvent adds a line to a machine's history. The caller saves the machine, which counts its lines.
func (t *modelTx) logEvent(m *machineRow, subject, newStatus, message string) error {
	if m.eventCount == 0 {
		if err := t.insertEvent(m, creationEvent(m)); err != nil {
			return err
		}
	}
	return t.insertEvent(m, inventory.Event{Time: t.Now(), Subject: subject, Status: newStatus, Message: message})
}

func (t *modelTx) insertEvent(m *machineRow, event inventory.Event) error {
	m.eventCount++
	if err := t.Exec(insertEventSQL, eventColumns.Arguments(&event, string(t.UUID), string(m.ID), m.eventCount)...); err != nil {
		return err
	}
	if m.eventCount <= maxHistory {
		return nil
	}
	return t.Exec(`DELETE FROM history WHERE model = $1 AND machine = $2 AND number = $3`,
		t.UUID, m.ID, m.eventCount-maxHistory)
}

// describeStop says for a machine's history why it is halted.
func (t *modelTx) describeStop(power inventory.Power) string {
	switch {
	case power.Cause == inventory.StoppedWhenIdle:
		return "it had no connection and no busy file for idle-stop"
	case power.Cause == inventory.StoppedWithHost:
		return "its host is being stopped"
	case t.actor == nil:
		return "the cloud shows it on, though it was stopped"
	case power.KeepOff:
		return "stopped by " + t.actor.name()
	default:
		return "restarted by " + t.actor.name()
	}
}
