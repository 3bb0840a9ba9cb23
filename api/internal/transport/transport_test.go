package transport

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/testing/parts"
)

// serve starts a server with the certificate of controller "a", and returns its address.
func serve(t *testing.T, ca *pki.CA, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Listener = tls.NewListener(server.Listener, ca.ServerConfig("a", nil))
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// silentAddress returns an address that accepts connections, and never answers.
func silentAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	return listener.Addr().String()
}

func answerOK(http.ResponseWriter, *http.Request) {}

func get(t *testing.T, client *Client, header http.Header) error {
	defer client.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, BaseURL, nil)
	require.NoError(t, err)
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestAnAddressThatHangsOrIsAnothersDoesNotHideTheNext(t *testing.T) {
	ca := parts.NewCA(t)
	right := serve(t, ca, answerOK)
	addresses := []string{silentAddress(t), serve(t, parts.NewCA(t), answerOK), right}
	client := NewClient(addresses, pki.Fingerprint(ca.CertPEM()), nil)

	require.NoError(t, get(t, client, http.Header{}))
	assert.Equal(t, right, client.LastAnswered())
}

func TestIfNoAddressAnswersTheErrorNamesTheLast(t *testing.T) {
	ca := parts.NewCA(t)
	addresses := []string{serve(t, ca, answerOK), serve(t, ca, answerOK)}

	err := get(t, NewClient(addresses, "another fingerprint", nil), http.Header{})
	require.ErrorIs(t, err, pki.ErrWrongCA)
	assert.EqualError(t, err, "cannot reach the controller at "+addresses[1]+": "+pki.ErrWrongCA.Error()+
		"; nor does any other of its addresses answer")

	err = get(t, NewClient(addresses[:1], "another fingerprint", nil), http.Header{})
	assert.EqualError(t, err, "cannot reach the controller at "+addresses[0]+": "+pki.ErrWrongCA.Error())
	assert.EqualError(t, get(t, NewClient(nil, "", nil), http.Header{}), "the controller has no address")
}

func TestAPeerClientAcceptsOnlyTheControllerThatItNames(t *testing.T) {
	ca := parts.NewCA(t)
	addresses := []string{serve(t, ca, answerOK)}
	clientFor := func(name peer.Name) *Client {
		return NewPeerClient(peer.Controller{Name: name, Direct: addresses}, pki.Fingerprint(ca.CertPEM()), nil)
	}
	assert.NoError(t, get(t, clientFor("a"), http.Header{}))
	assert.Error(t, get(t, clientFor("b"), http.Header{}))
}

func TestARequestsOwnHeaderWinsAndAResponseCanAddAddresses(t *testing.T) {
	ca := parts.NewCA(t)
	address := serve(t, ca, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer the job's", r.Header.Get(AuthorizationHeader))
		assert.Equal(t, "1.0", r.Header.Get(VersionHeader))
		w.Header()[AddressesHeader] = []string{"b:1"}
	})
	defaults := BearerHeader("the executor's")
	defaults.Set(VersionHeader, "1.0")
	client := NewClient([]string{address}, pki.Fingerprint(ca.CertPEM()), defaults)

	require.NoError(t, get(t, client, BearerHeader("the job's")))
	assert.Equal(t, []string{address, "b:1"}, client.Addresses())
}

func TestNewAddressesNeverDropTheOneThatAnswered(t *testing.T) {
	for name, test := range map[string]struct {
		answered    string
		given, want []string
		wantChanged bool
	}{
		"none has answered":   {given: []string{"c"}, want: []string{"c"}, wantChanged: true},
		"the same list":       {answered: "a", given: []string{"a", "b"}, want: []string{"a", "b"}},
		"another order":       {answered: "a", given: []string{"b", "a"}, want: []string{"b", "a"}, wantChanged: true},
		"a route of its own":  {answered: "a", given: []string{"c"}, want: []string{"a", "c"}, wantChanged: true},
		"that route as it is": {answered: "a", given: []string{"b"}, want: []string{"a", "b"}},
	} {
		d := dialer{addresses: []string{"a", "b"}, lastAnswered: test.answered}
		assert.Equal(t, test.wantChanged, d.UpdateAddresses(test.given), name)
		assert.Equal(t, test.want, d.Addresses(), name)
	}
}

func TestAGatewayIsKeptAlthoughLoopbackHasAnsweredFirst(t *testing.T) {
	const gateway, loopback = "10.81.0.1:17170", "127.0.0.1:17170"
	d := dialer{addresses: []string{gateway, loopback}, lastAnswered: loopback}

	assert.False(t, d.UpdateAddresses([]string{loopback}))
	assert.Equal(t, []string{gateway, loopback}, d.Addresses())
}

func TestAProxyIsAskedForATunnelWithItsLogin(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodConnect, r.Method)
		assert.Equal(t, "controller.example:17170", r.Host)
		if r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwYXNz" { // This is user:pass.
			w.WriteHeader(http.StatusProxyAuthRequired)
		}
	}))
	defer server.Close()
	proxy := &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}

	_, err := dialTCP(t.Context(), proxy, "controller.example:17170")
	require.EqualError(t, err, "the proxy "+proxy.Host+": it answered 407 Proxy Authentication Required")

	proxy.User = url.UserPassword("user", "pass")
	conn, err := dialTCP(t.Context(), proxy, "controller.example:17170")
	require.NoError(t, err)
	require.NoError(t, conn.Close())

	proxy.Scheme = "socks5"
	_, err = dialTCP(t.Context(), proxy, "controller.example:17170")
	require.ErrorContains(t, err, "its scheme is socks5, and not http or https")
}

func TestOnlyLocalhostAndLoopbackAddressesAreLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "127.1.2.3": true, "::1": true,
		"": false, "0.0.0.0": false, "localhost.example": false, "192.0.2.1": false,
	} {
		assert.Equal(t, want, IsLoopback(host), host)
	}
}
