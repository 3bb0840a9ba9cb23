package server

import (
	"context"
	"net"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/auth"
)

// A dashboard logs in in two steps. A user with a token gets a link that has a code, and the page
// trades that code, once, for the secret of a session.

func (s controllerService) InviteToDashboard(
	ctx context.Context, _ *croftv1.InviteToDashboardRequest,
) (*croftv1.InviteToDashboardResponse, error) {
	if err := auth.CheckMayInvite(ctx); err != nil {
		return nil, err
	}
	code, err := s.state.Invite(ctx, auth.Token(ctx))
	if err != nil {
		return nil, err
	}
	return &croftv1.InviteToDashboardResponse{
		// A browser never sends the part after #, so the code reaches no proxy's log.
		Path:          "/#login=" + code,
		PublicAddress: s.publicAddress(),
	}, nil
}

// publicAddress returns the first address that the public certificate is good for, or "" if none.
func (s *Server) publicAddress() string {
	for _, address := range s.config.Discovery().Addresses {
		host, _, _ := net.SplitHostPort(address)
		if s.config.PublicCert.Covers(host) {
			return address
		}
	}
	return ""
}

func (s controllerService) OpenSession(
	ctx context.Context, r *croftv1.OpenSessionRequest,
) (*croftv1.OpenSessionResponse, error) {
	secret, err := s.state.OpenSession(ctx, r.GetCode())
	if err != nil {
		return nil, err
	}
	return &croftv1.OpenSessionResponse{Secret: secret}, nil
}

func (s controllerService) CloseSession(
	ctx context.Context, _ *croftv1.CloseSessionRequest,
) (*croftv1.CloseSessionResponse, error) {
	if err := s.state.CloseSession(ctx, auth.TokenSecret(ctx)); err != nil {
		return nil, err
	}
	return &croftv1.CloseSessionResponse{}, nil
}
