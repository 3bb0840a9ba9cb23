package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/juju/errors"
	"golang.org/x/oauth2"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
)

// providerTimeout bounds each step of a sign-in that calls the provider.
const providerTimeout = 15 * time.Second

// A providerClient is the controller, as a client of the provider.
type providerClient struct {
	settings access.SSO
	provider *oidc.Provider
	oauth    oauth2.Config
}

// Check returns an error unless the issuer of some settings answers as a provider of OpenID Connect.
func Check(ctx context.Context, settings access.SSO) error {
	_, err := discover(ctx, settings)
	return err
}

func discover(ctx context.Context, settings access.SSO) (*oidc.Provider, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	provider, err := oidc.NewProvider(ctx, settings.Issuer)
	if err != nil {
		return nil, apierror.Conflictf("cannot use the provider %s: %s", settings.Issuer, text.Line(err.Error()))
	}
	return provider, nil
}

// connect finds the provider's endpoints. They are not cached, since people sign in seldom.
func (s *Service) connect(ctx context.Context) (*providerClient, error) {
	settings, err := s.settings(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := s.State.ClientSecret(ctx, settings)
	if err != nil {
		return nil, err
	}
	provider, err := discover(ctx, settings)
	if err != nil {
		return nil, err
	}

	oauth := oauth2.Config{
		ClientID:     settings.ClientID,
		ClientSecret: secret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  s.URL(settings) + CallbackPath,
		Scopes:       scopesFor(provider),
	}
	return &providerClient{settings: settings, provider: provider, oauth: oauth}, nil
}

// scopesFor asks for groups only where the provider offers that scope, since some refuse one that they do not know.
func scopesFor(provider *oidc.Provider) []string {
	const groupsScope = "groups"
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	_ = provider.Claims(&offered) // A list that cannot be read offers nothing.

	scopes := []string{oidc.ScopeOpenID, "profile", "email"}
	if slices.Contains(offered.Scopes, groupsScope) {
		scopes = append(scopes, groupsScope)
	}
	return scopes
}

func (c *providerClient) authorizationURL(attemptID string, begun attempt) string {
	return c.oauth.AuthCodeURL(attemptID, oidc.Nonce(begun.Nonce), oauth2.S256ChallengeOption(begun.Verifier))
}

// identify trades the provider's code for its word on who has signed in.
func (c *providerClient) identify(ctx context.Context, code string, begun attempt) (access.Person, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()

	token, err := c.oauth.Exchange(ctx, code, oauth2.VerifierOption(begun.Verifier))
	if err != nil {
		return access.Person{}, c.distrust("has not taken its code back", err)
	}
	signed, _ := token.Extra("id_token").(string) // A missing token does not verify.
	idToken, err := c.provider.VerifierContext(ctx, &oidc.Config{ClientID: c.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return access.Person{}, c.distrust("has sent a bad ID token", err)
	}
	if idToken.Nonce != begun.Nonce || idToken.Subject == "" {
		return access.Person{}, apierror.Forbiddenf("the provider's ID token is not of this sign-in")
	}

	known, err := c.claimsOf(ctx, token, idToken)
	if err != nil {
		return access.Person{}, c.distrust("has not said who you are", err)
	}
	return access.Person{
		Issuer:   c.settings.Issuer,
		Subject:  idToken.Subject,
		Username: cmp.Or(known.text("preferred_username"), known.text("email"), idToken.Subject),
		Groups:   known.list(c.settings.GroupsClaim),
	}, nil
}

// claimsOf returns the claims of an ID token. Many providers give some claims only at their endpoint for
// user info, so those are added if the token lacks the groups or the username.
func (c *providerClient) claimsOf(ctx context.Context, token *oauth2.Token, idToken *oidc.IDToken) (claims, error) {
	known := claims{}
	if err := idToken.Claims(&known); err != nil {
		return nil, err
	}
	isComplete := known[c.settings.GroupsClaim] != nil && known["preferred_username"] != nil
	if isComplete || c.provider.UserInfoEndpoint() == "" {
		return known, nil
	}

	info, err := c.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, err
	}
	if info.Subject != idToken.Subject {
		return nil, errors.New("its user info is of another person")
	}
	return known, info.Claims(&known)
}

func (c *providerClient) distrust(what string, cause error) error {
	return apierror.Conflictf("the provider %s: %s", what, text.Line(text.Mask(cause.Error(), c.oauth.ClientSecret)))
}

// claims are what a provider says of a person.
type claims map[string]json.RawMessage

// text returns "" for a claim that is no string.
func (c claims) text(name string) string {
	var value string
	_ = json.Unmarshal(c[name], &value)
	return value
}

// list returns the strings of a claim. Some providers give a list of one as a plain string.
func (c claims) list(name string) []string {
	if only := c.text(name); only != "" {
		return []string{only}
	}
	var values []string
	_ = json.Unmarshal(c[name], &values) // A claim of another type names nothing.
	return values
}
