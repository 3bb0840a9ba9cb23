package server

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/access"
)

func (s controllerService) CreateToken(ctx context.Context, r *croftv1.CreateTokenRequest) (*croftv1.CreateTokenResponse, error) {
	token := access.Token{
		Name: r.GetName(), Role: access.Role(r.GetRole()), Tags: r.GetTags(),
		Models: slices.Compact(slices.Sorted(slices.Values(r.GetModels()))), Expires: wire.DecodeTime(r.GetExpires()),
	}
	if r.GetExpires() != nil && !token.Expires.After(time.Now()) {
		return nil, invalid(errors.New("the token would have expired already"))
	}
	secret, err := s.config.State.CreateToken(ctx, token)
	return &croftv1.CreateTokenResponse{Secret: secret, Addresses: s.config.Reach().Addresses, CaFingerprint: s.config.CAFingerprint}, err
}

func (s controllerService) ListTokens(ctx context.Context, _ *croftv1.ListTokensRequest) (*croftv1.ListTokensResponse, error) {
	tokens, err := s.config.State.Tokens(ctx)
	return &croftv1.ListTokensResponse{Tokens: wire.Each(tokens, encodeToken)}, err
}

func encodeToken(t access.Token) *croftv1.Token {
	out := &croftv1.Token{Name: t.Name, Role: string(t.Role), Tags: t.Tags, Models: t.Models, Created: wire.EncodeTime(t.Created), Expires: wire.EncodeTime(t.Expires)}
	if t.Controller != "" {
		out.Controller = new(string(t.Controller))
	}
	return out
}

func (s controllerService) RevokeToken(ctx context.Context, r *croftv1.RevokeTokenRequest) (*croftv1.RevokeTokenResponse, error) {
	return &croftv1.RevokeTokenResponse{}, s.config.State.RevokeToken(ctx, r.GetName())
}

func (s controllerService) InviteToDashboard(ctx context.Context, _ *croftv1.InviteToDashboardRequest) (*croftv1.InviteToDashboardResponse, error) {
	if callingToken(ctx).Session {
		return nil, forbiddenf("a dashboard cannot log another in; get a link with: croft dashboard")
	}
	code, err := s.config.State.Invite(ctx, callingToken(ctx))
	// A browser sends no fragment, so the code reaches no proxy's log.
	out := &croftv1.InviteToDashboardResponse{Path: "/#login=" + code}
	for _, address := range slices.Backward(s.config.Reach().Addresses) {
		if host, _, _ := net.SplitHostPort(address); s.config.Public.Covers(host) {
			out.PublicAddress = address
		}
	}
	return out, err
}

func (s controllerService) OpenSession(ctx context.Context, r *croftv1.OpenSessionRequest) (*croftv1.OpenSessionResponse, error) {
	secret, err := s.config.State.OpenSession(ctx, r.GetCode())
	return &croftv1.OpenSessionResponse{Secret: secret}, err
}

func (s controllerService) CloseSession(ctx context.Context, _ *croftv1.CloseSessionRequest) (*croftv1.CloseSessionResponse, error) {
	return &croftv1.CloseSessionResponse{}, s.config.State.CloseSession(ctx, callingUser(ctx).secret)
}
