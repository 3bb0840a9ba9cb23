package executor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

const (
	// maxLineSize is how many bytes of one line's text a log keeps.
	maxLineSize = 16 << 10

	// maxLogBatchSize is the size from which one report takes no more lines.
	maxLogBatchSize = 256 << 10
)

// A jobLog is a job's log, and knows how much of it the controller has.
//
// The controller knows a line by its position. So each line is also written to a file, and after
// a crash the next run of the executor sends the same lines at the same positions.
//
// A log that grows beyond job.LogHead keeps only its last job.LogTail bytes besides, which are
// added when the job ends.
type jobLog struct {
	masker text.Masker

	mu sync.Mutex

	// file is nil before openFile, if that has failed, and after close.
	file   *os.File
	closed bool

	// sentCount is how many lines the controller has acknowledged, and unsent are all the later
	// ones.
	sentCount int
	unsent    []job.Line

	// size is that of all lines, sent or not, except those that are still in the tail.
	size int
	tail logTail

	// resumedAt is how far in the output of apply an earlier run of the executor had logged.
	resumedAt int64
}

// A storedLine is a line as the log's file has it.
type storedLine struct {
	job.Line

	// ApplyOffset is where the line ended in the output of apply, or 0 if it is not from there.
	// Only that output is read again after a crash.
	ApplyOffset int64 `json:"end,omitempty"`
}

func newJobLog(secrets []string) *jobLog {
	return &jobLog{masker: text.NewMasker(secrets...)}
}

// openFile loads the lines that an earlier run wrote to the file at path, if there is one, and has
// later lines appended there. An incomplete last line is dropped from the file.
func (l *jobLog) openFile(path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	data, _ := os.ReadFile(path) // A new job has no file yet.
	intactSize := l.load(data)

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	l.file = file
	return errors.Trace(file.Truncate(intactSize))
}

// load takes in the lines of a log's file up to the first damaged one, and returns their bytes.
func (l *jobLog) load(data []byte) (intactSize int64) {
	for encoded := range bytes.Lines(data) {
		if !bytes.HasSuffix(encoded, []byte("\n")) {
			break
		}
		var line storedLine
		if err := json.Unmarshal(encoded, &line); err != nil {
			break
		}
		intactSize += int64(len(encoded))
		l.unsent = append(l.unsent, line.Line)
		l.size += line.Size()
		l.resumedAt = max(l.resumedAt, line.ApplyOffset)
	}
	return intactSize
}

// mask hides all of the job's secrets in a text, and removes its colours.
func (l *jobLog) mask(s string) string {
	return l.masker.Mask(maskByForm(s))
}

// maskByForm removes a text's colours, and hides what is known by its form: any machine's user data, and identity tokens.
func maskByForm(s string) string {
	return identity.WithoutTokens(launch.WithoutUserData(text.Uncoloured(s)))
}

// addf masks and logs a message of the executor's own.
func (l *jobLog) addf(level job.Level, format string, args ...any) {
	l.add(executorLine(level, l.mask(fmt.Sprintf(format, args...))), 0)
}

func (l *jobLog) infof(format string, args ...any) {
	l.addf(job.Info, format, args...)
}

func executorLine(level job.Level, message string) storedLine {
	return storedLine{Line: job.Line{Time: time.Now(), Level: level, Source: job.FromExecutor, Text: message}}
}

// add logs a message whose text is already masked, as one line for each line of that text.
// cutBytes is how much of the message was dropped before it came here.
func (l *jobLog) add(message storedLine, cutBytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()

	loggedByEarlierRun := message.ApplyOffset != 0 && message.ApplyOffset <= l.resumedAt
	if loggedByEarlierRun {
		return
	}
	for lineText := range strings.Lines(message.Text) {
		line := message
		// The copy lets the rest of a large message be freed.
		line.Text = strings.Clone(cutLine(strings.TrimRight(lineText, "\r\n"), cutBytes))
		l.addToHeadOrTail(line)
	}
}

// cutLine shortens a line to maxLineSize, and says how much is cut, including alreadyCut bytes.
func cutLine(line string, alreadyCut int64) string {
	keptSize := min(len(line), maxLineSize)
	cutBytes := alreadyCut + int64(len(line)-keptSize)
	if cutBytes == 0 {
		return line
	}
	return fmt.Sprintf("%s… (%d more bytes are cut)", strings.ToValidUTF8(line[:keptSize], ""), cutBytes)
}

func (l *jobLog) addToHeadOrTail(line storedLine) {
	switch {
	case l.closed:
		// Delivering the result may add a warning, and no tail would be flushed after that.
		l.commit(line)
	case l.size >= job.LogHead:
		l.tail.add(line)
	default:
		l.commit(line)
		if l.size >= job.LogHead {
			notice := fmt.Sprintf("the log has reached %d MiB; of the rest, the last %d MiB follow when the job ends",
				job.LogHead>>20, job.LogTail>>20)
			l.commit(executorLine(job.Warning, notice))
		}
	}
}

// commit gives a line its position in the log, so that it will be sent.
func (l *jobLog) commit(line storedLine) {
	if l.file != nil {
		_ = json.NewEncoder(l.file).Encode(line) // Only a run after a crash would miss the line.
	}
	l.unsent = append(l.unsent, line.Line)
	l.size += line.Size()
}

// close adds the tail to the log, and closes the log's file. Later lines are still sent.
func (l *jobLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.tail.droppedLines > 0 {
		lines := text.Count(l.tail.droppedLines, "line")
		notice := fmt.Sprintf("%s with %d bytes are cut here", lines, l.tail.droppedBytes)
		l.commit(executorLine(job.Warning, notice))
	}
	for _, line := range l.tail.lines {
		l.commit(line)
	}
	l.tail = logTail{}

	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
	l.closed = true
}

// A logBatch is the part of a log that one report carries.
type logBatch struct {
	// from is how many lines the log has before these.
	from  int
	lines []job.Line

	// more is set if further lines wait to be sent.
	more bool
}

// nextBatch returns the same lines again, until markSent is called.
func (l *jobLog) nextBatch() logBatch {
	l.mu.Lock()
	defer l.mu.Unlock()

	count := 0
	size := 0
	for count < len(l.unsent) && size < maxLogBatchSize {
		size += l.unsent[count].Size()
		count++
	}
	return logBatch{from: l.sentCount, lines: l.unsent[:count], more: count < len(l.unsent)}
}

// markSent forgets the next count lines, which the controller has acknowledged.
func (l *jobLog) markSent(count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sentCount += count
	l.unsent = l.unsent[count:]
}

// A logTail keeps the latest job.LogTail bytes of lines, and counts the older lines that it drops.
type logTail struct {
	lines []storedLine
	size  int

	droppedLines int
	droppedBytes int
}

func (t *logTail) add(line storedLine) {
	t.lines = append(t.lines, line)
	t.size += line.Size()

	for t.size > job.LogTail {
		oldest := t.lines[0]
		t.lines[0] = storedLine{} // Otherwise the slice's array would keep the text alive.
		t.lines = t.lines[1:]
		t.size -= oldest.Size()
		t.droppedLines++
		t.droppedBytes += len(oldest.Text)
	}
}
