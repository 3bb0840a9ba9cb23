package server

import (
	"context"
	"io"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/state"
)

// Some calls can be served only by one controller: by the one that an agent is connected to, or by
// the one on whose host a cloud is. Any other controller forwards such a call, with the user's token.

// A peerClient makes calls to another controller, in the name of the user who is calling.
type peerClient struct {
	croftv1.ControllerServiceClient
	croftv1.ModelServiceClient
}

// isAnotherController reports whether a name is not empty, and not this controller's.
func (s *Server) isAnotherController(name peer.Name) bool {
	return name != "" && name != s.state.Name()
}

// controllerOfAgent returns the other controller to which a call about an agent must be forwarded,
// or "" if this controller is to serve the call.
func (s *Server) controllerOfAgent(ctx context.Context, m *state.Model, id machine.ID) (peer.Name, error) {
	// A call is forwarded only once. Two controllers may each believe that the other has the agent.
	if auth.WasForwarded(ctx) {
		return "", nil
	}
	// Presence knows another controller by the term of its lease.
	term := s.config.Agents.Model(m.UUID()).Status(id).Via
	if term == 0 {
		return "", nil
	}
	peers, err := s.state.Peers(ctx)
	if err != nil {
		return "", err
	}
	for _, controller := range peers {
		if controller.Term == term {
			return controller.Name, nil
		}
	}
	return "", nil
}

// forward passes a unary call on to another controller. The rpc is a method such as peerClient.Apply.
func forward[Request, Response any](
	ctx context.Context,
	s *Server,
	to peer.Name,
	rpc func(peerClient, context.Context, *Request) (*Response, error),
	request *Request,
) (*Response, error) {
	var response *Response
	err := s.withPeer(ctx, to, func(client peerClient) error {
		var err error
		response, err = rpc(client, ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// withPeer calls use with a client of another controller, and returns its error as the user is to
// see it.
func (s *Server) withPeer(ctx context.Context, name peer.Name, use func(peerClient) error) error {
	controller, err := s.state.Peer(ctx, name)
	if err != nil {
		return err
	}
	if !isRunning(controller) {
		return apierror.Conflictf("this needs controller %s, which is not running", name)
	}

	httpClient := transport.NewPeerClient(controller, s.config.CAFingerprint, auth.ForwardingHeaders(ctx))
	defer httpClient.CloseIdle()
	err = use(peerClient{
		ControllerServiceClient: croftv1.NewControllerServiceClient(httpClient, transport.BaseURL),
		ModelServiceClient:      croftv1.NewModelServiceClient(httpClient, transport.BaseURL),
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}

	failure, isCallError := errors.AsType[*connect.Error](err)
	if !isCallError {
		return err
	}
	if peerAnswered := connect.IsWireError(err); peerAnswered {
		// A new error has the same code and message, without the headers of the peer's answer.
		return connect.NewError(failure.Code(), errors.New(failure.Message()))
	}
	return apierror.Conflictf("controller %s cannot pass this on to controller %s: %s; "+
		"if that one has failed, try again in a few seconds", s.state.Name(), name, failure.Message())
}

// forwardCloudCheck passes CheckCloud on to another controller, and its results back to the user.
func (s *Server) forwardCloudCheck(
	ctx context.Context, to peer.Name, r *croftv1.CheckCloudRequest, user *cloudCheckStream,
) error {
	return s.withPeer(ctx, to, func(client peerClient) error {
		results, err := client.CheckCloud(ctx, r)
		if err != nil {
			return err
		}
		defer func() { _ = results.Close() }()
		for results.Receive() {
			if err := user.Send(results.Msg()); err != nil {
				return err
			}
		}
		return results.Err()
	})
}

// peerExecStream is the stream of an Exec that has been forwarded to another controller.
type peerExecStream = connect.BidiStreamForClientSimple[croftv1.ExecRequest, croftv1.ExecResponse]

// forwardExec passes Exec on to another controller. The user's first message has been read already.
func (s *Server) forwardExec(
	ctx context.Context, to peer.Name, first *croftv1.ExecRequest, user agentconn.UserStream,
) error {
	return s.withPeer(ctx, to, func(client peerClient) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		forwarded, err := client.Exec(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = forwarded.CloseResponse() }()
		// The end of ctx alone would not wake a Receive that is waiting.
		context.AfterFunc(ctx, func() { _ = forwarded.CloseRequest() })

		// This goroutine ends when the handler returns, since that ends the user's stream.
		go copyExecInput(forwarded, first, user)
		return copyExecOutput(user, forwarded)
	})
}

// copyExecInput sends the first message, and then all that the user sends, until either stream ends.
func copyExecInput(to *peerExecStream, first *croftv1.ExecRequest, from agentconn.UserStream) {
	defer func() { _ = to.CloseRequest() }()
	message := first
	for {
		if err := to.Send(message); err != nil {
			return
		}
		next, err := from.Receive()
		if err != nil {
			return
		}
		message = next
	}
}

func copyExecOutput(to agentconn.UserStream, from *peerExecStream) error {
	for {
		message, err := from.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := to.Send(message); err != nil {
			return err
		}
	}
}
