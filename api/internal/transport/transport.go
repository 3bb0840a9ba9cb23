// Package transport is what the server and its clients agree on below the RPCs.
package transport

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
)

// The headers that say who calls. Every caller has a bearer secret. An agent also
// names its machine, as MODEL-UUID/ID, and while it joins it has a join secret.
// Whoever holds a job names that.
const (
	AuthorizationHeader = "Authorization"
	BearerPrefix        = "Bearer "
	AgentHeader         = "Croft-Agent"
	JoinHeader          = "Croft-Join-Secret"
	JobHeader           = "Croft-Job"
)

const (
	// ForwardedHeader has the user's address, in a call that one controller has passed on to another.
	ForwardedHeader = "Croft-Forwarded"

	// VersionHeader has that of an agent, so that a later controller can answer it in its own terms.
	VersionHeader = "Croft-Version"

	// AddressesHeader is in the answers to a user's calls, where there are several controllers.
	AddressesHeader = "Croft-Addresses"
)

// Each end of an agent's stream sends a heartbeat, and gives the stream up when
// the other has been silent for too long.
const (
	Heartbeat = 5 * time.Second
	Silence   = 3 * Heartbeat
)

// AgentProtocol is what an agent offers beside HTTP/2, to be known before its handshake. It is never chosen.
const AgentProtocol = "croft-agent"

// BaseURL stands for whichever address answers.
const BaseURL = "https://croft-controller"

// Client is an HTTP client for one controller.
type Client struct {
	Dialer
	transport *http.Transport
	headers   http.Header
}

// NewClient returns a client that tries the addresses in order, and adds the
// headers to every request that lacks them.
func NewClient(addresses []string, caFingerprint string, headers http.Header) *Client {
	return NewPeerClient(peer.Controller{Direct: addresses}, caFingerprint, headers)
}

// NewPeerClient returns a client for one controller in particular.
func NewPeerClient(to peer.Controller, caFingerprint string, headers http.Header) *Client {
	c := &Client{headers: headers, Dialer: Dialer{addresses: to.Direct, tls: pki.ClientConfig(caFingerprint, to.Name)}}
	if c.tls.NextProtos = []string{"h2"}; headers[AgentHeader] != nil {
		c.tls.NextProtos, c.queue = append(c.tls.NextProtos, AgentProtocol), AgentQueue
	}
	c.transport = &http.Transport{
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 2 * Heartbeat, PingTimeout: Heartbeat},
		DialTLSContext:    func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) },
	}
	return c
}

// Do sends a request. It follows no redirect.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	for name, values := range c.headers {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	response, err := c.transport.RoundTrip(request)
	if err == nil && response.Header[AddressesHeader] != nil {
		c.Move(response.Header[AddressesHeader])
	}
	return response, err
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// HangUp also closes the connection of a stream that has only just been cancelled.
func (c *Client) HangUp() {
	c.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest != nil {
		_ = c.latest.Close()
	}
}
