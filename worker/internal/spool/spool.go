// Package spool keeps the latest lines of a machine's log on the machine's disk, from where they
// are sent to the controller. Begin with Dir.
//
// Each source of the log has a file, SOURCE.log, and one writer at a time. When that file reaches
// work.MaxLog it becomes SOURCE.log.1, in place of the one before. Each line of a file is a record:
//
//	NUMBER MICROSECONDS TEXT
//
// The numbers of a source count up from 1, across files and writers.
package spool

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/croftworks/croft/core/work"
)

// Dir is the directory of a spool.
type Dir string

func (d Dir) currentFile(source work.Source) string {
	return filepath.Join(string(d), string(source)+".log")
}

func (d Dir) previousFile(source work.Source) string {
	return d.currentFile(source) + ".1"
}

// A Fingerprint changes whenever a source gets a line, so a reader can tell cheaply that there is
// nothing new. A source without lines has the zero value.
type Fingerprint struct {
	size      int64
	modTimeNs int64
}

// Fingerprint returns the current fingerprint of a source.
func (d Dir) Fingerprint(source work.Source) Fingerprint {
	info, err := os.Stat(d.currentFile(source))
	if err != nil {
		return Fingerprint{}
	}
	return Fingerprint{size: info.Size(), modTimeNs: info.ModTime().UnixNano()}
}

// Read returns the lines of a source whose numbers are above after, as far as the spool has them.
func (d Dir) Read(source work.Source, after int64) []work.Line {
	// The current file is read first. If it becomes the previous one meanwhile, it is then read
	// twice, and not missed. Either file may be absent.
	current, _ := os.ReadFile(d.currentFile(source))
	previous, _ := os.ReadFile(d.previousFile(source))

	var lines []work.Line
	lastNumber := after
	for _, content := range [][]byte{previous, current} {
		for record := range strings.Lines(string(content)) {
			line, complete := parseRecord(source, record)
			if complete && line.Number > lastNumber {
				lines = append(lines, line)
				lastNumber = line.Number
			}
		}
	}
	return lines
}

// appendRecord appends the record of a line that was written just now.
func appendRecord(records []byte, number int64, text string) []byte {
	return fmt.Appendf(records, "%d %d %s\n", number, time.Now().UnixMicro(), text)
}

// parseRecord reads one line of a spool's file. A record that is still being written is not
// complete.
func parseRecord(source work.Source, record string) (_ work.Line, complete bool) {
	record, hasEnd := strings.CutSuffix(record, "\n")
	fields := strings.SplitN(record, " ", 3)
	if !hasEnd || len(fields) < 3 {
		return work.Line{}, false
	}

	// A damaged number is read as 0, which no reader asks for.
	number, _ := strconv.ParseInt(fields[0], 10, 64)
	microseconds, _ := strconv.ParseInt(fields[1], 10, 64)
	return work.Line{
		Source: source,
		Number: number,
		Time:   time.UnixMicro(microseconds),
		Text:   strings.ToValidUTF8(fields[2], "?"),
	}, true
}
