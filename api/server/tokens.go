package server

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
)

func (s controllerService) CreateToken(
	ctx context.Context, r *croftv1.CreateTokenRequest,
) (*croftv1.CreateTokenResponse, error) {
	token := access.Token{
		Name:    r.GetName(),
		Role:    access.Role(r.GetRole()),
		Tags:    r.GetTags(),
		Models:  slices.Compact(slices.Sorted(slices.Values(r.GetModels()))),
		Expires: wire.DecodeTime(r.GetExpires()),
	}
	if r.GetExpires() != nil && !token.Expires.After(time.Now()) {
		return nil, apierror.Invalidf("the token would have expired already")
	}
	secret, err := s.state.CreateToken(ctx, token)
	if err != nil {
		return nil, err
	}
	return &croftv1.CreateTokenResponse{
		Secret:        secret,
		Addresses:     s.config.Discovery().Addresses,
		CaFingerprint: s.config.CAFingerprint,
	}, nil
}

func (s controllerService) ListTokens(
	ctx context.Context, _ *croftv1.ListTokensRequest,
) (*croftv1.ListTokensResponse, error) {
	tokens, err := s.state.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListTokensResponse{Tokens: wire.Each(tokens, encodeToken)}, nil
}

func (s controllerService) RevokeToken(
	ctx context.Context, r *croftv1.RevokeTokenRequest,
) (*croftv1.RevokeTokenResponse, error) {
	if err := s.state.RevokeToken(ctx, r.GetName()); err != nil {
		return nil, err
	}
	return &croftv1.RevokeTokenResponse{}, nil
}

func encodeToken(token access.Token) *croftv1.Token {
	return &croftv1.Token{
		Name:       token.Name,
		Role:       string(token.Role),
		Tags:       token.Tags,
		Models:     token.Models,
		Created:    wire.EncodeTime(token.Created),
		Expires:    wire.EncodeTime(token.Expires),
		Controller: wire.Optional(string(token.Controller)),
		Grants:     wire.Each(token.Grants, access.Grant.String),
	}
}
