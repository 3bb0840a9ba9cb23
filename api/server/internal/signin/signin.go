// Package signin has people sign in through a provider of OpenID Connect. To that provider the controller is
// a client. To "croft login" and to an engine's login, it is itself a server of OAuth 2.
//
// A sign-in passes these routes in order. Begin with browser.go, which has the first three.
//
//  1. /oauth/authorize for a program, or /sso/login for the dashboard, notes where the browser is to go at the end.
//  2. /sso/begin, at the one address that the provider knows, sets a cookie and leads to the provider.
//  3. /sso/callback hears from the provider, and sends the browser on with a code.
//  4. A program trades that code at /oauth/token (token.go), and the dashboard with the call OpenSession.
//
// Nothing is stored before the third step, so each step may be at another controller. The provider is needed
// only for the second and the third.
package signin

import (
	"cmp"
	"context"
	"net"
	"net/http"

	"github.com/juju/loggo"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state"
)

// CallbackPath is where the provider sends a browser back to.
const CallbackPath = "/sso/callback"

// Service serves the routes of single sign-on.
type Service struct {
	State *state.State

	// OwnURL returns where a browser reaches the controllers, for settings that do not say.
	OwnURL func() string

	// NewLogin returns the whole login that has a secret.
	NewLogin func(secret string) api.Login

	Logger loggo.Logger
}

// Register gives a router the routes.
func Register(router *auth.Router, s *Service) {
	router.Handle("GET "+transport.AuthorizePath, forBrowser(s.authorize))
	router.Handle("GET /sso/login", forBrowser(s.logInToDashboard))
	router.Handle("GET /sso/begin", forBrowser(s.begin))
	router.Handle("GET "+CallbackPath, forBrowser(s.callback))
	router.Handle("POST "+transport.TokenPath, s.exchange)
}

// forBrowser answers a handler's error as plain text, which a person reads.
func forBrowser(handler auth.Handler) auth.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		if err := handler(w, r); err != nil {
			status, message := apierror.ForHTTP(err)
			http.Error(w, "You are not signed in to Croft: "+message, status)
		}
		return nil
	}
}

// URL returns where people's browsers reach the controllers.
func (s *Service) URL(settings access.SSO) string {
	return cmp.Or(settings.URL, s.OwnURL())
}

// settings returns an error if single sign-on is off.
func (s *Service) settings(ctx context.Context) (access.SSO, error) {
	settings, err := s.State.SSO(ctx)
	if err != nil {
		return access.SSO{}, err
	}
	if settings == nil {
		return access.SSO{}, apierror.Conflictf("this controller has no single sign-on; ask an admin for a token")
	}
	return *settings, nil
}

// EngineService tells an engine how to log in. It is the service login.v1 of Terraform's protocol.
type EngineService struct {
	Client     string   `json:"client"`
	GrantTypes []string `json:"grant_types"`
	Authorize  string   `json:"authz"`
	Token      string   `json:"token"`

	// Ports are the lowest and the highest on which the engine may wait for the browser.
	Ports [2]int `json:"ports"`
}

// DescribeForEngines returns the service for the client of a request.
func DescribeForEngines(r *http.Request) *EngineService {
	authorize := transport.AuthorizePath
	if host, _, _ := net.SplitHostPort(r.Host); transport.IsLoopback(host) {
		authorize = "http://" + r.Host + authorize // So the browser need not trust the controller's authority.
	}
	return &EngineService{
		Client:     "terraform-cli",
		GrantTypes: []string{"authz_code"},
		Authorize:  authorize,
		Token:      transport.TokenPath,
		Ports:      [2]int{10000, 10099},
	}
}
