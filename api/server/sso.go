package server

import (
	"cmp"
	"context"
	"net"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/signin"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/option"
)

// This file has the calls that set single sign-on up. Package signin has the signing in.

func (s *Server) newSignIn() *signin.Service {
	return &signin.Service{
		State:  s.state,
		OwnURL: s.browserURL,
		Logger: s.config.Logger,
		NewLogin: func(secret string) api.Login {
			return api.Login{Addresses: s.config.Discovery().Addresses, CAFingerprint: s.config.CAFingerprint, Secret: secret}
		},
	}
}

// browserURL returns where a browser reaches the controllers: by a name that it trusts, or else by their first address.
func (s *Server) browserURL() string {
	var first string
	if addresses := s.config.Discovery().Addresses; len(addresses) > 0 {
		first = addresses[0]
	}
	address := cmp.Or(s.publicAddress(), first)
	if host, _, _ := net.SplitHostPort(address); transport.IsLoopback(host) {
		return "http://" + address
	}
	return "https://" + strings.TrimSuffix(address, ":443")
}

func (s controllerService) GetSSO(ctx context.Context, _ *croftv1.GetSSORequest) (*croftv1.GetSSOResponse, error) {
	settings, err := s.state.SSO(ctx)
	if err != nil {
		return nil, err
	}
	if settings == nil {
		return &croftv1.GetSSOResponse{}, nil
	}
	return &croftv1.GetSSOResponse{Sso: s.encodeSSO(*settings)}, nil
}

func (s controllerService) SetSSO(ctx context.Context, r *croftv1.SetSSORequest) (*croftv1.SetSSOResponse, error) {
	settings, err := decodeSSO(r.GetSso())
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	present, err := s.state.SSO(ctx)
	if err != nil {
		return nil, err
	}
	// A grant can be taken away while the provider is down.
	if present == nil || present.Issuer != settings.Issuer {
		if err := signin.Check(ctx, settings); err != nil {
			return nil, err
		}
	}

	ended, err := s.state.SetSSO(ctx, &settings)
	if err != nil {
		return nil, err
	}
	return &croftv1.SetSSOResponse{Sso: s.encodeSSO(settings), EndedLogins: int32(ended)}, nil
}

func (s controllerService) RemoveSSO(ctx context.Context, _ *croftv1.RemoveSSORequest) (*croftv1.RemoveSSOResponse, error) {
	ended, err := s.state.SetSSO(ctx, nil)
	if err != nil {
		return nil, err
	}
	return &croftv1.RemoveSSOResponse{EndedLogins: int32(ended)}, nil
}

func decodeSSO(message *croftv1.SSO) (access.SSO, error) {
	grants, err := wire.TryEach(message.GetGrants(), access.ParseGrant)
	if err != nil {
		return access.SSO{}, err
	}
	lifetime := access.DefaultLoginLifetime
	if message.GetExpires() != "" {
		lifetime, err = option.ParseDuration(message.GetExpires())
		if err != nil {
			return access.SSO{}, errors.Annotate(err, "expires")
		}
	}

	settings := access.SSO{
		Issuer:      message.GetIssuer(),
		ClientID:    message.GetClientId(),
		Credential:  message.GetCredential(),
		Grants:      grants,
		GroupsClaim: cmp.Or(message.GetGroupsClaim(), access.DefaultGroupsClaim),
		Lifetime:    lifetime,
		URL:         strings.TrimSuffix(message.GetUrl(), "/"),
	}
	return settings, settings.Validate()
}

func (s *Server) encodeSSO(settings access.SSO) *croftv1.SSO {
	return &croftv1.SSO{
		Issuer:      settings.Issuer,
		ClientId:    settings.ClientID,
		Credential:  settings.Credential,
		Grants:      wire.Each(settings.Grants, access.Grant.String),
		GroupsClaim: settings.GroupsClaim,
		Expires:     option.FormatDuration(settings.Lifetime),
		Url:         settings.URL,
		RedirectUri: s.signIn.URL(settings) + signin.CallbackPath,
	}
}
