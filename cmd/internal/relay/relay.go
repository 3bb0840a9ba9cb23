// Package relay joins this process's input, output and signals to a command on a machine.
package relay

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/croftworks/croft/api/croftv1"
)

// Target is a command, and where to run it.
type Target struct {
	Client         croftv1.ModelServiceClient
	Model, Machine string
	Args           []string

	// size returns that of its terminal, if it has one.
	size func() *croftv1.TerminalSize
}

// RunOnTerminal runs the command on a terminal, which follows stdin if that is one.
func (t Target) RunOnTerminal(ctx context.Context, stdin *os.File, stdout io.Writer) (code int, err error) {
	fd := int(stdin.Fd())
	t.size = func() *croftv1.TerminalSize {
		columns, rows, _ := term.GetSize(fd)
		return &croftv1.TerminalSize{Rows: uint32(cmp.Or(max(0, rows), 24)), Columns: uint32(cmp.Or(max(0, columns), 80))}
	}
	if was, err := term.MakeRaw(fd); err == nil {
		defer func() { _ = term.Restore(fd, was) }()
	}
	return t.Run(ctx, stdin, stdout, stdout)
}

// Run runs the command, and returns its exit code. Once it has started, ctx no longer ends it:
// the signal that ends ctx goes to the command, which decides.
func (t Target) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (code int, err error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return 0, errors.Trace(err)
	}
	call, hangUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer hangUp(nil)
	stream, err := t.Client.Exec(call)
	if err != nil {
		return 0, err
	}
	defer func() { hangUp(nil); _ = stream.CloseResponse() }()
	started := context.AfterFunc(ctx, func() { hangUp(ctx.Err()) })
	command := &croftv1.ExecCommand{Args: t.Args}
	if t.size != nil {
		command.Terminal, command.Term = t.size(), cmp.Or(os.Getenv("TERM"), "xterm")
	}
	_ = stream.Send(&croftv1.ExecRequest{Model: t.Model, Machine: t.Machine, Command: command}) // the answer has the reason

	typed, taken := make(chan *croftv1.ExecInput), make(chan struct{}, 1)
	go t.tell(call, stream, typed, signals)
	for first := true; ; first = false {
		response, err := stream.Receive()
		if err != nil {
			return 0, cmp.Or(context.Cause(call), err)
		}
		if first && started() {
			go func() { // it ends with the call, or with the process if stdin stays open
				if err := read(call, stdin, typed, taken); err != nil {
					hangUp(errors.Annotate(err, "cannot read the input"))
				}
			}()
		}
		output := response.GetOutput()
		if output.GetTaken() {
			taken <- struct{}{}
		}
		if err := write(stdout, output.GetStdout()); err != nil {
			return 0, errors.Annotate(err, "cannot write the output")
		}
		if err := write(stderr, output.GetStderr()); err != nil {
			return 0, errors.Annotate(err, "cannot write the output")
		}
		if output != nil && output.ExitCode != nil {
			return int(output.GetExitCode()), nil
		}
	}
}

func write(w io.Writer, data []byte) (err error) {
	if len(data) > 0 {
		_, err = w.Write(data)
	}
	return err
}

type sender interface {
	Send(*croftv1.ExecRequest) error
	CloseRequest() error
}

// tell sends what is typed, and signals, until ctx ends.
func (t Target) tell(ctx context.Context, stream sender, typed <-chan *croftv1.ExecInput, signals <-chan os.Signal) {
	defer func() { _ = stream.CloseRequest() }()
	for {
		in := &croftv1.ExecInput{}
		select {
		case <-ctx.Done():
			return
		case in = <-typed:
		case got := <-signals:
			if got != syscall.SIGWINCH {
				in.Signal = unix.SignalName(got.(syscall.Signal))
			} else if t.size != nil {
				in.Size = t.size()
			}
		}
		_ = stream.Send(&croftv1.ExecRequest{Input: in}) // whoever receives hears of it
	}
}

// read passes on each piece of stdin once the one before has been taken.
func read(ctx context.Context, stdin io.Reader, typed chan<- *croftv1.ExecInput, taken <-chan struct{}) error {
	for {
		buffer := make([]byte, 128<<10)
		n, err := stdin.Read(buffer)
		ended := errors.Is(err, io.EOF) || errors.Is(err, syscall.EBADF) // as under nohup
		if err != nil && !ended {
			return err
		}
		select {
		case typed <- &croftv1.ExecInput{Data: buffer[:n], End: err != nil}:
		case <-ctx.Done():
		}
		if n > 0 {
			select {
			case <-taken:
			case <-ctx.Done():
			}
		}
		if ended || ctx.Err() != nil {
			return nil //nolint:nilerr // neither is a failure to read
		}
	}
}
