// Package spool keeps the latest lines of a machine's log on its disk, until they have been
// sent. Each source has a file, and the one before it, and one writer at a time.
package spool

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

const olderSuffix = ".1"

// Dir is the directory of a spool.
type Dir string

func (d Dir) path(source work.Source) string { return filepath.Join(string(d), string(source)+".log") }

// Mark changes whenever a source gets a line.
type Mark struct{ size, time int64 }

// Mark returns that of a source.
func (d Dir) Mark(source work.Source) Mark {
	info, err := os.Stat(d.path(source))
	if err != nil {
		return Mark{}
	}
	return Mark{size: info.Size(), time: info.ModTime().UnixNano()}
}

// Read returns the lines of a source that come after a number.
func (d Dir) Read(source work.Source, after int64) (lines []work.Line) {
	// In this order, a file that is set aside meanwhile is read twice, and not missed.
	newer, _ := os.ReadFile(d.path(source))
	older, _ := os.ReadFile(d.path(source) + olderSuffix)
	for _, content := range [][]byte{older, newer} {
		for record := range strings.Lines(string(content)) {
			fields := strings.SplitN(record, " ", 3)
			number, _ := strconv.ParseInt(fields[0], 10, 64)
			if number <= after || len(fields) < 3 || !strings.HasSuffix(record, "\n") {
				continue
			}
			micros, _ := strconv.ParseInt(fields[1], 10, 64)
			after = number
			lines = append(lines, work.Line{Source: source, Number: number, Time: time.UnixMicro(micros), Text: strings.ToValidUTF8(strings.TrimSuffix(fields[2], "\n"), "?")})
		}
	}
	return lines
}

// Writer adds to the lines of a source. It never fails: no work should stop for its log.
type Writer struct {
	dir    Dir
	source work.Source
	masker text.Masker

	mu      sync.Mutex
	number  int64
	partial []byte
	carry   string
	last    []string
}

// NewWriter returns a writer that hides some secrets.
func (d Dir) NewWriter(source work.Source, secrets ...string) *Writer {
	_ = os.Mkdir(string(d), 0o700) // it may be there
	w := &Writer{dir: d, source: source, masker: text.NewMasker(secrets...)}
	if lines := d.Read(source, 0); len(lines) > 0 {
		w.number = lines[len(lines)-1].Number
	}
	return w
}

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var records []byte
	for w.partial = append(w.partial, p...); ; {
		end := bytes.IndexByte(w.partial[:min(len(w.partial), work.MaxLine)], '\n') + 1
		if end == 0 && len(w.partial) <= work.MaxLine {
			break
		}
		if end == 0 {
			for end = work.MaxLine; end > work.MaxLine-utf8.UTFMax && !utf8.RuneStart(w.partial[end]); {
				end--
			}
		}
		records, w.partial = w.record(records, w.partial[:end]), w.partial[end:]
	}
	w.store(records)
	return len(p), nil
}

// Flush writes a line that has no end yet, and returns the last few that had text.
func (w *Writer) Flush() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.partial) > 0 {
		w.store(w.record(nil, w.partial))
		w.partial = nil
	}
	return strings.Join(w.last, " | ")
}

func (w *Writer) record(records, raw []byte) []byte {
	const lastLines, lastWidth = 4, 120
	var line string
	line, w.carry = w.masker.MaskPiece(w.carry, text.Uncoloured(string(raw)))
	if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" {
		w.last = append(w.last[max(0, len(w.last)+1-lastLines):], strings.ToValidUTF8(line[:min(len(line), lastWidth)], ""))
	}
	w.number++
	return fmt.Appendf(records, "%d %d %s\n", w.number, time.Now().UnixMicro(), line)
}

func (w *Writer) store(records []byte) {
	if len(records) == 0 {
		return
	}
	path := w.dir.path(w.source)
	if w.dir.Mark(w.source).size >= work.MaxLog {
		_ = os.Rename(path, path+olderSuffix)
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.Write(records)
		_ = file.Close()
	}
}
