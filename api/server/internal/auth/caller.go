package auth

import (
	"context"
	"net"
	"net/http"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

// A call is one request on any kind of route, with what is known of its caller.
type call struct {
	rule rule
	path string

	// remoteAddress is the HOST:PORT of the connection's other end.
	remoteAddress string

	// credentials are empty on a public route.
	credentials credentials

	// token and actor are set for a tokenHolder whose token exists. The actor has the audit entry.
	token access.Token
	actor *state.Actor

	// forwardedFor is set if another controller says that it is passing the call on. It is then the
	// address from which that controller had the call. Nothing proves this.
	forwardedFor string

	// agent is set for a machineAgent, job for a jobHolder, and reader for an outputReader.
	reader *state.OutputReader
	agent  *state.Agent
	job    *state.Delivery
}

// hasToken reports whether the caller has a token that the controller knows.
func (c *call) hasToken() bool { return c.actor != nil }

// chooseGrant has the call made under the strongest of its token's grants that its rule and a further check admit.
func (c *call) chooseGrant(check func(access.Token) error) error {
	chosen, err := c.rule.chooseGrant(c.token, check)
	if err != nil {
		return err
	}
	c.token = chosen
	c.actor.Token = chosen
	return nil
}

// isUser reports whether the caller has a token, and is no executor.
func (c *call) isUser() bool { return c.hasToken() && c.token.Role != access.Executor }

func (c *call) remoteHost() string {
	host, _, _ := net.SplitHostPort(c.remoteAddress)
	return host
}

type callKey struct{}

func withCall(ctx context.Context, c *call) context.Context {
	return context.WithValue(ctx, callKey{}, c)
}

// callFrom returns the call that a Router has admitted. It panics for any other context.
func callFrom(ctx context.Context) *call {
	return ctx.Value(callKey{}).(*call)
}

// callBy is callFrom for a handler that needs one kind of caller. It panics if the route's rule is
// for another kind, since the handler would get an empty token, which has no limit on its models.
func callBy(ctx context.Context, kind callerKind) *call {
	c := callFrom(ctx)
	if c.rule.caller != kind {
		panic("the handler of " + c.path + " needs " + string(kind) + ", and its rule admits " + string(c.rule.caller))
	}
	return c
}

// Token returns the caller's token, on a route for tokens. For an OutputReader it has no role.
func Token(ctx context.Context) access.Token {
	return callBy(ctx, tokenHolder).token
}

// TokenSecret returns the secret that the caller has sent, on a route for tokens.
func TokenSecret(ctx context.Context) string {
	return callBy(ctx, tokenHolder).credentials.secret
}

// Agent returns the calling agent's backend, on a route for agents.
func Agent(ctx context.Context) *state.Agent {
	return callBy(ctx, machineAgent).agent
}

// Job returns the backend of the job whose secret the caller holds, on a route for jobs.
func Job(ctx context.Context) *state.Delivery {
	return callBy(ctx, jobHolder).job
}

// OutputReader returns the backend of a job that reads outputs, or nil if the caller is anybody else.
func OutputReader(ctx context.Context) *state.OutputReader {
	return callFrom(ctx).reader
}

// A JoinRequest is what an agent that wants to join says of itself. None of it has been checked.
type JoinRequest struct {
	Model      model.UUID
	Machine    machine.ID
	JoinSecret string

	// Credential is the secret that the agent has made, and wants to log in with from now on.
	Credential string
}

// Joining returns what the caller of Join says of itself. The handler must check that, and return an
// Unauthorized error if it is false. That error is treated as any other failed login is.
func Joining(ctx context.Context) JoinRequest {
	claimed := callBy(ctx, joiningAgent).credentials
	return JoinRequest{
		Model:      claimed.modelUUID,
		Machine:    claimed.machineID,
		JoinSecret: claimed.joinSecret,
		Credential: claimed.secret,
	}
}

// ForwardingHeaders returns the headers with which to pass a user's call on to another controller.
// They have the user's own token, so a controller has no rights of its own at another, and the
// user's address, for the audit log.
func ForwardingHeaders(ctx context.Context) http.Header {
	c := callBy(ctx, tokenHolder)
	headers := transport.BearerHeader(c.credentials.secret)
	headers.Set(transport.ForwardedHeader, c.remoteHost())
	return headers
}

// WasForwarded reports whether a user's call says that it comes from another controller.
func WasForwarded(ctx context.Context) bool {
	return callBy(ctx, tokenHolder).forwardedFor != ""
}
