package state

import (
	"cmp"
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	// maxHistory is how many lines of history a machine keeps.
	maxHistory = 100

	// maxRemoved is how many removed machines of a model keep their history and their log.
	maxRemoved = 1000
)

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

// logRemoval ends a machine's history, and adds the machine to the list of those that were removed.
func (t *modelTx) logRemoval(m *machineRow, message string) error {
	if err := t.logEvent(m, "machine", "removed", cmp.Or(message, m.removalReason)); err != nil {
		return err
	}

	// One transaction may remove thousands of machines, and prunes only once.
	t.BeforeCommit("prune the removed machines of "+string(t.UUID), t.pruneRemovedMachines)
	return t.Exec(`INSERT INTO removed (model, number, machine)
		VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM removed WHERE model = $1), $2)`,
		string(t.UUID), string(m.ID))
}

// pruneRemovedMachines drops the histories and logs of the machines that were removed longest ago.
func (t *modelTx) pruneRemovedMachines() error {
	newest, err := store.Value[int64](t, `SELECT COALESCE(MAX(number), 0) FROM removed WHERE model = $1`, t.UUID)
	if err != nil {
		return err
	}
	if newest <= maxRemoved {
		return nil
	}

	const oldest = `removed WHERE model = $1 AND number <= $2`
	statements := []string{
		`DELETE FROM history WHERE model = $1 AND machine IN (SELECT machine FROM ` + oldest + `)`,
		`DELETE FROM machine_logs WHERE model = $1 AND machine IN (SELECT machine FROM ` + oldest + `)`,
		`DELETE FROM ` + oldest,
	}
	for _, statement := range statements {
		if err := t.Exec(statement, t.UUID, newest-maxRemoved); err != nil {
			return err
		}
	}
	return nil
}
