package server

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/state"
)

// maxFailedLogins is how many a second are answered with their reason. A good
// login is never turned away, or a stranger could lock everybody out.
const maxFailedLogins = 20

// The gate refuses a call before its body is read.
type gate struct {
	state    *state.State
	logger   loggo.Logger
	reach    func() peer.Discovery
	next     http.Handler
	errors   *connect.ErrorWriter
	refusals *refusalLog
	failures *rate.Limiter
	warning  rate.Sometimes
}

func newGate(c Config, refusals *refusalLog, next http.Handler) *gate {
	return &gate{
		state: c.State, logger: c.Logger, reach: c.Reach, next: next, errors: connect.NewErrorWriter(), refusals: refusals,
		failures: rate.NewLimiter(maxFailedLogins, maxFailedLogins), warning: rate.Sometimes{Interval: 10 * time.Minute},
	}
}

type callerKey struct{}

// A user is whoever has called with a token.
type user struct {
	access.Token
	secret string

	// from is the caller's address. If another controller has passed the call on,
	// forwardedFor is the address that it had the call from, on its word.
	from, forwardedFor string
}

// callingUser returns the user that the gate let in.
func callingUser(ctx context.Context) user { return ctx.Value(callerKey{}).(user) }

func callingToken(ctx context.Context) access.Token { return callingUser(ctx).Token }

// callingJob returns the backend of the job that the gate let in.
func callingJob(ctx context.Context) *state.Delivery {
	return ctx.Value(callerKey{}).(*state.Delivery)
}

// callingAgent returns the backend of the agent that the gate let in.
func callingAgent(ctx context.Context) *state.Agent {
	return ctx.Value(callerKey{}).(*state.Agent)
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, err := g.admit(r)
	if errors.Is(err, errors.Unauthorized) {
		g.warning.Do(func() { g.logger.Warningf("refused a login from %s, and will not log each: %v", r.RemoteAddr, err) })
		if !g.failures.Allow() {
			err = connect.NewError(connect.CodeResourceExhausted, errors.Errorf("more than %d logins a second are failing", maxFailedLogins))
		}
	}
	if err != nil {
		if _, hasToken := ctx.Value(callerKey{}).(user); hasToken {
			g.refusals.note(ctx, newActor(ctx), r.URL.Path, err)
		}
		_ = g.errors.Write(w, r, withCode(err))
		return
	}
	if reach := g.reach(); len(reach.Peers) > 1 && access.Admin.Covers(ruleFor(r.URL.Path).role) {
		w.Header()[transport.AddressesHeader] = reach.Addresses
	}
	g.next.ServeHTTP(w, r.WithContext(ctx))
}

// admit returns a context that has the caller. If a token is known but refused, it has that too.
func (g *gate) admit(r *http.Request) (context.Context, error) {
	ctx, rule := r.Context(), ruleFor(r.URL.Path)
	secret, ok := strings.CutPrefix(r.Header.Get(transport.AuthorizationHeader), transport.BearerPrefix)
	uuid, id, isAgent := strings.Cut(r.Header.Get(transport.AgentHeader), "/")
	joinSecret, jobID := r.Header.Get(transport.JoinHeader), r.Header.Get(transport.JobHeader)
	var claim caller
	var token access.Token
	switch {
	case rule.caller == guest:
		return ctx, nil
	case !ok:
		return ctx, errors.NewUnauthorized(nil, "the call has no bearer token")
	case strings.HasPrefix(secret, "croft1_"):
		return ctx, errors.NewUnauthorized(nil,
			"the bearer token is the field \"secret\" of a login, which after croft1_ is JSON in URL-safe base64")
	case isAgent && joinSecret != "":
		claim = joiner
	case isAgent:
		claim = agent
	case jobID != "":
		claim = holder
	default:
		var err error
		if token, err = g.state.CheckToken(ctx, secret); err != nil {
			return ctx, err
		}
		claim = bearer
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		known := user{Token: token, secret: secret, from: from, forwardedFor: r.Header.Get(transport.ForwardedHeader)}
		ctx = context.WithValue(ctx, callerKey{}, known)
	}
	switch limit := sizeLimit(r.URL.Path); {
	case claim != rule.caller:
		return ctx, forbiddenf("%s may not make this call", claim)
	case r.TLS == nil && !token.Session:
		return ctx, forbiddenf("only a dashboard may call without TLS")
	case r.ContentLength > int64(limit):
		return ctx, connect.NewError(connect.CodeResourceExhausted, errors.Errorf("the request is larger than %d MiB", limit>>20))
	}

	m := g.state.Model(model.UUID(uuid))
	switch claim {
	case joiner:
		return ctx, m.Join(ctx, machine.ID(id), joinSecret, secret)
	case agent:
		backend := m.Agent(machine.ID(id), secret)
		return context.WithValue(ctx, callerKey{}, backend), backend.Check(ctx)
	case holder:
		parsed, _ := job.ParseID(jobID) // no job has the zero id
		backend := g.state.Delivery(job.Pass{Job: parsed, Secret: secret})
		return context.WithValue(ctx, callerKey{}, backend), backend.Check(ctx)
	default:
		return ctx, rule.admits(token)
	}
}
