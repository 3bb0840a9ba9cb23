package executor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

const (
	maxLineText = 16 << 10

	// maxBatch is how much of a log, and of a journal, one report carries.
	maxBatch   = 256 << 10
	maxEntries = 2000
)

// A record is what a job has to report: its log, its journal and its progress.
// The log is also spooled to a file, so that a later run numbers its lines alike.
type record struct {
	masker text.Masker

	mu    sync.Mutex
	spool *os.File

	// unsent are the lines after the first sent ones.
	unsent []job.Line
	sent   int
	size   int

	// Past job.LogHead, lines wait in tail, and the oldest of those are cut.
	tail               []spooled
	tailSize           int
	cutLines, cutBytes int
	closed             bool

	// applied is where in the output of apply the log had got to when this run began.
	applied int64

	journal []job.JournalEntry
	percent int
}

// A spooled line knows where in the output of apply it ended, if it is from there.
type spooled struct {
	job.Line
	End int64 `json:"end,omitempty"`
}

func newRecord(secrets []string) *record {
	return &record{masker: text.NewMasker(secrets...)}
}

// open goes on with the spool in a directory, but for a last line that is torn.
func (r *record) open(dir string) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	path := filepath.Join(dir, logFile)
	data, _ := os.ReadFile(path)
	var whole int64
	for encoded := range bytes.Lines(data) {
		var line spooled
		if !bytes.HasSuffix(encoded, []byte("\n")) || json.Unmarshal(encoded, &line) != nil {
			break
		}
		whole += int64(len(encoded))
		r.unsent, r.size, r.applied = append(r.unsent, line.Line), r.size+line.Size(), max(r.applied, line.End)
	}
	if r.spool, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(r.spool.Truncate(whole))
}

// mask hides the job's secrets, and any user data.
func (r *record) mask(s string) string {
	return r.masker.Mask(launch.WithoutUserData(text.Uncoloured(s)))
}

// notef logs a line of the executor's own.
func (r *record) notef(level job.Level, format string, args ...any) {
	r.add(job.Line{Time: time.Now(), Level: level, Source: job.FromExecutor, Text: r.mask(fmt.Sprintf(format, args...))}, 0, 0)
}

// add logs masked text, of which cut bytes have already been dropped.
func (r *record) add(line job.Line, cut, end int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if end != 0 && end <= r.applied {
		return
	}
	for piece := range strings.Lines(line.Text) {
		piece = strings.TrimRight(piece, "\r\n")
		if over := len(piece) - maxLineText; over > 0 || cut > 0 {
			piece = fmt.Sprintf("%s… (%d more bytes are cut)", strings.ToValidUTF8(piece[:min(len(piece), maxLineText)], ""), cut+int64(max(0, over)))
		}
		line.Text = strings.Clone(piece)
		r.place(spooled{Line: line, End: end})
	}
}

func (r *record) place(line spooled) {
	if r.closed {
		r.keep(line)
		return
	}
	if r.size < job.LogHead {
		r.keep(line)
		if r.size >= job.LogHead {
			r.remark(fmt.Sprintf("the log has reached %d MiB; of the rest, the last %d MiB follow when the job ends", job.LogHead>>20, job.LogTail>>20))
		}
		return
	}
	r.tail, r.tailSize = append(r.tail, line), r.tailSize+line.Size()
	for r.tailSize > job.LogTail {
		oldest := r.tail[0]
		r.tail[0], r.tail = spooled{}, r.tail[1:]
		r.tailSize, r.cutLines, r.cutBytes = r.tailSize-oldest.Size(), r.cutLines+1, r.cutBytes+len(oldest.Text)
	}
}

func (r *record) remark(s string) {
	r.keep(spooled{Line: job.Line{Time: time.Now(), Level: job.Warning, Source: job.FromExecutor, Text: s}})
}

func (r *record) keep(line spooled) {
	if r.spool != nil {
		_ = json.NewEncoder(r.spool).Encode(line) // only a later run would miss it
	}
	r.unsent, r.size = append(r.unsent, line.Line), r.size+line.Size()
}

// close ends the log with its tail.
func (r *record) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cutLines > 0 {
		r.remark(fmt.Sprintf("%s with %d bytes are cut here", text.Count(r.cutLines, "line"), r.cutBytes))
	}
	for _, line := range r.tail {
		r.keep(line)
	}
	_ = r.spool.Close()
	r.tail, r.spool, r.closed = nil, nil, true
}

// progress notes that a resource is done.
func (r *record) progress(entry *job.JournalEntry, percent int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.percent = percent; entry != nil {
		r.journal = append(r.journal, *entry)
	}
}

// next returns the next report, and whether that leaves something for another.
func (r *record) next() (report job.Report, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, entries := 0, min(len(r.journal), maxEntries)
	for size := 0; lines < len(r.unsent) && size < maxBatch; lines++ {
		size += r.unsent[lines].Size()
	}
	return job.Report{From: r.sent, Lines: r.unsent[:lines], Journal: r.journal[:entries], Percent: r.percent},
		lines < len(r.unsent) || entries < len(r.journal)
}

// taken forgets what the controller has acknowledged.
func (r *record) taken(report job.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent += len(report.Lines)
	r.unsent, r.journal = r.unsent[len(report.Lines):], r.journal[len(report.Journal):]
}
