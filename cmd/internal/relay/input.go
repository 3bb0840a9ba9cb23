package relay

import (
	"context"
	"io"
	"os"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/api/croftv1"
)

// chunkSize is the most input that one request carries.
const chunkSize = 128 << 10

// requestStream is the sending half of an Exec call.
type requestStream interface {
	Send(*croftv1.ExecRequest) error
	CloseRequest() error
}

// An inputSender sends standard input, signals and changes of the terminal's size to a command.
//
// Only one chunk of standard input is on its way at a time. So a command that reads nothing cannot
// fill the stream, and signals still reach it.
type inputSender struct {
	stream requestStream

	// terminalSize is nil for a command that runs without a terminal.
	terminalSize func() *croftv1.TerminalSize

	// chunks carries standard input from readStdin to sendUntilDone, which alone uses the stream.
	chunks chan *croftv1.ExecInput

	// acknowledged tells readStdin that the command has taken the last chunk.
	acknowledged chan struct{}
}

func newInputSender(stream requestStream, terminalSize func() *croftv1.TerminalSize) *inputSender {
	return &inputSender{
		stream:       stream,
		terminalSize: terminalSize,
		chunks:       make(chan *croftv1.ExecInput),
		acknowledged: make(chan struct{}, 1),
	}
}

// acknowledge records that the command has taken the last chunk, so that the next can be read.
func (s *inputSender) acknowledge() {
	s.acknowledged <- struct{}{}
}

// sendUntilDone sends the chunks of standard input, and the signals, until ctx ends.
func (s *inputSender) sendUntilDone(ctx context.Context, signals <-chan os.Signal) {
	defer func() { _ = s.stream.CloseRequest() }()
	for {
		var input *croftv1.ExecInput
		select {
		case <-ctx.Done():
			return
		case input = <-s.chunks:
		case received := <-signals:
			input = s.inputForSignal(received.(syscall.Signal))
		}
		// If this fails, the receiving half of the stream returns the reason.
		_ = s.stream.Send(&croftv1.ExecRequest{Input: input})
	}
}

// inputForSignal returns what a command is told when this process gets a signal. SIGWINCH, which
// says that the local terminal was resized, is not passed on as a signal.
func (s *inputSender) inputForSignal(received syscall.Signal) *croftv1.ExecInput {
	switch {
	case received != syscall.SIGWINCH:
		return &croftv1.ExecInput{Signal: unix.SignalName(received)}
	case s.terminalSize != nil:
		return &croftv1.ExecInput{Size: s.terminalSize()}
	default:
		return &croftv1.ExecInput{}
	}
}

// readStdin hands stdin to sendUntilDone chunk by chunk, until stdin or ctx ends. It returns an
// error only if reading fails.
func (s *inputSender) readStdin(ctx context.Context, stdin io.Reader) error {
	for {
		buffer := make([]byte, chunkSize)
		n, err := stdin.Read(buffer)
		// Under nohup, stdin is open only for writing. That counts as an empty input.
		ended := errors.Is(err, io.EOF) || errors.Is(err, syscall.EBADF)
		if err != nil && !ended {
			return err
		}

		delivered := s.deliver(ctx, &croftv1.ExecInput{Data: buffer[:n], End: ended})
		if ended || !delivered {
			return nil
		}
	}
}

// deliver has a chunk sent, and waits until the command has taken it. It returns false if ctx
// ends first.
func (s *inputSender) deliver(ctx context.Context, chunk *croftv1.ExecInput) bool {
	select {
	case s.chunks <- chunk:
	case <-ctx.Done():
		return false
	}

	// A chunk without data is not acknowledged.
	if len(chunk.GetData()) > 0 {
		select {
		case <-s.acknowledged:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
