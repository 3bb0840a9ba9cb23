// Package transport is what the server and its clients agree on below the RPCs.
package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/pki"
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

// Each end of an agent's stream sends a heartbeat, and gives the stream up when
// the other has been silent for too long.
const (
	Heartbeat = 5 * time.Second
	Silence   = 3 * Heartbeat
)

// BaseURL stands for whichever address answers.
const BaseURL = "https://croft-controller"

const dialTimeout = 5 * time.Second

// Client is an HTTP client for one controller.
type Client struct {
	transport *http.Transport
	headers   http.Header
}

// NewClient returns a client that tries the addresses in order, and adds the
// headers to every request that lacks them.
func NewClient(addresses []string, caFingerprint string, headers http.Header) *Client {
	dialer := &tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: pki.ClientConfig(caFingerprint)}
	dialer.Config.NextProtos = []string{"h2"}
	return &Client{headers: headers, transport: &http.Transport{
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 2 * Heartbeat, PingTimeout: Heartbeat},
		DialTLSContext: func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
			err = errors.New("the controller has no address")
			for _, address := range addresses {
				if conn, err = dialer.DialContext(ctx, network, address); err == nil {
					return conn, nil
				}
				err = &DialError{Address: address, Err: err}
			}
			return nil, err
		},
	}}
}

// Do sends a request. It follows no redirect.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	for name, values := range c.headers {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	return c.transport.RoundTrip(request)
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// DialError says that a request was never sent.
type DialError struct {
	Address string
	Err     error
}

func (e *DialError) Error() string {
	cause := e.Err
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	return "cannot reach the controller at " + e.Address + ": " + cause.Error()
}

func (e *DialError) Unwrap() error { return e.Err }
