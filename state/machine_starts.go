package state

import (
	"context"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// A model remembers how long each phase took for the latest machines that became ready. Metrics,
// traces and the dashboard are made from that list.

// MaxStarts is how many starts a model remembers.
const MaxStarts = 1000

var startColumns = store.NewMapping(func(start *inventory.Start) []store.Binding {
	return []store.Binding{
		store.Bind("machine", &start.Machine),
		store.Bind("pool", &start.Pool),
		store.Bind("created", store.Time(&start.Created)),
		store.Bind("attempted", store.Time(&start.Attempted)),
		store.Bind("running", store.Time(&start.Running)),
		store.Bind("joined", store.Time(&start.Joined)),
		store.Bind("started", store.Time(&start.Started)),
	}
})

// trackFirstStart notes the times of a machine's start as its row is saved. When the machine is
// ready for the first time, it adds the start to the model's list.
func (t *modelTx) trackFirstStart(m *machineRow) error {
	times := &m.firstStart
	if times.attempted.IsZero() && m.Attempt.Token != "" {
		times.attempted = t.Now()
	}
	if m.Agent.Joined && !m.before.agent.Joined {
		times.joined = t.Now()
	}
	if times.recorded || !m.Ready() {
		return nil
	}
	times.recorded = true

	// No time may come before the previous one. An agent can join before the cloud has answered,
	// and the clocks of several controllers differ.
	start := inventory.Start{Machine: m.ID, Pool: m.Pool, Created: m.Created}
	start.Attempted = instant.Latest(start.Created, times.attempted)
	start.Running = instant.Latest(start.Attempted, m.Instance.Since)
	start.Joined = instant.Latest(start.Running, times.joined)
	start.Started = instant.Latest(start.Joined, t.Now())
	return t.insertStart(start)
}

func (t *modelTx) insertStart(start inventory.Start) error {
	t.notifyModel(startsTopic)
	number, err := store.Value[int64](t, `INSERT INTO starts (model, number, `+startColumns.Names()+`)
		VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM starts WHERE model = $1), `+startColumns.Parameters(2)+`)
		RETURNING number`,
		startColumns.Arguments(&start, t.UUID)...)
	if err != nil {
		return err
	}
	if number <= MaxStarts {
		return nil
	}
	return t.Exec(`DELETE FROM starts WHERE model = $1 AND number = $2`, t.UUID, number-MaxStarts)
}

// WatchStarts watches for machines that become ready for the first time.
func (m *Model) WatchStarts() watcher.Notify {
	return m.st.db.Watch(topicOf(m.uuid, startsTopic))
}

// Starts returns the latest starts after a cursor, oldest first, with the cursor for the next
// call. The first cursor is 0.
func (m *Model) Starts(ctx context.Context, cursor int64, limit int) ([]inventory.Start, int64, error) {
	// Each row's number is read into the same variable, which so ends with the newest.
	nextCursor := cursor
	targets := func(start *inventory.Start) []any { return append(startColumns.Targets(start), &nextCursor) }

	starts, err := withResult(ctx, m.st.read, func(t *tx) ([]inventory.Start, error) {
		return store.Rows(t, targets, `SELECT * FROM (
				SELECT `+startColumns.Names()+`, number FROM starts
				WHERE model = $1 AND number > $2 ORDER BY number DESC LIMIT $3
			) AS latest ORDER BY number`,
			m.uuid, cursor, limit)
	})
	return starts, nextCursor, err
}
