package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// MaxStarts is how many starts a model remembers.
const MaxStarts = 1000

// A stopwatch follows a machine until it is first ready.
type stopwatch struct {
	attempted, joined time.Time
	stopped           bool
}

const startFields = `machine, pool, created, attempted, running, joined, started`

func startColumns(s *inventory.Start) []any {
	return []any{&s.Machine, &s.Pool, store.Time(&s.Created), store.Time(&s.Attempted), store.Time(&s.Running), store.Time(&s.Joined), store.Time(&s.Started)}
}

func (t *modelTx) timeStart(r *record) error {
	w := &r.stopwatch
	if w.attempted.IsZero() && r.Attempt.Token != "" {
		w.attempted = t.now
	}
	if r.Agent.Joined && !r.stored.Agent.Joined {
		w.joined = t.now
	}
	if w.stopped || !r.Ready() {
		return nil
	}
	w.stopped = true
	// An agent can join before the cloud has answered, and the controllers' clocks differ.
	last := r.Created
	next := func(at time.Time) time.Time {
		if at.After(last) {
			last = at
		}
		return last
	}
	start := inventory.Start{
		Machine: r.ID, Pool: r.Pool, Created: r.Created, Attempted: next(w.attempted), Running: next(r.Instance.Since), Joined: next(w.joined), Started: next(t.now),
	}
	t.notify(startsTopic, "")
	number, err := one[int64](t.tx, `INSERT INTO starts (model, number, `+startFields+`)
		VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM starts WHERE model = $1), `+store.Parameters(2, startFields)+`) RETURNING number`,
		append([]any{t.UUID}, startColumns(&start)...)...)
	if err != nil || number <= MaxStarts {
		return err
	}
	return t.exec(`DELETE FROM starts WHERE model = $1 AND number = $2`, t.UUID, number-MaxStarts)
}

// WatchStarts watches machines become ready for the first time.
func (m *Model) WatchStarts() watcher.Notify { return m.st.watch(m.topic(startsTopic, "")) }

// Starts returns the latest starts after a cursor, oldest first, and the next cursor.
func (m *Model) Starts(ctx context.Context, cursor int64, limit int) (starts []inventory.Start, next int64, err error) {
	next = cursor
	starts, err = reads(ctx, m.st, func(t *tx) ([]inventory.Start, error) {
		return rows(t, func(s *inventory.Start) []any { return append(startColumns(s), &next) }, `SELECT * FROM (SELECT `+startFields+`, number FROM starts
			WHERE model = $1 AND number > $2 ORDER BY number DESC LIMIT $3) AS latest ORDER BY number`, m.uuid, cursor, limit)
	})
	return starts, next, err
}
