package auth

import (
	"context"
	"net/http"
	"path"
	"time"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
)

// guard returns a handler that lets a request through to next only if the rule admits its caller.
// It decides before the request's body is read, and leaves a *call in the request's context.
func (r *Router) guard(routeRule rule, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx := request.Context()
		c := &call{rule: routeRule, path: request.URL.Path, remoteAddress: request.RemoteAddr}
		if routeRule.isSigned {
			c.path = path.Dir(c.path) // The ticket is a secret.
		}
		if err := r.admit(ctx, c, request); err != nil {
			r.refusals.record(ctx, c, err)
			r.writeError(w, request, routeRule, r.failedLogins.limit(c, err))
			return
		}

		if routeRule.caller == anybody || routeRule.caller == joiningAgent {
			limitStrangersBody(w, request)
		}
		if c.isUser() {
			if addresses := r.config.FailoverAddresses(); len(addresses) > 0 {
				w.Header()[transport.AddressesHeader] = addresses
			}
		}
		next.ServeHTTP(w, request.WithContext(withCall(ctx, c)))
	})
}

// strangersBodyTimeout is how long a caller whose secret has not been checked may take to send a body.
const strangersBodyTimeout = 30 * time.Second

// limitStrangersBody keeps a caller whose secret has not been checked from holding a handler. Connect
// would read a body that is too large to its end.
func limitStrangersBody(w http.ResponseWriter, request *http.Request) {
	if request.ContentLength == 0 {
		return
	}
	request.Body = http.MaxBytesReader(w, request.Body, strangerMaxBytes)
	// This fails only on a connection that has no deadlines.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(strangersBodyTimeout))
}

// admit fills in who makes a call, and returns an error unless the call's rule admits them.
// It changes nothing in the database.
func (r *Router) admit(ctx context.Context, c *call, request *http.Request) error {
	if c.rule.caller == anybody {
		return nil
	}
	if err := r.identify(ctx, c, request); err != nil {
		return err
	}

	kind := c.credentials.kind
	isAdmittedJob := kind == outputReader && c.rule.admitsJobs
	if kind != c.rule.caller && !isAdmittedJob {
		return apierror.Forbiddenf("%s may not make this call", kind)
	}
	if request.TLS == nil && !c.token.Session {
		return apierror.Forbiddenf("only a dashboard may call without TLS")
	}
	if kind == joiningAgent {
		// The handler of Join checks the join secret, in the transaction that uses it up.
		return nil
	}
	if request.ContentLength > int64(c.rule.maxBytes) {
		return apierror.TooLarge(c.rule.maxBytes)
	}

	switch kind {
	case machineAgent:
		return c.agent.Check(ctx)
	case jobHolder:
		return c.job.Check(ctx)
	case outputReader:
		return nil
	default:
		return c.chooseGrant(func(access.Token) error { return nil })
	}
}

// identify reads a call's credentials, and fills in the fields for their kind of caller. A token is
// looked up at once, so that the audit log can name it if the call is refused. The secrets of
// agents and jobs are not checked yet.
func (r *Router) identify(ctx context.Context, c *call, request *http.Request) error {
	claimed, err := r.credentialsOf(request, c.rule)
	if err != nil {
		return err
	}
	c.credentials = claimed

	st := r.config.State
	switch claimed.kind {
	case machineAgent:
		c.agent = st.Model(claimed.modelUUID).Agent(claimed.machineID, claimed.secret)
	case jobHolder:
		c.job = st.Delivery(job.Pass{Job: claimed.jobID, Secret: claimed.secret})
	case outputReader:
		c.reader, err = st.CheckStateToken(ctx, claimed.secret)
		return err
	case tokenHolder:
		token, err := st.CheckToken(ctx, claimed.secret)
		if err != nil {
			return err
		}
		c.token = token
		c.forwardedFor = request.Header.Get(transport.ForwardedHeader)
		from := describeOrigin(c.remoteHost(), c.forwardedFor)
		c.actor = &state.Actor{Token: token, Entry: access.AuditEntry{From: from}}
	default:
		// For a joining agent there is nothing to look up.
	}
	return nil
}
