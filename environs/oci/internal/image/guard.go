package image

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/juju/errors"
)

const errPlainHTTP = errors.ConstError("the login would be sent unencrypted")

// A loginGuard is an HTTP transport that refuses to send a registry's login unencrypted. The
// registry client falls back to plain HTTP for any private address. Without the guard, whoever can
// block TLS on the way to such a registry would be sent the password.
type loginGuard struct {
	next     http.RoundTripper
	logins   Logins
	registry name.Registry
}

// RoundTrip implements http.RoundTripper.
func (g loginGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if g.exposesLogin(request) {
		return nil, fmt.Errorf("%w, since %s speaks plain HTTP; "+
			"give it a certificate, or allow that with REGISTRY=http://%s in the credential",
			errPlainHTTP, request.URL.Host, g.registry.RegistryStr())
	}
	return g.next.RoundTrip(request)
}

// exposesLogin reports whether a request would send a secret over the network in the clear, without
// the user's consent.
func (g loginGuard) exposesLogin(request *http.Request) bool {
	crossesNetworkInTheClear := request.URL.Scheme == "http" && !isLoopback(request.URL.Hostname())
	userAllowsPlainHTTP := g.logins[g.registry.RegistryStr()].PlainHTTP
	if !crossesNetworkInTheClear || userAllowsPlainHTTP {
		return false
	}

	// The only POST of a pull trades a login for a token, and has the login in its body.
	mayCarrySecret := request.Header.Get("Authorization") != "" || request.Method == http.MethodPost
	if !mayCarrySecret {
		return false
	}

	// Without a login, the request has only a token that the registry gives to anybody.
	login, err := g.logins.Resolve(g.registry)
	isAnonymous := err == nil && login == authn.Anonymous
	return !isAnonymous
}

func isLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
