package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state/internal/store"
)

// maxRemoved is how many removed machines of a model are listed, and keep their history and their log.
const maxRemoved = 1000

var removedColumns = store.NewMapping(func(m *inventory.RemovedMachine) []store.Binding {
	return []store.Binding{
		store.Bind("machine", store.Text(&m.ID)),
		store.Bind("name", &m.Name),
		store.Bind("pool", &m.Pool),
		store.Bind("instance", store.Text(&m.Instance)),
		store.Bind("created", store.Time(&m.Created)),
		store.Bind("claimed_by", &m.ClaimedBy),
		store.Bind("job", store.JSON(&m.Job)),
	}
})

var insertRemovedSQL = `INSERT INTO removed (model, number, ` + removedColumns.Names() + `)
	VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM removed WHERE model = $1), ` + removedColumns.Parameters(2) + `)`

// logRemoval ends a machine's history, and adds the machine to the list of those that were removed.
func (t *modelTx) logRemoval(m *machineRow, message string) error {
	if err := t.logEvent(m, "machine", "removed", cmp.Or(message, m.removalReason)); err != nil {
		return err
	}

	// One transaction may remove thousands of machines, and prunes only once.
	t.BeforeCommit("prune the removed machines of "+string(t.UUID), t.pruneRemovedMachines)
	removed := inventory.RemovedMachine{
		ID:       m.ID,
		Name:     m.Name,
		Pool:     m.Pool,
		Instance: m.Instance.ID,
		Created:  m.Created,
		Job:      m.Runner.Job,

		ClaimedBy: m.Holder.By,
	}
	return t.Exec(insertRemovedSQL, removedColumns.Arguments(&removed, string(t.UUID))...)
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

// RemovedMachines returns the machines that were removed most recently, in the order of their removal.
func (m *Model) RemovedMachines(ctx context.Context) ([]inventory.RemovedMachine, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]inventory.RemovedMachine, error) {
		all, err := removedColumns.All(t, `FROM removed WHERE model = $1 ORDER BY number`, t.UUID)
		if err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(removed inventory.RemovedMachine) bool { return !t.actor.maySee(removed.ClaimedBy) })
		for i := range all {
			if err := t.addEndFromHistory(&all[i]); err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}

// addEndFromHistory fills in when a machine was removed, and why. The first line about its life that has a
// message gives the cause, where later ones tell only how its instance went.
func (t *modelTx) addEndFromHistory(removed *inventory.RemovedMachine) error {
	events, err := eventColumns.All(t,
		`FROM history WHERE model = $1 AND machine = $2 AND subject = 'machine' ORDER BY number`, t.UUID, removed.ID)
	if err != nil {
		return err
	}
	for _, event := range events {
		if removed.Created.IsZero() {
			removed.Created = event.Time // Release 0.1.0 kept only the history.
		}
		removed.Removed = event.Time
		removed.Reason = cmp.Or(removed.Reason, event.Message)
	}
	return nil
}
