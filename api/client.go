// Package api is the Go client of a controller.
//
// The API is ConnectRPC over TLS. Its contract is the protobuf files in
// api/proto, whose Go types are in package croftv1.
package api

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
)

// Login is all that a client needs: where the controller is, how to know it, and
// the secret that the controller knows the client by.
type Login struct {
	// Addresses are HOST:PORT pairs, to be tried in order.
	Addresses []string `json:"addresses"`

	// CAFingerprint is the SHA-256 of the controller's certificate authority.
	CAFingerprint string `json:"ca"`

	// Secret is the bearer token of every call.
	Secret string `json:"secret"`
}

const loginPrefix = "croft1_"

// Encode returns the login as one word, which is a secret.
func (l Login) Encode() string {
	data, _ := json.Marshal(l) //nolint:gosec // strings always encode, and the secret is the point
	return loginPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseLogin reads what Encode returned.
func ParseLogin(s string) (Login, error) {
	var l Login
	encoded, ok := strings.CutPrefix(strings.TrimSpace(s), loginPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || json.Unmarshal(data, &l) != nil || len(l.Addresses) == 0 || l.CAFingerprint == "" || l.Secret == "" {
		return Login{}, errors.Errorf("this is not a whole login; one is a single word that begins %s", loginPrefix)
	}
	return l, nil
}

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
	headers := http.Header{transport.AuthorizationHeader: {transport.BearerPrefix + login.Secret}}
	client := transport.NewClient(login.Addresses, login.CAFingerprint, headers)
	plain := connect.WithClientOptions(connect.WithAcceptCompression("gzip", nil, nil), connect.WithInterceptors(failOver(client)))
	return &Client{
		ControllerServiceClient: croftv1.NewControllerServiceClient(client, transport.BaseURL, plain),
		ModelServiceClient:      croftv1.NewModelServiceClient(client, transport.BaseURL, plain),
		StackServiceClient:      croftv1.NewStackServiceClient(client, transport.BaseURL, plain),
		JobServiceClient:        croftv1.NewJobServiceClient(client, transport.BaseURL, plain),
		http:                    client,
	}
}

// Addresses returns those of the login, or those that its controllers have since given.
func (c *Client) Addresses() []string { return c.http.Addresses() }

// Answered returns the address that the client last reached.
func (c *Client) Answered() string { return c.http.Answered() }

// Close closes the client's connection.
func (c *Client) Close() { c.http.Close() }

// Unreachable reports whether a call failed before it was sent, and so changed nothing.
func Unreachable(err error) bool {
	return errors.HasType[*transport.DialError](err)
}
