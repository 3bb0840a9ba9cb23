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
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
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
	admin    caller = "the admin"
	executor caller = "an executor"
	holder   caller = "a job"
	agent    caller = "an agent"
	joiner   caller = "an agent that is joining"
)

// rules says who may make the calls of a service, or one call. What has no rule
// is refused to everybody.
var rules = map[string]caller{
	"/" + croftv1.ControllerServiceName: admin,
	"/" + croftv1.ModelServiceName:      admin,
	"/" + croftv1.StackServiceName:      admin,
	"/" + croftv1.JobServiceName:        admin,
	"/" + croftv1.ExecutorServiceName:   executor,
	"/" + croftv1.DeliveryServiceName:   holder,
	"/" + croftv1.AgentServiceName:      agent,
	croftv1.AgentServiceJoinProcedure:   joiner,
}

func allowed(procedure string) caller {
	if rule, ok := rules[procedure]; ok {
		return rule
	}
	return rules[path.Dir(procedure)]
}

// streams are the calls that a token could keep open.
var streams = map[string]bool{
	croftv1.ModelServiceWatchStatusProcedure: true, croftv1.JobServiceWatchJobProcedure: true, croftv1.ExecutorServiceServeProcedure: true,
	croftv1.ControllerServiceCheckCloudProcedure: true, croftv1.ModelServiceGetMachineLogsProcedure: true, croftv1.ModelServiceExecProcedure: true,
}

var roles = map[access.Role]caller{access.Admin: admin, access.Executor: executor}

func sizeLimit(procedure string) int {
	switch procedure {
	case croftv1.StackServicePushTemplateProcedure, croftv1.StackServicePushStateProcedure, croftv1.DeliveryServiceReportProcedure,
		croftv1.ControllerServiceAddBinaryProcedure, croftv1.ControllerServiceApplyProcedure:
		return maxUpload
	}
	return maxRequest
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

type callerKey struct{}

// callingToken returns the token that the gate let in.
func callingToken(ctx context.Context) access.Token {
	return ctx.Value(callerKey{}).(access.Token)
}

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
		_ = g.errors.Write(w, r, withCode(err))
		return
	}
	if streams[r.URL.Path] {
		var done func()
		ctx, done = g.untilRevoked(ctx, strings.TrimPrefix(r.Header.Get(transport.AuthorizationHeader), transport.BearerPrefix))
		defer done()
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
	joinSecret, jobID := r.Header.Get(transport.JoinHeader), r.Header.Get(transport.JobHeader)
	var claim caller
	switch {
	case isAgent && joinSecret != "":
		claim = joiner
	case isAgent:
		claim = agent
	case jobID != "":
		claim = holder
	default:
		token, err := g.state.CheckToken(ctx, secret)
		if err != nil {
			return nil, err
		}
		claim, ctx = roles[token.Role], context.WithValue(ctx, callerKey{}, token)
	}
	if claim == "" || claim != allowed(r.URL.Path) {
		return nil, errors.NewForbidden(nil, string(claim)+" may not make this call")
	}
	if limit := sizeLimit(r.URL.Path); r.ContentLength > int64(limit) {
		return nil, connect.NewError(connect.CodeResourceExhausted, errors.Errorf("the request is larger than %d MiB", limit>>20))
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
		return ctx, nil
	}
}

// untilRevoked returns a context for a token's stream, which ends with the token.
func (g *gate) untilRevoked(ctx context.Context, secret string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	tokens := g.state.WatchTokens()
	go func() { // it ends with the watcher
		for range tokens.Changes() {
			if _, err := g.state.CheckToken(ctx, secret); errors.Is(err, errors.Unauthorized) {
				cancel()
			}
		}
	}()
	return ctx, func() {
		cancel()
		stop(tokens)
	}
}
