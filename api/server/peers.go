package server

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/state"
)

func (s controllerService) ListControllers(ctx context.Context, _ *croftv1.ListControllersRequest) (*croftv1.ListControllersResponse, error) {
	peers, err := s.config.State.Peers(ctx)
	if err != nil {
		return nil, err
	}
	holdings, err := s.config.State.HeldModels(ctx)
	return &croftv1.ListControllersResponse{Controllers: wire.Each(peers, func(c peer.Controller) *croftv1.Controller {
		out := &croftv1.Controller{Name: string(c.Name), Status: "running", Version: c.Version, Addresses: c.Addresses}
		if c.Term == 0 {
			out.Status = "away"
		}
		for _, h := range holdings {
			if h.Holder == c.Name && callingToken(ctx).Sees(h.Name) {
				out.Models = append(out.Models, h.Name)
			}
		}
		return out
	})}, err
}

func (s controllerService) RemoveController(ctx context.Context, r *croftv1.RemoveControllerRequest) (*croftv1.RemoveControllerResponse, error) {
	return &croftv1.RemoveControllerResponse{}, s.config.State.RemovePeer(ctx, peer.Name(r.GetName()), r.GetForce())
}

// A peerClient makes the caller's calls to another controller.
type peerClient struct {
	croftv1.ControllerServiceClient
	croftv1.ModelServiceClient
}

// elsewhere reports whether a controller is named, and is not this one.
func (s *Server) elsewhere(name peer.Name) bool { return name != "" && name != s.config.State.Name() }

// agentsController returns the one that an agent is connected to, if that is another.
func (s *Server) agentsController(ctx context.Context, m *state.Model, id machine.ID) (peer.Name, error) {
	via := s.config.Presence.Model(m.UUID()).Status(id).Via
	if via == 0 || callingUser(ctx).forwardedFor != "" {
		return "", nil
	}
	peers, err := s.config.State.Peers(ctx)
	if i := slices.IndexFunc(peers, func(c peer.Controller) bool { return c.Term == via }); i >= 0 {
		return peers[i].Name, nil
	}
	return "", err
}

// withPeer has another controller do what only it can. That one checks the caller's token again.
func (s *Server) withPeer(ctx context.Context, name peer.Name, call func(peerClient) error) error {
	to, err := s.config.State.Peer(ctx, name)
	if err != nil {
		return err
	}
	if to.Term == 0 {
		return conflictf("this needs controller %s, which is not running", name)
	}
	client := transport.NewPeerClient(to, s.config.CAFingerprint, http.Header{
		transport.AuthorizationHeader: {transport.BearerPrefix + callingUser(ctx).secret}, transport.ForwardedHeader: {callingUser(ctx).from},
	})
	defer client.Close()
	err = call(peerClient{ControllerServiceClient: croftv1.NewControllerServiceClient(client, transport.BaseURL), ModelServiceClient: croftv1.NewModelServiceClient(client, transport.BaseURL)})
	refusal, ok := errors.AsType[*connect.Error](err)
	switch {
	case !ok || ctx.Err() != nil:
		return cmp.Or(ctx.Err(), err)
	case connect.IsWireError(err):
		return connect.NewError(refusal.Code(), errors.New(refusal.Message()))
	}
	return conflictf("controller %s cannot pass this on to controller %s: %s; if that one has failed, try again in a few seconds", s.config.State.Name(), name, refusal.Message())
}

// forward passes a call on.
func forward[Request, Response any](
	ctx context.Context, s *Server, to peer.Name, rpc func(peerClient, context.Context, *Request) (*Response, error), request *Request,
) (response *Response, err error) {
	err = s.withPeer(ctx, to, func(client peerClient) (err error) {
		response, err = rpc(client, ctx, request)
		return err
	})
	return response, err
}

func (s *Server) forwardCheck(ctx context.Context, to peer.Name, r *croftv1.CheckCloudRequest, user *connect.ServerStream[croftv1.CheckCloudResponse]) error {
	return s.withPeer(ctx, to, func(client peerClient) error {
		results, err := client.CheckCloud(ctx, r)
		if err != nil {
			return err
		}
		defer func() { _ = results.Close() }()
		for err == nil && results.Receive() {
			err = user.Send(results.Msg())
		}
		return cmp.Or(err, results.Err())
	})
}

func (s *Server) forwardExec(ctx context.Context, to peer.Name, first *croftv1.ExecRequest, user *connect.BidiStream[croftv1.ExecRequest, croftv1.ExecResponse]) error {
	return s.withPeer(ctx, to, func(client peerClient) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := client.Exec(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = stream.CloseResponse() }()
		context.AfterFunc(ctx, func() { _ = stream.CloseRequest() }) // nothing else wakes a Receive
		go func() {                                                  // it ends with the request
			defer func() { _ = stream.CloseRequest() }()
			for input, err := first, error(nil); err == nil && stream.Send(input) == nil; {
				input, err = user.Receive()
			}
		}()
		for err == nil {
			var output *croftv1.ExecResponse
			if output, err = stream.Receive(); err == nil {
				err = user.Send(output)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}
