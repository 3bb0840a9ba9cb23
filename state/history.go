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

// logChanges writes a line for each status that differs from the stored one. A
// failure that repeats changes nothing, and so writes nothing.
func (t *modelTx) logChanges(r *record) error {
	was := r.stored
	if r.Life != was.Life {
		if err := t.log(r, "machine", string(r.Life), r.why); err != nil {
			return err
		}
	}
	if r.Instance.Status != was.Instance.Status || r.Instance.Message != was.Instance.Message {
		if err := t.log(r, "instance", string(r.Instance.Status), r.Instance.Message); err != nil {
			return err
		}
	}
	if r.Agent.Status != was.Agent.Status || r.Agent.Message != was.Agent.Message {
		if err := t.log(r, "agent", string(r.Agent.Status), r.Agent.Message); err != nil {
			return err
		}
	}
	if r.Run.Status == machine.RunFailed && (r.Run.Status != was.Run.Status || r.Run.Message != was.Run.Message) {
		return t.log(r, "run", string(r.Run.Status), r.Run.Message)
	}
	if r.Run.Status != was.Run.Status {
		return t.log(r, "run", string(r.Run.Status), "")
	}
	return nil
}

// birth is the first line of a history. It is stored only with the second, so that many
// machines are added, and can begin to start, sooner.
func birth(r *record) inventory.Event {
	return inventory.Event{Time: r.Created, Subject: "machine", Status: string(machine.Alive)}
}

func (t *modelTx) log(r *record, subject, status, message string) error {
	if r.events == 0 {
		if err := t.logEvent(r, birth(r)); err != nil {
			return err
		}
	}
	return t.logEvent(r, inventory.Event{Time: t.now, Subject: subject, Status: status, Message: message})
}

func (t *modelTx) logEvent(r *record, e inventory.Event) error {
	r.events++
	err := t.exec(`INSERT INTO history (model, machine, number, time, subject, status, message) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		string(t.UUID), string(r.ID), r.events, e.Time.UnixMilli(), e.Subject, e.Status, e.Message)
	if err != nil || r.events <= maxHistory {
		return err
	}
	return t.exec(`DELETE FROM history WHERE model = $1 AND machine = $2 AND number = $3`, t.UUID, r.ID, r.events-maxHistory)
}

// logRemoval ends a machine's history.
func (t *modelTx) logRemoval(r *record, message string) error {
	if t.last == nil {
		t.last = map[string]func() error{}
	}
	t.last["forget "+string(t.UUID)] = t.forgetRemoved
	if err := t.log(r, "machine", "removed", cmp.Or(message, r.why)); err != nil {
		return err
	}
	return t.exec(`INSERT INTO removed (model, number, machine)
		VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM removed WHERE model = $1), $2)`, string(t.UUID), string(r.ID))
}

// forgetRemoved drops the histories and logs of the machines that were removed longest ago.
func (t *modelTx) forgetRemoved() error {
	last, err := one[int64](t.tx, `SELECT COALESCE(MAX(number), 0) FROM removed WHERE model = $1`, t.UUID)
	if err != nil || last <= maxRemoved {
		return err
	}
	const oldest = `removed WHERE model = $1 AND number <= $2`
	for _, statement := range []string{
		`DELETE FROM history WHERE model = $1 AND machine IN (SELECT machine FROM ` + oldest + `)`,
		`DELETE FROM machine_logs WHERE model = $1 AND machine IN (SELECT machine FROM ` + oldest + `)`,
		`DELETE FROM ` + oldest,
	} {
		if err := t.exec(statement, t.UUID, last-maxRemoved); err != nil {
			return err
		}
	}
	return nil
}

// History returns what has happened to a machine, oldest first. It outlives the
// machine.
func (m *Model) History(ctx context.Context, id machine.ID) ([]inventory.Event, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]inventory.Event, error) {
		events, err := rows(t.tx, func(e *inventory.Event) []any { return []any{store.Time(&e.Time), &e.Subject, &e.Status, &e.Message} },
			`SELECT time, subject, status, message FROM history WHERE model = $1 AND machine = $2 ORDER BY number`, t.UUID, id)
		if err != nil || len(events) > 0 {
			return events, err
		}
		r, err := t.existing(id)
		if err != nil {
			return nil, err
		}
		return []inventory.Event{birth(r)}, nil
	})
}
