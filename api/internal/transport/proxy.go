package transport

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"

	"github.com/juju/errors"
)

// dialThroughProxy returns a connection to an address that goes through an HTTP proxy. The proxy
// support of http.Transport cannot be used, since that knows only the placeholder in BaseURL.
func dialThroughProxy(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	conn, err := dialProxy(ctx, proxy)
	if err != nil {
		return nil, err
	}
	// Closing the connection is the only way to interrupt the exchange below.
	cancelClose := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer cancelClose()

	if err := requestTunnel(conn, proxy.User, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	switch proxy.Scheme {
	case "http":
		address := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80"))
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	case "https":
		address := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443"))
		return new(tls.Dialer).DialContext(ctx, "tcp", address)
	}
	return nil, errors.Errorf("its scheme is %s, and not http or https", proxy.Scheme)
}

// requestTunnel sends a proxy the request CONNECT, and reads its answer. The user may be nil.
func requestTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return err
	}

	// The buffer cannot swallow bytes of the controller's, since in TLS the client speaks first.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("it answered %s", response.Status)
	}
	return nil
}
