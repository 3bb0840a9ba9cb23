// Package signin has a person sign in to a controller through a browser, for "croft login". Begin with Find.
// It is not offered to other programs.
package signin

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/juju/errors"
	"golang.org/x/oauth2"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/pki"
)

const requestTimeout = 30 * time.Second

// A Controller is one that has answered, and that is not trusted yet.
type Controller struct {
	// Address is its HOST:PORT.
	Address string

	// CAFingerprint is that of the authority which it has shown.
	CAFingerprint string

	// Verified is set if this host trusts the certificate that it has for that address.
	Verified bool
}

// Find learns which authority the controller at an address has. It sends nothing.
func Find(ctx context.Context, address string) (Controller, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	fingerprint, err := transport.AuthorityAt(ctx, address)
	if err != nil {
		return Controller{}, err
	}

	found := Controller{Address: address, CAFingerprint: fingerprint}
	if conn, err := new(tls.Dialer).DialContext(ctx, "tcp", address); err == nil {
		found.Verified = true
		_ = conn.Close()
	}
	return found, nil
}

// OnLoopback reports whether the controller is on this host, so that no network lies between.
func (c Controller) OnLoopback() bool {
	host, _, _ := net.SplitHostPort(c.Address)
	return transport.IsLoopback(host)
}

// httpClient trusts only what has been verified, or else only the authority that the caller has accepted.
func (c Controller) httpClient() *http.Client {
	httpTransport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if !c.Verified {
		httpTransport.TLSClientConfig = pki.ClientConfig(c.CAFingerprint, "")
		httpTransport.TLSClientConfig.ServerName = "croft-controller" // By any other name it may show a public certificate.
	}
	return &http.Client{Transport: httpTransport, Timeout: requestTimeout}
}

// SignIn calls visit with the URL that a browser must open, and returns the login that its person gets.
func (c Controller) SignIn(ctx context.Context, visit func(url string)) (api.Login, error) {
	if err := c.checkHasSSO(ctx); err != nil {
		return api.Login{}, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return api.Login{}, errors.Trace(err)
	}

	browserScheme := "https://"
	if c.OnLoopback() {
		browserScheme = "http://"
	}
	oauth := oauth2.Config{
		ClientID:    transport.CommandClientID,
		RedirectURL: "http://" + listener.Addr().String() + "/login",
		Endpoint: oauth2.Endpoint{
			AuthURL:   browserScheme + c.Address + transport.AuthorizePath,
			TokenURL:  "https://" + c.Address + transport.TokenPath,
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
	state := rand.Text()
	verifier := oauth2.GenerateVerifier()
	visit(oauth.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)))
	code, err := awaitCode(ctx, listener, state)
	if err != nil {
		return api.Login{}, err
	}

	token, err := oauth.Exchange(context.WithValue(ctx, oauth2.HTTPClient, c.httpClient()), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return api.Login{}, errors.Trace(err)
	}
	login, err := api.ParseLogin(token.AccessToken)
	if err == nil && !slices.Contains(login.Addresses, c.Address) {
		login.Addresses = slices.Insert(login.Addresses, 0, c.Address) // It may be the only way there from here.
	}
	return login, err
}

// checkHasSSO asks as an engine does, so that nobody is sent to a browser in vain.
func (c Controller) checkHasSSO(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.Address+"/.well-known/terraform.json", nil)
	if err != nil {
		return errors.Trace(err)
	}
	response, err := c.httpClient().Do(request)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()

	var services map[string]json.RawMessage
	if err := json.NewDecoder(response.Body).Decode(&services); err != nil || services["login.v1"] == nil {
		return errors.Errorf("%s has no single sign-on; ask an admin for a token, and run: croft login <FILE", c.Address)
	}
	return nil
}
