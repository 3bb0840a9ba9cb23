package spool

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// A writer remembers its last few lines, each cut short, for the message about a script that
// failed.
const (
	recentLineCount = 4
	recentLineSize  = 120
)

// Writer splits output into lines, masks them, and adds them to one source of a spool. It never
// fails, because no work should stop for the sake of its log.
type Writer struct {
	dir    Dir
	source work.Source
	masker text.Masker

	mu         sync.Mutex
	lastNumber int64

	// pending is output that does not make a whole line yet.
	pending []byte

	// maskCarry is the end of the last line, in case a secret goes on in the next.
	maskCarry string

	// recentLines are the last lines that were not blank.
	recentLines []string
}

// NewWriter returns a writer that goes on after a source's last line, and masks the secrets.
func (d Dir) NewWriter(source work.Source, secrets ...string) *Writer {
	_ = os.Mkdir(string(d), 0o700) // The directory may exist.

	w := &Writer{dir: d, source: source, masker: text.NewMasker(secrets...)}
	if lines := d.Read(source, 0); len(lines) > 0 {
		w.lastNumber = lines[len(lines)-1].Number
	}
	return w
}

// Write implements io.Writer. It stores each line that the output completes.
func (w *Writer) Write(output []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, output...)

	var records []byte
	for {
		size := firstLineSize(w.pending)
		if size == 0 {
			break
		}
		records = w.appendLine(records, w.pending[:size])
		w.pending = w.pending[size:]
	}
	w.store(records)
	return len(output), nil
}

// firstLineSize returns the size of the output's first line, or 0 if that is not complete yet.
// A line longer than work.MaxLine is broken there, or just before, so that no character is split.
func firstLineSize(output []byte) int {
	longestLine := output[:min(len(output), work.MaxLine)]
	if lineBreak := bytes.IndexByte(longestLine, '\n'); lineBreak >= 0 {
		return lineBreak + 1
	}
	if len(output) <= work.MaxLine {
		return 0
	}

	size := work.MaxLine
	for size > work.MaxLine-utf8.UTFMax && !utf8.RuneStart(output[size]) {
		size--
	}
	return size
}

// Flush stores a last line that has no line break. It returns the last few lines that were not
// blank, joined into one.
func (w *Writer) Flush() (recentLines string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) > 0 {
		w.store(w.appendLine(nil, w.pending))
		w.pending = nil
	}
	return strings.Join(w.recentLines, " | ")
}

// appendLine masks a line, gives it the next number, and appends its record to records.
func (w *Writer) appendLine(records, rawLine []byte) []byte {
	line, carry := w.masker.MaskPiece(w.maskCarry, text.Uncoloured(string(rawLine)))
	w.maskCarry = carry
	line = strings.TrimRight(line, "\r\n")

	w.rememberLine(line)
	w.lastNumber++
	return appendRecord(records, w.lastNumber, line)
}

func (w *Writer) rememberLine(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	shortened := strings.ToValidUTF8(line[:min(len(line), recentLineSize)], "")
	w.recentLines = append(w.recentLines, shortened)
	if len(w.recentLines) > recentLineCount {
		w.recentLines = w.recentLines[1:]
	}
}

// store appends records to the source's file, and first sets that file aside if it is full.
// Records that cannot be written are lost.
func (w *Writer) store(records []byte) {
	if len(records) == 0 {
		return
	}
	path := w.dir.currentFile(w.source)
	if info, err := os.Stat(path); err == nil && info.Size() >= work.MaxLog {
		_ = os.Rename(path, w.dir.previousFile(w.source))
	}

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	_, _ = file.Write(records)
	_ = file.Close()
}
