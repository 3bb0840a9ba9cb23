package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state/internal/store"
)

// A machine's log is stored in chunks. Each chunk has consecutive lines of one source, such as the
// run script, and is encrypted. Each source keeps its latest work.MaxLog bytes.

const (
	// minChunkSize is what the smallest chunk counts for, so that a source never has many chunks.
	minChunkSize = 256

	// maxChunkSize ends a chunk, so that dropping the oldest one loses little.
	maxChunkSize = 16 << 10

	// maxLogLine is well above the length that an agent cuts a line to.
	maxLogLine = 4 * work.MaxLine
)

// A logChunk describes one stored chunk, without its lines.
type logChunk struct {
	// number orders the chunks of all of a machine's sources.
	number int64

	// token is that of the instance that printed the lines. Each instance numbers its lines from 1.
	token instance.Token

	// lastLine is the number of the chunk's last line, and lastTime its time in microseconds.
	lastLine int64
	lastTime int64

	size int
}

var logChunkColumns = store.NewMapping(func(chunk *logChunk) []store.Binding {
	return []store.Binding{
		store.Bind("number", &chunk.number),
		store.Bind("token", &chunk.token),
		store.Bind("last_line", &chunk.lastLine),
		store.Bind("last_time", &chunk.lastTime),
		store.Bind("size", &chunk.size),
	}
})

// storedLine is the JSON of a line in a chunk.
type storedLine struct {
	Microseconds int64  `json:"t"`
	Text         string `json:"s"`
}

func (t *modelTx) machineLogLabel(id machine.ID) string {
	return "the log " + string(t.UUID) + " " + string(id)
}

// AppendLog adds lines, in order, to the log of the agent's machine. It skips the lines that it
// already has, so an agent can send them again.
func (a *Agent) AppendLog(ctx context.Context, lines []work.Line) error {
	bySource := map[work.Source][]work.Line{}
	for _, line := range lines {
		if !slices.Contains(work.AgentSources(), line.Source) || len(line.Text) > maxLogLine {
			return refuse(errors.NotValid, "a line of a log needs a known source, and is short")
		}
		bySource[line.Source] = append(bySource[line.Source], line)
	}

	appendAll := func(t *modelTx, m *machineRow) error {
		for _, source := range work.AgentSources() {
			if len(bySource[source]) == 0 {
				continue
			}
			if err := t.appendMachineLog(m, source, bySource[source]); err != nil {
				return err
			}
		}
		t.Notify(scopedTopicOf(t.UUID, machineLogTopic, m.ID))
		return nil
	}
	return a.model.st.db.InBackground(ctx, func() error { return a.write(ctx, appendAll) })
}

// recordConsole adds the lines of a machine's console to its log. Those have not passed its agent, so they are
// masked here as the agent would mask them.
func (t *provisionerTx) recordConsole(m *machineRow, change provision.Console) error {
	if m.Attempt.Token != change.Token {
		return nil
	}
	kit, err := t.kitFor(m)
	if err != nil {
		return err
	}
	masker := text.NewMasker(kit.Masked...)
	lines := slices.Clone(change.Lines)
	for i := range lines {
		lines[i].Text = masker.Mask(lines[i].Text)
	}
	lines = slices.DeleteFunc(lines, func(line work.Line) bool { return len(line.Text) > maxLogLine })
	t.Notify(scopedTopicOf(t.UUID, machineLogTopic, m.ID))
	return t.appendMachineLog(m, work.Console, lines)
}

