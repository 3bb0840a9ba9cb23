package agentclient

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/internal/watcher"
)

// WatchCalls watches for users who want to run a command with `croft exec`.
func (c *Connection) WatchCalls() watcher.Watcher[remote.Call] {
	feed := subscribe(&c.watchers, func(feed *watcher.Feed[remote.Call], event *croftv1.AttendResponse) {
		if id := event.GetExecId(); id != 0 {
			feed.Send(remote.Call(id))
		}
	})
	feed.SendAll()
	return feed
}

// Answer opens a stream for one user's call, on the agent's one connection, and returns the command
// that the user wants. It tries once. The caller must close the stream.
func (c *Connection) Answer(ctx context.Context, call remote.Call) (remote.Command, remote.AgentStream, error) {
	ctx, cancel := context.WithCancel(ctx)
	rpc, err := c.client.ServeExec(ctx)
	if err != nil {
		cancel()
		return remote.Command{}, nil, errors.Trace(err)
	}
	// The end of ctx alone would not wake a Receive that is waiting.
	context.AfterFunc(ctx, func() { _ = rpc.CloseRequest() })
	stream := execStream{rpc: rpc, cancel: cancel}

	// If Send fails, it is Receive that learns why.
	_ = rpc.Send(&croftv1.ServeExecRequest{ExecId: uint64(call)})
	first, err := rpc.Receive()
	if err != nil {
		stream.Close()
		return remote.Command{}, nil, errors.Trace(err)
	}
	return decodeCommand(first), stream, nil
}

// execStream is the agent's end of one command's input and output. It implements remote.AgentStream.
type execStream struct {
	rpc    *connect.BidiStreamForClientSimple[croftv1.ServeExecRequest, croftv1.ServeExecResponse]
	cancel context.CancelFunc
}

func (s execStream) Receive() (remote.Input, error) {
	response, err := s.rpc.Receive()
	if err != nil {
		return remote.Input{}, errors.Trace(err)
	}
	input := response.GetInput()
	return remote.Input{
		Data:   input.GetData(),
		End:    input.GetEnd(),
		Signal: input.GetSignal(),
		Size:   decodeTerminalSize(input.GetSize()),
	}, nil
}

func (s execStream) Send(output remote.Output) error {
	return s.rpc.Send(&croftv1.ServeExecRequest{Output: &croftv1.ExecOutput{
		Stdout:   output.Stdout,
		Stderr:   output.Stderr,
		Taken:    output.Taken,
		ExitCode: output.ExitCode,
	}})
}

func (s execStream) Close() {
	s.cancel()
	_ = s.rpc.CloseResponse()
}

func decodeCommand(first *croftv1.ServeExecResponse) remote.Command {
	message := first.GetCommand()
	command := remote.Command{
		Args:     message.GetArgs(),
		Terminal: decodeTerminalSize(message.GetTerminal()),
		Term:     message.GetTerm(),
		User:     message.GetUser(),
		Login:    message.GetLogin(),
		Notice:   first.GetNotice(),
	}
	if message.GetSsh() {
		command.HostKey = &remote.HostKey{Seed: first.GetHostKey(), Certificate: first.GetHostCertificate()}
	}
	return command
}

// decodeTerminalSize keeps nil, which means that there is no terminal, or no change of its size.
func decodeTerminalSize(size *croftv1.TerminalSize) *remote.Size {
	if size == nil {
		return nil
	}
	return &remote.Size{Rows: uint16(size.GetRows()), Columns: uint16(size.GetColumns())}
}
