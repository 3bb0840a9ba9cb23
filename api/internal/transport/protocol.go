// Package transport is what the API server and its clients agree on below the RPCs, and the HTTP
// client that all of Croft's clients use. The agreement is in protocol.go. For the client, begin
// with NewClient.
package transport

import (
	"net"
	"net/http"
	"time"
)

// The headers that say who calls.
const (
	// AuthorizationHeader has BearerPrefix, and then the caller's secret: a user's token, an agent's
	// credential or a job's secret.
	AuthorizationHeader = "Authorization"
	BearerPrefix        = "Bearer "

	// AgentHeader names an agent's machine, as MODEL-UUID/ID.
	AgentHeader = "Croft-Agent"

	// JoinHeader has an agent's join secret, in its call of Join only.
	JoinHeader = "Croft-Join-Secret"

	// JobHeader has the id of the job whose secret the caller holds.
	JobHeader = "Croft-Job"

	// ForwardedHeader has the user's address, in a call that one controller passes on to another.
	ForwardedHeader = "Croft-Forwarded"
)

const (
	// VersionHeader has an agent's version, so that a later controller can answer in its terms.
	VersionHeader = "Croft-Version"

	// AddressesHeader has the addresses of all controllers. It is in the answers to a user's calls,
	// where there are several controllers.
	AddressesHeader = "Croft-Addresses"
)

// LoginPrefix begins an encoded api.Login. The server knows it too, so as to tell a user who sends
// the whole login in the place of its secret.
const LoginPrefix = "croft1_"

const (
	// HeartbeatInterval is the time between the heartbeats on an agent's or an executor's stream.
	HeartbeatInterval = 5 * time.Second

	// SilenceTimeout is how long one end may be silent before the other gives the stream up.
	SilenceTimeout = 3 * HeartbeatInterval
)

const (
	// AgentProtocol is what an agent offers beside HTTP/2 in its TLS greeting. The server never
	// chooses it, but can so tell an agent from a user before the handshake.
	AgentProtocol = "croft-agent"

	// HandshakeQueueTimeout is how long the server may keep an agent waiting for its handshake.
	HandshakeQueueTimeout = 7 * time.Second
)

// The paths at which a program has a person sign in, by OAuth 2 with PKCE.
const (
	AuthorizePath = "/oauth/authorize"
	TokenPath     = "/oauth/token"

	// CommandClientID is the client_id of croft login.
	CommandClientID = "croft"
)

// BaseURL is the URL of every request. Its host stands for whichever address answers.
const BaseURL = "https://croft-controller"

// BearerHeader returns new headers that have a caller's secret.
func BearerHeader(secret string) http.Header {
	return http.Header{AuthorizationHeader: {BearerPrefix + secret}}
}

// IsLoopback reports whether a host, without its port, can only be this host itself.
func IsLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
