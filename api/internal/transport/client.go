package transport

import (
	"context"
	"net"
	"net/http"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
)

// Client is an HTTP/2 client of a controller. All its requests share one connection.
type Client struct {
	dialer
	transport *http.Transport

	// defaultHeaders are added to each request that does not set them itself.
	defaultHeaders http.Header
}

// NewClient returns a client for any controller that has the certificate authority with that
// fingerprint. It tries the addresses in order, and adds the headers to requests that lack them.
func NewClient(addresses []string, caFingerprint string, headers http.Header) *Client {
	return NewPeerClient(peer.Controller{Direct: addresses}, caFingerprint, headers)
}

// NewPeerClient is like NewClient, but accepts only the controller of the given name.
func NewPeerClient(to peer.Controller, caFingerprint string, headers http.Header) *Client {
	tlsConfig := pki.ClientConfig(caFingerprint, to.Name)
	tlsConfig.NextProtos = []string{"h2"}
	timeout := dialTimeout
	if isAgent := headers[AgentHeader] != nil; isAgent {
		tlsConfig.NextProtos = append(tlsConfig.NextProtos, AgentProtocol)
		timeout += HandshakeQueueTimeout
	}

	c := &Client{
		dialer:         dialer{tls: tlsConfig, timeout: timeout, addresses: to.Direct},
		defaultHeaders: headers,
	}
	c.transport = &http.Transport{
		ForceAttemptHTTP2: true,
		// The two add up to SilenceTimeout, after which a silent connection is closed.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 2 * HeartbeatInterval, PingTimeout: HeartbeatInterval},
		// The address that the transport asks for is only the host of BaseURL.
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) },
	}
	return c
}

// Do sends a request, and takes any new addresses from the response. It follows no redirect.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	for name, values := range c.defaultHeaders {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if addresses := response.Header[AddressesHeader]; addresses != nil {
		c.UpdateAddresses(addresses)
	}
	return response, nil
}

// CloseIdle closes the client's connection, unless a request is using it.
func (c *Client) CloseIdle() { c.transport.CloseIdleConnections() }

// Close closes the client's connection even if it is in use. A stream that has only just been
// cancelled still counts as a use, so CloseIdle would leave that connection open.
func (c *Client) Close() {
	c.CloseIdle()
	c.closeLastConnection()
}

// WithoutCompression is the option with which a client asks for answers that are not compressed.
func WithoutCompression() connect.ClientOption {
	// Without a decompressor and a compressor, connect withdraws its default offer of gzip.
	return connect.WithAcceptCompression("gzip", nil, nil)
}