func (t *modelTx) appendMachineLog(m *machineRow, source work.Source, lines []work.Line) error {
	chunks, err := logChunkColumns.All(t,
		`FROM machine_logs WHERE model = $1 AND machine = $2 AND source = $3 ORDER BY number`, t.UUID, m.ID, source)
	if err != nil {
		return err
	}
	number, err := store.Value[int64](t,
		`SELECT COALESCE(MAX(number), 0) FROM machine_logs WHERE model = $1 AND machine = $2`, t.UUID, m.ID)
	if err != nil {
		return err
	}

	// The chunks of an earlier instance say nothing about which of this one's lines are new.
	var previous logChunk
	if len(chunks) > 0 && chunks[len(chunks)-1].token == m.Attempt.Token {
		previous = chunks[len(chunks)-1]
	}

	var remaining []work.Line
	if source == work.Console {
		// Its numbers are offsets, and its times are only when it was read.
		remaining = slices.DeleteFunc(lines, func(line work.Line) bool { return line.Number <= previous.lastLine })
	} else {
		remaining = linesToStore(lines, previous)
	}
	for len(remaining) > 0 {
		count := linesInNextChunk(remaining)
		number++
		chunk, err := t.insertLogChunk(m, source, number, remaining[:count])
		if err != nil {
			return err
		}
		chunks = append(chunks, chunk)
		remaining = remaining[count:]
	}
	return t.pruneLogChunks(m, source, chunks)
}

// linesToStore returns the lines that come after a chunk, and of those only the latest that fit in
// a log. If that leaves a gap, a note comes first.
func linesToStore(lines []work.Line, previous logChunk) []work.Line {
	// A power cut can make a machine use numbers again, so a line with a later time is new too.
	lines = slices.DeleteFunc(lines, func(line work.Line) bool {
		return line.Number <= previous.lastLine && line.Time.UnixMicro() <= previous.lastTime
	})

	// The room leaves space for the note, and for a last chunk that counts for more than it has.
	room := work.MaxLog - 2*minChunkSize
	first := len(lines)
	for first > 0 && lines[first-1].Size() <= room {
		first--
		room -= lines[first].Size()
	}
	lines = lines[first:]
	if len(lines) == 0 {
		return nil
	}

	lost := lines[0].Number - previous.lastLine - 1
	if lost <= 0 {
		return lines
	}
	note := work.Line{Time: lines[0].Time, Text: fmt.Sprintf("(%d lines are lost: they came too fast)", lost)}
	return append([]work.Line{note}, lines...)
}

// linesInNextChunk returns how many of the first lines it takes to fill a chunk.
func linesInNextChunk(lines []work.Line) int {
	size := 0
	for i, line := range lines {
		size += line.Size()
		if size >= maxChunkSize {
			return i + 1
		}
	}
	return len(lines)
}

func (t *modelTx) insertLogChunk(m *machineRow, source work.Source, number int64, lines []work.Line) (logChunk, error) {
	size := 0
	stored := make([]storedLine, len(lines))
	for i, line := range lines {
		size += line.Size()
		stored[i] = storedLine{Microseconds: line.Time.UnixMicro(), Text: strings.ToValidUTF8(line.Text, "?")}
	}
	sealed, err := t.st.keys.sealJSON(t.machineLogLabel(m.ID), stored)
	if err != nil {
		return logChunk{}, err
	}

	last := lines[len(lines)-1]
	chunk := logChunk{
		number:   number,
		token:    m.Attempt.Token,
		lastLine: last.Number,
		lastTime: last.Time.UnixMicro(),
		size:     max(size, minChunkSize),
	}
	err = t.Exec(`INSERT INTO machine_logs (model, machine, source, sealed, `+logChunkColumns.Names()+`)
		VALUES ($1, $2, $3, $4, `+logChunkColumns.Parameters(5)+`)`,
		logChunkColumns.Arguments(&chunk, t.UUID, m.ID, source, sealed)...)
	return chunk, err
}

// pruneLogChunks drops the oldest chunks of a source that has grown past its limit.
func (t *modelTx) pruneLogChunks(m *machineRow, source work.Source, chunks []logChunk) error {
	size := 0
	for _, chunk := range slices.Backward(chunks) {
		size += chunk.size
		if size > work.MaxLog {
			return t.Exec(`DELETE FROM machine_logs WHERE model = $1 AND machine = $2 AND source = $3 AND number <= $4`,
				t.UUID, m.ID, source, chunk.number)
		}
	}
	return nil
}
