package agentconn

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/bidi"
	"github.com/croftworks/croft/state"
)

// UserStream is the user's end of a tunnel.
type UserStream interface {
	Receive() (*croftv1.ExecRequest, error)
	Send(*croftv1.ExecResponse) error
}

// AgentStream is the agent's end of a tunnel.
type AgentStream = connect.BidiStream[croftv1.ServeExecRequest, croftv1.ServeExecResponse]

// A tunnel connects a user's stream to the stream that an agent opens for that user's command. The
// handler of each stream sends only on its own stream. It passes what it receives to the other
// handler through a channel, which is closed when its stream ends.
type tunnel struct {
	// order is the first message to the agent, which has the command.
	order     *croftv1.ServeExecResponse
	fromUser  chan *croftv1.ExecRequest
	fromAgent chan *croftv1.ServeExecRequest
}

// Exec serves the user's end of a tunnel: it has a connected agent run a command, and sends the
// command's output to the user. It returns when the command has ended, or either stream has.
func (h *Hub) Exec(ctx context.Context, agent AgentID, order *croftv1.ServeExecResponse, user UserStream) error {
	t := &tunnel{
		order:     order,
		fromUser:  make(chan *croftv1.ExecRequest),
		fromAgent: make(chan *croftv1.ServeExecRequest),
	}
	id, err := h.tunnels.add(agent, t)
	if err != nil {
		return err
	}
	defer h.tunnels.remove(agent, id)
	go bidi.ReceiveInto(ctx, user, t.fromUser)

	// Only the agent's first message has a timeout. After that, a command may be silent for ever.
	message, err := ask(ctx, h, agent, request{tunnelID: id}, t.fromAgent)
	if err != nil {
		return err
	}
	// A nil message means that the channel is closed, because the agent's stream has ended.
	for message != nil {
		output := message.GetOutput()
		if err := user.Send(&croftv1.ExecResponse{Output: output}); err != nil {
			return errors.Trace(err)
		}
		if hasExited := output != nil && output.ExitCode != nil; hasExited {
			return nil
		}
		select {
		case message = <-t.fromAgent:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if order.GetCommand().GetSsh() {
		return nil // The client knows by its protocol whether that was the end.
	}
	return apierror.Conflictf("lost the agent of machine %s before the command ended", agent.Machine)
}

// ServeExec serves the agent's end of a tunnel: it sends the agent the command, and then the user's
// input. It returns when either stream has ended.
func (h *Hub) ServeExec(ctx context.Context, agent *state.Agent, stream *AgentStream) error {
	first, err := stream.Receive()
	if err != nil {
		return errors.Trace(err)
	}
	t, err := h.tunnels.take(idOf(agent), tunnelID(first.GetExecId()))
	if err != nil {
		return err
	}
	go bidi.ReceiveInto(ctx, stream, t.fromAgent)

	if err := stream.Send(t.order); err != nil {
		return errors.Trace(err)
	}
	for {
		select {
		case message, open := <-t.fromUser:
			if !open {
				return nil
			}
			if err := stream.Send(&croftv1.ServeExecResponse{Input: message.GetInput()}); err != nil {
				return errors.Trace(err)
			}
		case <-ctx.Done():
			return errors.Trace(ctx.Err())
		}
	}
}
