package agentclient

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/internal/watcher"
)

// WatchCalls watches for users who want a command run.
func (c *Connection) WatchCalls() watcher.Watcher[remote.Call] {
	feed := listen(&c.feeds, func(feed *watcher.Feed[remote.Call], event *croftv1.AttendResponse) {
		if id := event.GetExecId(); id != 0 {
			feed.Send(remote.Call(id))
		}
	})
	feed.SendAll()
	return feed
}

// Answer opens a stream for a call, on the agent's one connection.
func (c *Connection) Answer(ctx context.Context, call remote.Call) (remote.Command, remote.AgentStream, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := c.client.ServeExec(ctx)
	if err != nil {
		cancel()
		return remote.Command{}, nil, errors.Trace(err)
	}
	l := line{stream: stream, cancel: cancel}
	context.AfterFunc(ctx, func() { _ = stream.CloseRequest() })     // nothing else wakes a Receive
	_ = stream.Send(&croftv1.ServeExecRequest{ExecId: uint64(call)}) // the answer has the reason
	first, err := stream.Receive()
	if err != nil {
		l.Close()
		return remote.Command{}, nil, errors.Trace(err)
	}
	command := first.GetCommand()
	return remote.Command{Args: command.GetArgs(), Terminal: decodeSize(command.GetTerminal()), Term: command.GetTerm()}, l, nil
}

type line struct {
	stream *connect.BidiStreamForClientSimple[croftv1.ServeExecRequest, croftv1.ServeExecResponse]
	cancel context.CancelFunc
}

func (l line) Receive() (remote.Input, error) {
	response, err := l.stream.Receive()
	in := response.GetInput()
	return remote.Input{Data: in.GetData(), End: in.GetEnd(), Signal: in.GetSignal(), Size: decodeSize(in.GetSize())}, errors.Trace(err)
}

func (l line) Send(out remote.Output) error {
	return l.stream.Send(&croftv1.ServeExecRequest{Output: &croftv1.ExecOutput{Stdout: out.Stdout, Stderr: out.Stderr, Taken: out.Taken, ExitCode: out.ExitCode}})
}

func (l line) Close() {
	l.cancel()
	_ = l.stream.CloseResponse()
}

func decodeSize(size *croftv1.TerminalSize) *remote.Size {
	if size == nil {
		return nil
	}
	return &remote.Size{Rows: uint16(size.GetRows()), Columns: uint16(size.GetColumns())}
}
