package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/access"
)

func (s controllerService) CreateToken(ctx context.Context, r *croftv1.CreateTokenRequest) (*croftv1.CreateTokenResponse, error) {
	secret, err := s.config.State.CreateToken(ctx, access.Token{Name: r.GetName(), Role: access.Role(r.GetRole()), Tags: r.GetTags()})
	return &croftv1.CreateTokenResponse{Secret: secret, Addresses: s.config.Addresses, CaFingerprint: s.config.CAFingerprint}, err
}

func (s controllerService) ListTokens(ctx context.Context, _ *croftv1.ListTokensRequest) (*croftv1.ListTokensResponse, error) {
	tokens, err := s.config.State.Tokens(ctx)
	return &croftv1.ListTokensResponse{Tokens: wire.Each(tokens, func(t access.Token) *croftv1.Token {
		return &croftv1.Token{Name: t.Name, Role: string(t.Role), Tags: t.Tags, Created: wire.EncodeTime(t.Created)}
	})}, err
}

func (s controllerService) RevokeToken(ctx context.Context, r *croftv1.RevokeTokenRequest) (*croftv1.RevokeTokenResponse, error) {
	return &croftv1.RevokeTokenResponse{}, s.config.State.RevokeToken(ctx, r.GetName())
}
