package server

import (
	"context"
	"net/http"
	"path"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/time/rate"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

// maxFailedLogins is how many a second are answered with their reason. A good
// login is never turned away, or a stranger could lock everybody out.
const maxFailedLogins = 20

// A caller is a kind of client.
type caller string

const (
	admin  caller = "the admin"
	agent  caller = "an agent"
	joiner caller = "an agent that is joining"
)

// rules says who may make the calls of a service, or one call. What has no rule
// is refused to everybody.
var rules = map[string]caller{
	"/" + croftv1.ControllerServiceName: admin,
	"/" + croftv1.ModelServiceName:      admin,
	"/" + croftv1.AgentServiceName:      agent,
	croftv1.AgentServiceJoinProcedure:   joiner,
}

func allowed(procedure string) caller {
	if rule, ok := rules[procedure]; ok {
		return rule
	}
	return rules[path.Dir(procedure)]
}

// The gate refuses a call before its body is read.
type gate struct {
	state    *state.State
	logger   loggo.Logger
	next     http.Handler
	errors   *connect.ErrorWriter
	failures *rate.Limiter
	warning  rate.Sometimes
}

func newGate(st *state.State, logger loggo.Logger, next http.Handler) *gate {
	return &gate{
		state: st, logger: logger, next: next, errors: connect.NewErrorWriter(),
		failures: rate.NewLimiter(maxFailedLogins, maxFailedLogins), warning: rate.Sometimes{Interval: 10 * time.Minute},
	}
}

type agentKey struct{}

// callingAgent returns the backend of the agent that the gate let in.
func callingAgent(ctx context.Context) *state.Agent {
	return ctx.Value(agentKey{}).(*state.Agent)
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
		_ = g.errors.Write(w, r, withCode(err))
		return
	}
	g.next.ServeHTTP(w, r.WithContext(ctx))
}

func (g *gate) admit(r *http.Request) (context.Context, error) {
	ctx := r.Context()
	secret, ok := strings.CutPrefix(r.Header.Get(transport.AuthorizationHeader), transport.BearerPrefix)
	if !ok {
		return nil, errors.NewUnauthorized(nil, "the call has no bearer token")
	}
	uuid, id, isAgent := strings.Cut(r.Header.Get(transport.AgentHeader), "/")
	joinSecret := r.Header.Get(transport.JoinHeader)
	claim := admin
	if isAgent && joinSecret != "" {
		claim = joiner
	} else if isAgent {
		claim = agent
	}
	if claim != allowed(r.URL.Path) {
		return nil, errors.NewForbidden(nil, string(claim)+" may not make this call")
	}
	if r.ContentLength > maxRequest {
		return nil, connect.NewError(connect.CodeResourceExhausted, errors.Errorf("the request is larger than %d MiB", maxRequest>>20))
	}

	m := g.state.Model(model.UUID(uuid))
	switch claim {
	case admin:
		return ctx, g.state.CheckToken(ctx, secret)
	case joiner:
		return ctx, m.Join(ctx, machine.ID(id), joinSecret, secret)
	default:
		backend := m.Agent(machine.ID(id), secret)
		return context.WithValue(ctx, agentKey{}, backend), backend.Check(ctx)
	}
}
