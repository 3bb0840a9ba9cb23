package relay

import (
	"io"
	"sync"

	"github.com/juju/errors"
)

// maxSharedInput is the most input that the commands on a pool can be given. All of the input is
// kept in memory, for the commands that start late.
const maxSharedInput = 64 << 20

// SharedInput reads one source, and lets any number of readers each read all of it.
type SharedInput struct {
	mu sync.Mutex

	// changed is signalled when data has grown, or err has been set.
	changed *sync.Cond

	// data is all that has been read so far, and err is why there will be no more.
	data []byte
	err  error
}

// ShareInput begins to read a source in the background. The reading ends with the source, or with
// the process.
func ShareInput(source io.Reader) *SharedInput {
	input := &SharedInput{}
	input.changed = sync.NewCond(&input.mu)
	go input.readAll(source)
	return input
}

func (s *SharedInput) readAll(source io.Reader) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := source.Read(buffer)
		if ended := s.record(buffer[:n], err); ended {
			return
		}
	}
}

// record stores the result of one read, and wakes the readers.
func (s *SharedInput) record(data []byte, err error) (ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.data = append(s.data, data...)
	s.err = err
	if len(s.data) > maxSharedInput {
		s.err = errors.Errorf("a pool takes at most %d MiB", maxSharedInput>>20)
	}
	s.changed.Broadcast()
	return s.err != nil
}

// NewReader returns a reader that starts at the beginning of the input.
func (s *SharedInput) NewReader() io.Reader {
	return &sharedInputReader{input: s}
}

// sharedInputReader is one reader's position in a SharedInput.
type sharedInputReader struct {
	input  *SharedInput
	offset int
}

func (r *sharedInputReader) Read(p []byte) (int, error) {
	input := r.input
	input.mu.Lock()
	defer input.mu.Unlock()

	for r.offset == len(input.data) {
		if input.err != nil {
			return 0, input.err
		}
		input.changed.Wait()
	}
	n := copy(p, input.data[r.offset:])
	r.offset += n
	return n, nil
}
