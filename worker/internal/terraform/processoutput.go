package terraform

import (
	"bufio"
	"io"
	"os"
	"time"

	"github.com/juju/errors"
)

const (
	// maxLineSize is how much of a line of output is kept. The rest is only counted.
	maxLineSize = 1 << 20

	readBufferSize = 64 << 10
)

// Follow calls handle for each line of the process's output, from the first, as the lines appear.
// It returns once the process has ended and all its output is read, so Supervise must be running.
func (p *Process) Follow(handle func(Event)) error {
	file, err := os.Open(p.path(outputExtension))
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	output := outputScanner{reader: bufio.NewReaderSize(file, readBufferSize), handle: handle}
	for {
		if err := output.scanToEnd(); err != nil {
			return err
		}
		select {
		case <-p.ended:
			return output.finish()
		case <-time.After(pollInterval):
		}
	}
}

// An outputScanner turns a file that is still growing into one event for each line.
type outputScanner struct {
	reader *bufio.Reader
	handle func(Event)

	// line is what has been read of the current line, up to maxLineSize.
	line []byte

	// lineStart is the offset of the current line, and offset is how much of the file has been
	// read.
	lineStart, offset int64
}

// scanToEnd reads all that the file has now. It keeps a last line that has no line break yet.
func (s *outputScanner) scanToEnd() error {
	for {
		piece, err := s.reader.ReadSlice('\n')
		s.offset += int64(len(piece))
		room := maxLineSize - len(s.line)
		s.line = append(s.line, piece[:min(len(piece), room)]...)

		switch {
		case err == nil:
			s.emitLine()
		case errors.Is(err, bufio.ErrBufferFull):
			// The line goes on in the next piece.
		case errors.Is(err, io.EOF):
			return nil
		default:
			return errors.Trace(err)
		}
	}
}

// finish reads the rest of a file that will grow no more, with a last line that has no line break.
func (s *outputScanner) finish() error {
	if err := s.scanToEnd(); err != nil {
		return err
	}
	if len(s.line) > 0 {
		s.emitLine()
	}
	return nil
}

func (s *outputScanner) emitLine() {
	event := parseEvent(s.line)
	event.EndOffset = s.offset
	event.CutBytes = s.offset - s.lineStart - int64(len(s.line))
	s.handle(event)

	s.line = s.line[:0]
	s.lineStart = s.offset
}
