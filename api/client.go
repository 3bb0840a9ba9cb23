// Package api is the Go client of a controller. Begin with ParseLogin and NewClient.
//
// The API is ConnectRPC over TLS. Its contract is the protobuf files in
// api/proto, whose Go types are in package croftv1.
package api

import (
	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
)

// Client has the calls of the controller's services for users.
type Client struct {
	croftv1.ControllerServiceClient
	croftv1.ModelServiceClient
	croftv1.StackServiceClient
	croftv1.JobServiceClient

	http *transport.Client
}

// NewClient returns a client. It connects when it is first used, to the first address that
// answers. If it loses a controller in a call that is safe to repeat, it tries another.
func NewClient(login Login) *Client {
	httpClient := transport.NewClient(login.Addresses, login.CAFingerprint, transport.BearerHeader(login.Secret))
	options := connect.WithClientOptions(
		transport.WithoutCompression(),
		connect.WithInterceptors(failover{client: httpClient}.interceptor()),
	)
	return &Client{
		ControllerServiceClient: croftv1.NewControllerServiceClient(httpClient, transport.BaseURL, options),
		ModelServiceClient:      croftv1.NewModelServiceClient(httpClient, transport.BaseURL, options),
		StackServiceClient:      croftv1.NewStackServiceClient(httpClient, transport.BaseURL, options),
		JobServiceClient:        croftv1.NewJobServiceClient(httpClient, transport.BaseURL, options),
		http:                    httpClient,
	}
}

// Addresses returns the addresses that the client dials: at first the login's, and later any that
// the controllers have given in their place.
func (c *Client) Addresses() []string { return c.http.Addresses() }

// Answered returns the address that the client last reached.
func (c *Client) Answered() string { return c.http.LastAnswered() }

// Close closes the client's connection, unless a call is using it.
func (c *Client) Close() { c.http.CloseIdle() }

// Unreachable reports whether a call failed before it was sent, and so changed nothing.
func Unreachable(err error) bool {
	return errors.HasType[*transport.DialError](err)
}
