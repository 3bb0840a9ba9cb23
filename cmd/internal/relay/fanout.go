package relay

import (
	"bytes"
	"io"
	"sync"

	"github.com/juju/errors"
)

// maxShared is how much input the commands on a pool can have. All of it is kept, for
// those that start late.
const maxShared = 64 << 20

// Shared is input that many read, each all of it.
type Shared struct {
	grown *sync.Cond
	data  []byte
	err   error
}

// Share begins to read a source. Nil is an empty one.
func Share(source io.Reader) *Shared {
	s := &Shared{grown: sync.NewCond(&sync.Mutex{})}
	if source == nil {
		s.err = io.EOF
		return s
	}
	go func() { // it ends with the source, or with the process
		for buffer := make([]byte, 64<<10); s.err == nil; s.grown.Broadcast() {
			n, err := source.Read(buffer)
			s.grown.L.Lock()
			if s.data, s.err = append(s.data, buffer[:n]...), err; len(s.data) > maxShared {
				s.err = errors.Errorf("a pool takes at most %d MiB", maxShared>>20)
			}
			s.grown.L.Unlock()
		}
	}()
	return s
}

// Reader returns a reader that is at the beginning.
func (s *Shared) Reader() io.Reader { return &sharedReader{Shared: s} }

type sharedReader struct {
	*Shared
	at int
}

func (r *sharedReader) Read(p []byte) (int, error) {
	r.grown.L.Lock()
	defer r.grown.L.Unlock()
	for r.at == len(r.data) && r.err == nil {
		r.grown.Wait()
	}
	if r.at == len(r.data) {
		return 0, r.err
	}
	n := copy(p, r.data[r.at:])
	r.at += n
	return n, nil
}

// Prefixed returns a writer of whole lines, each after a prefix, while it holds a lock.
// Closing it ends a line that has begun.
func Prefixed(w io.Writer, prefix string, lock sync.Locker) io.WriteCloser {
	return &prefixer{w: w, prefix: prefix, lock: lock}
}

type prefixer struct {
	w       io.Writer
	prefix  string
	lock    sync.Locker
	partial []byte
}

func (p *prefixer) Write(data []byte) (int, error) {
	const maxLine = 1 << 20
	if p.partial = append(p.partial, data...); len(p.partial) > maxLine {
		p.partial = append(p.partial, '\n')
	}
	whole := bytes.LastIndexByte(p.partial, '\n') + 1
	var out []byte
	for line := range bytes.Lines(p.partial[:whole]) {
		out = append(append(out, p.prefix...), line...)
	}
	p.partial = p.partial[whole:]
	p.lock.Lock()
	defer p.lock.Unlock()
	return len(data), write(p.w, out)
}

func (p *prefixer) Close() (err error) {
	if len(p.partial) > 0 {
		_, err = p.Write([]byte{'\n'})
	}
	return err
}
