package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/internal/signing"
	"github.com/croftworks/croft/state"
)

// This file gives jobs their identity tokens, and publishes what a cloud needs to verify those.

// ownIssuer returns the issuer of a controller for which no admin has set one.
func (s *Server) ownIssuer() identity.Issuer {
	addresses := s.config.Discovery().Addresses
	if len(addresses) == 0 {
		return ""
	}
	return identity.Issuer("https://" + addresses[0])
}

func (s deliveryService) GetIdentityToken(
	ctx context.Context, _ *croftv1.GetIdentityTokenRequest,
) (*croftv1.GetIdentityTokenResponse, error) {
	token, err := auth.Job(ctx).IdentityToken(ctx, s.ownIssuer())
	if err != nil {
		return nil, err
	}
	return &croftv1.GetIdentityTokenResponse{Token: token}, nil
}

func (s controllerService) GetIssuer(ctx context.Context, _ *croftv1.GetIssuerRequest) (*croftv1.GetIssuerResponse, error) {
	issuer, err := s.state.Issuer(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.GetIssuerResponse{Issuer: s.encodeIssuer(issuer)}, nil
}

func (s controllerService) SetIssuer(ctx context.Context, r *croftv1.SetIssuerRequest) (*croftv1.SetIssuerResponse, error) {
	var url identity.Issuer
	if r.GetUrl() != "" {
		var err error
		url, err = identity.ParseIssuer(r.GetUrl())
		if err != nil {
			return nil, apierror.Invalid(err)
		}
	}
	if err := s.state.SetIssuer(ctx, url); err != nil {
		return nil, err
	}
	issuer, err := s.state.Issuer(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.SetIssuerResponse{Issuer: s.encodeIssuer(issuer)}, nil
}

func (s controllerService) RotateIssuerKeys(
	ctx context.Context, r *croftv1.RotateIssuerKeysRequest,
) (*croftv1.RotateIssuerKeysResponse, error) {
	change := s.state.RotateIdentityKeys
	if r.GetRevoke() {
		change = s.state.RevokeIdentityKeys
	}
	issuer, err := change(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.RotateIssuerKeysResponse{Issuer: s.encodeIssuer(issuer)}, nil
}

func (s *Server) encodeIssuer(issuer state.Issuer) *croftv1.Issuer {
	message := &croftv1.Issuer{Url: string(cmp.Or(issuer.URL, s.ownIssuer()))}
	for _, key := range issuer.Keys {
		encoded := &croftv1.IssuerKey{Id: key.ID(), Status: string(key.Status), Created: wire.EncodeTime(key.Created)}
		message.Keys = append(message.Keys, encoded)
	}
	return message
}

// publishing returns the handler that serves one of the issuer's documents.
func (s *Server) publishing(describe func(state.Issuer) ([]byte, error)) auth.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		issuer, err := s.state.Issuer(r.Context())
		if err != nil {
			return err
		}
		issuer.URL = cmp.Or(issuer.URL, s.ownIssuer())
		document, err := describe(issuer)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document) // A client that has gone needs no answer.
		return nil
	}
}

func configurationOf(issuer state.Issuer) ([]byte, error) {
	return signing.Configuration(issuer.URL)
}
