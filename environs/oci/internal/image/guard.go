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

// A loginGuard keeps a login off the network in the clear. The registry's client falls back to plain HTTP
// for any private address, so whoever could block TLS on the way would be sent the password.
type loginGuard struct {
	next     http.RoundTripper
	logins   Logins
	registry name.Registry
}

// RoundTrip implements http.RoundTripper.
func (g loginGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if g.exposesLogin(request) {
		return nil, fmt.Errorf("%w, since %s speaks plain HTTP; give it a certificate, or allow that with REGISTRY=http://%s in the credential",
			errPlainHTTP, request.URL.Host, g.registry.RegistryStr())
	}
	return g.next.RoundTrip(request)
}

func (g loginGuard) exposesLogin(request *http.Request) bool {
	if request.URL.Scheme != "http" || isLoopback(request.URL.Hostname()) || g.logins[g.registry.RegistryStr()].PlainHTTP {
		return false
	}
	// A pull posts only to trade a login for a token.
	if request.Header.Get("Authorization") == "" && request.Method != http.MethodPost {
		return false
	}
	// A token that anybody is given is no secret.
	login, err := g.logins.Resolve(g.registry)
	return err != nil || login != authn.Anonymous
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host == "localhost" || strings.HasSuffix(host, ".localhost")
	}
	return address.IsLoopback()
}
