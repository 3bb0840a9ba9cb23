// Package relay is the client's side of croft exec. It joins this process's input, output and
// signals to a command on a machine. Begin with Command.Run. SharedInput and PrefixWriter let the
// commands on all of a pool's machines share one input and one output.
package relay

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/term"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
)

// The size that a remote terminal gets when the local input is no terminal.
const (
	defaultRows    = 24
	defaultColumns = 80
)

// Command is a command, and the machine to run it on.
type Command struct {
	Client  croftv1.ModelServiceClient
	Model   string
	Machine string
	Args    []string

	// User and Login are as in croftv1.ExecCommand.
	User  string
	Login bool

	// Pool is set in the place of Machine for a machine that is claimed for this command, for at most Lifetime.
	Pool     string
	Lifetime *durationpb.Duration

	// terminalSize returns the size that the command's terminal should have now. It is nil for a
	// command that runs without a terminal.
	terminalSize func() *croftv1.TerminalSize
}

// RunOnTerminal is like Run, but gives the command a terminal. If stdin is a terminal, the
// command's terminal follows its size, and gets each key as it is pressed.
func (c Command) RunOnTerminal(ctx context.Context, stdin *os.File, stdout io.Writer) (int, error) {
	fd := int(stdin.Fd())
	c.terminalSize = func() *croftv1.TerminalSize { return sizeOfTerminal(fd) }

	// MakeRaw fails if stdin is no terminal, and then there is nothing to restore.
	if previousMode, err := term.MakeRaw(fd); err == nil {
		defer func() { _ = term.Restore(fd, previousMode) }()
	}
	return c.Run(ctx, stdin, stdout, stdout)
}

func sizeOfTerminal(fd int) *croftv1.TerminalSize {
	columns, rows, _ := term.GetSize(fd) // After a failure, neither is positive.
	if rows <= 0 {
		rows = defaultRows
	}
	if columns <= 0 {
		columns = defaultColumns
	}
	return &croftv1.TerminalSize{Rows: uint32(rows), Columns: uint32(columns)}
}

// Run runs the command, and returns its exit code. Once the command has started, the end of ctx no
// longer ends it. The signal that ended ctx is passed to the command, which decides what to do.
func (c Command) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return 0, errors.Trace(err)
	}

	// The call has a context of its own, which ctx cancels only until detachFromCtx is called.
	callCtx, hangUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer hangUp(nil)
	stream, err := c.Client.Exec(callCtx)
	if err != nil {
		return 0, err
	}
	defer func() {
		hangUp(nil)
		_ = stream.CloseResponse()
	}()
	detachFromCtx := context.AfterFunc(ctx, func() { hangUp(ctx.Err()) })

	_ = stream.Send(c.startRequest()) // If this fails, Receive returns the reason.
	input := newInputSender(stream, c.terminalSize)
	go input.sendUntilDone(callCtx, signals)

	started := false
	for {
		response, err := stream.Receive()
		if err != nil {
			if cause := context.Cause(callCtx); cause != nil {
				return 0, cause
			}
			return 0, err
		}

		// The first response says that the command has started.
		if !started {
			started = true
			if detachedInTime := detachFromCtx(); detachedInTime {
				// This goroutine ends with the call, or with the process if stdin stays open.
				go func() {
					if err := input.readStdin(callCtx, stdin); err != nil {
						hangUp(errors.Annotate(err, "cannot read the input"))
					}
				}()
			}
		}

		output := response.GetOutput()
		if output.GetTaken() {
			input.acknowledge()
		}
		if err := writeOutput(output, stdout, stderr); err != nil {
			return 0, errors.Annotate(err, "cannot write the output")
		}
		if output != nil && output.ExitCode != nil {
			return int(output.GetExitCode()), nil
		}
	}
}

// startRequest returns the first request of a call, which says what to run and where.
func (c Command) startRequest() *croftv1.ExecRequest {
	command := &croftv1.ExecCommand{Args: c.Args, User: c.User, Login: c.Login}
	if c.terminalSize != nil {
		command.Terminal = c.terminalSize()
		command.Term = cmp.Or(os.Getenv("TERM"), "xterm")
	}
	return &croftv1.ExecRequest{Model: c.Model, Machine: c.Machine, Pool: c.Pool, Lifetime: c.Lifetime, Command: command}
}

func writeOutput(output *croftv1.ExecOutput, stdout, stderr io.Writer) error {
	if err := writeUnlessEmpty(stdout, output.GetStdout()); err != nil {
		return err
	}
	return writeUnlessEmpty(stderr, output.GetStderr())
}

func writeUnlessEmpty(w io.Writer, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	_, err := w.Write(data)
	return err
}
