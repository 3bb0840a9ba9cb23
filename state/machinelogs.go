package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
)

// A logPiece is some lines of one source.
type logPiece struct {
	number, lastLine, lastTime int64
	token                      instance.Token
	size                       int
}

type storedLine struct {
	Time int64  `json:"t"`
	Text string `json:"s"`
}

// A piece counts for a least size, so that a source has few of them, and has a most,
// so that dropping one loses little.
const leastPieceSize, mostPieceSize = 256, 16 << 10

func (t *modelTx) logPlace(id machine.ID) string {
	return "the log " + string(t.UUID) + " " + string(id)
}

// AppendLog adds lines, in order, to the log of the agent's machine. It skips those that it
// has had, and keeps the latest work.MaxLog bytes of each source.
func (a *Agent) AppendLog(ctx context.Context, lines []work.Line) error {
	bySource := map[work.Source][]work.Line{}
	for _, line := range lines {
		if !slices.Contains(work.Sources(), line.Source) || len(line.Text) > 4*work.MaxLine {
			return refuse(errors.NotValid, "a line of a log needs a known source, and is short")
		}
		bySource[line.Source] = append(bySource[line.Source], line)
	}
	return a.within(ctx, a.model.write, func(t *modelTx, r *record) error {
		for _, source := range work.Sources() {
			if err := t.appendLog(r, bySource[source]); err != nil {
				return err
			}
		}
		t.notify(outputTopic, string(r.ID))
		return nil
	})
}

func (t *modelTx) appendLog(r *record, lines []work.Line) error {
	if len(lines) == 0 {
		return nil
	}
	source := lines[0].Source
	pieces, err := rows(t.tx, func(p *logPiece) []any { return []any{&p.number, &p.lastLine, &p.lastTime, &p.token, &p.size} },
		`SELECT number, last_line, last_time, token, size FROM machine_logs WHERE model = $1 AND machine = $2 AND source = $3 ORDER BY number`, t.UUID, r.ID, source)
	number, numberErr := one[int64](t.tx, `SELECT COALESCE(MAX(number), 0) FROM machine_logs WHERE model = $1 AND machine = $2`, t.UUID, r.ID)
	if err = cmp.Or(err, numberErr); err != nil {
		return err
	}
	var had logPiece
	if len(pieces) > 0 && pieces[len(pieces)-1].token == r.Attempt.Token {
		had = pieces[len(pieces)-1]
	}
	lines = unseenLines(lines, had)
	for len(lines) > 0 {
		number++
		piece, stored := logPiece{number: number}, []storedLine{}
		for ; len(lines) > 0 && piece.size < mostPieceSize; lines = lines[1:] {
			piece.size, piece.lastLine, piece.lastTime = piece.size+lines[0].Size(), lines[0].Number, lines[0].Time.UnixMicro()
			stored = append(stored, storedLine{Time: lines[0].Time.UnixMicro(), Text: strings.ToValidUTF8(lines[0].Text, "?")})
		}
		piece.size = max(piece.size, leastPieceSize)
		pieces = append(pieces, piece)
		err := t.exec(`INSERT INTO machine_logs (model, machine, number, source, token, last_line, last_time, size, sealed) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			t.UUID, r.ID, number, source, r.Attempt.Token, piece.lastLine, piece.lastTime, piece.size, t.st.keys.sealJSON(t.logPlace(r.ID), stored))
		if err != nil {
			return err
		}
	}
	size := 0
	for _, piece := range slices.Backward(pieces) {
		if size += piece.size; size > work.MaxLog {
			return t.exec(`DELETE FROM machine_logs WHERE model = $1 AND machine = $2 AND source = $3 AND number <= $4`, t.UUID, r.ID, source, piece.number)
		}
	}
	return nil
}

// unseenLines returns the latest of the lines that come after a piece, with a note if that leaves a gap.
func unseenLines(lines []work.Line, had logPiece) []work.Line {
	// A power cut can make a machine use numbers again.
	lines = slices.DeleteFunc(lines, func(line work.Line) bool { return line.Number <= had.lastLine && line.Time.UnixMicro() <= had.lastTime })
	from := len(lines)
	for room := work.MaxLog - 2*leastPieceSize; from > 0 && lines[from-1].Size() <= room; from-- {
		room -= lines[from-1].Size()
	}
	if lines = lines[from:]; len(lines) == 0 || lines[0].Number <= had.lastLine+1 {
		return lines
	}
	note := work.Line{Time: lines[0].Time, Text: fmt.Sprintf("(%d lines are lost: they came too fast)", lines[0].Number-had.lastLine-1)}
	return append([]work.Line{note}, lines...)
}

// LogPage is what is new in a machine's log.
type LogPage struct {
	// Lines are in the order of their times.
	Lines []work.Line

	// Cursor is where the next page begins, and Ended is set if there will be none.
	Cursor int64
	Ended  bool
}

// WatchLog watches a machine's log, and its end.
func (m *Model) WatchLog(id machine.ID) watcher.Notify {
	return m.st.watch(m.topic(outputTopic, string(id)), m.topic(selfTopic, string(id)))
}

// Log returns a machine's log from a cursor, which is 0 at first. It outlives the machine.
func (m *Model) Log(ctx context.Context, id machine.ID, cursor int64) (LogPage, error) {
	type row struct {
		number int64
		source work.Source
		sealed []byte
	}
	return returning(ctx, m.read, func(t *modelTx) (LogPage, error) {
		known, err := one[bool](t.tx, `SELECT TRUE FROM history WHERE model = $1 AND machine = $2 LIMIT 1`, t.UUID, id)
		r, recordErr := t.record(id)
		if err = cmp.Or(err, recordErr); err != nil || (!known && r == nil) {
			return LogPage{}, cmp.Or(err, t.noMachine(id))
		}
		pieces, err := rows(t.tx, func(r *row) []any { return []any{&r.number, &r.source, &r.sealed} },
			`SELECT number, source, sealed FROM machine_logs WHERE model = $1 AND machine = $2 AND number > $3 ORDER BY number`, t.UUID, id, cursor)
		page := LogPage{Cursor: cursor, Ended: r == nil}
		for i := 0; i < len(pieces) && err == nil; i++ {
			var stored []storedLine
			page.Cursor, err = pieces[i].number, t.st.keys.unsealJSON(t.logPlace(id), pieces[i].sealed, &stored)
			for _, line := range stored {
				page.Lines = append(page.Lines, work.Line{Source: pieces[i].source, Time: time.UnixMicro(line.Time), Text: line.Text})
			}
		}
		slices.SortStableFunc(page.Lines, func(a, b work.Line) int { return a.Time.Compare(b.Time) })
		return page, err
	})
}
