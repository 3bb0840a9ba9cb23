package state

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// LogPage is what is new in a machine's log.
type LogPage struct {
	// Lines are in the order of their times.
	Lines []work.Line

	// Cursor is where the next page begins.
	Cursor int64

	// Ended is set if the machine is gone, so that there will be no next page.
	Ended bool
}

// WatchLog watches a machine's log, and its end.
func (m *Model) WatchLog(id machine.ID) watcher.Notify {
	return m.st.db.Watch(scopedTopicOf(m.uuid, machineLogTopic, id), scopedTopicOf(m.uuid, selfTopic, id))
}

// Log returns a machine's log from a cursor on. The first cursor is 0. The log outlives the machine.
func (m *Model) Log(ctx context.Context, id machine.ID, cursor int64) (LogPage, error) {
	return withResult(ctx, m.read, func(t *modelTx) (LogPage, error) {
		row, err := t.findMachine(id)
		if err != nil {
			return LogPage{}, err
		}
		remembered, err := store.Value[bool](t, `SELECT TRUE FROM history WHERE model = $1 AND machine = $2 LIMIT 1`, t.UUID, id)
		if err != nil {
			return LogPage{}, err
		}
		if row == nil && !remembered {
			return LogPage{}, t.machineNotFound(id)
		}

		page, err := t.readMachineLog(id, cursor)
		page.Ended = row == nil
		return page, err
	})
}

func (t *modelTx) readMachineLog(id machine.ID, cursor int64) (LogPage, error) {
	type sealedChunk struct {
		number int64
		source work.Source
		sealed []byte
	}
	targets := func(chunk *sealedChunk) []any { return []any{&chunk.number, &chunk.source, &chunk.sealed} }
	chunks, err := store.Rows(t, targets, `SELECT number, source, sealed FROM machine_logs
		WHERE model = $1 AND machine = $2 AND number > $3 ORDER BY number`, t.UUID, id, cursor)
	if err != nil {
		return LogPage{}, err
	}

	page := LogPage{Cursor: cursor}
	for _, chunk := range chunks {
		var stored []storedLine
		if err := t.st.keys.unsealJSON(t.machineLogLabel(id), chunk.sealed, &stored); err != nil {
			return LogPage{}, err
		}
		for _, line := range stored {
			page.Lines = append(page.Lines, work.Line{
				Source: chunk.source,
				Time:   time.UnixMicro(line.Microseconds),
				Text:   line.Text,
			})
		}
		page.Cursor = chunk.number
	}
	slices.SortStableFunc(page.Lines, func(a, b work.Line) int { return a.Time.Compare(b.Time) })
	return page, nil
}
