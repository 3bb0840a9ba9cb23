package relay

import (
	"bytes"
	"io"
	"sync"
)

// maxPending is how much output a PrefixWriter holds back before it breaks the line by itself.
const maxPending = 1 << 20

// A PrefixWriter passes on only whole lines, each after a prefix. Several of them can share one
// destination and one lock, and their lines are then never mixed up.
type PrefixWriter struct {
	destination io.Writer
	prefix      string
	lock        sync.Locker

	// pending is the beginning of a line whose newline has not been written yet.
	pending []byte
}

// NewPrefixWriter returns a writer that holds lock whenever it writes to destination.
func NewPrefixWriter(destination io.Writer, prefix string, lock sync.Locker) *PrefixWriter {
	return &PrefixWriter{destination: destination, prefix: prefix, lock: lock}
}

// Write implements io.Writer.
func (w *PrefixWriter) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	if len(w.pending) > maxPending {
		w.pending = append(w.pending, '\n')
	}

	endOfWholeLines := bytes.LastIndexByte(w.pending, '\n') + 1
	var prefixed []byte
	for line := range bytes.Lines(w.pending[:endOfWholeLines]) {
		prefixed = append(prefixed, w.prefix...)
		prefixed = append(prefixed, line...)
	}
	w.pending = w.pending[endOfWholeLines:]

	w.lock.Lock()
	defer w.lock.Unlock()
	return len(data), writeUnlessEmpty(w.destination, prefixed)
}

// Flush ends a line that lacks its newline, and passes it on.
func (w *PrefixWriter) Flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	_, err := w.Write([]byte{'\n'})
	return err
}
