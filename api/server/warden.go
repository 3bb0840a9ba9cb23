package server

import (
	"cmp"
	"context"
	"net/netip"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

// The warden takes over from the gate for the calls of tokens. It checks the model that
// a request names, has state audit the call, and ends a stream with its token.
type warden struct {
	state    *state.State
	refusals *refusalLog
}

func (w warden) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		rule := ruleFor(request.Spec().Procedure)
		if rule.caller != bearer {
			return next(ctx, request)
		}
		actor := newActor(ctx)
		if err := w.inspect(ctx, rule, actor, request.Any()); err != nil {
			w.refusals.note(ctx, actor, request.Spec().Procedure, err)
			return nil, err
		}
		if takesRoom(request.Spec().Procedure) {
			if err := w.state.CheckRoom(); err != nil {
				return nil, err
			}
		}
		response, err := next(state.Acting(ctx, actor), request)
		w.refusals.note(ctx, actor, request.Spec().Procedure, err)
		return response, err
	}
}

func (w warden) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		rule := ruleFor(conn.Spec().Procedure)
		if rule.caller != bearer {
			return next(ctx, conn)
		}
		ctx, cancel := context.WithCancelCause(ctx)
		var watching sync.WaitGroup
		defer watching.Wait()
		defer cancel(nil)
		watching.Go(func() { cancel(w.outlast(ctx)) })

		actor := newActor(ctx)
		err := next(state.Acting(ctx, actor), &inspectedConn{StreamingHandlerConn: conn, inspect: func(first any) error { return w.inspect(ctx, rule, actor, first) }})
		w.refusals.note(ctx, actor, conn.Spec().Procedure, err)
		if ended := context.Cause(ctx); errors.Is(ended, errors.Unauthorized) {
			return ended
		}
		return err
	}
}

func (warden) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

// takesRoom reports whether a call is there to add to the database. On a full disk those are refused,
// so that the little room that the controller has kept is left for the calls that can end the trouble.
func takesRoom(procedure string) bool {
	switch procedure {
	case croftv1.ModelServiceAddMachinesProcedure, croftv1.ModelServiceEnlistMachineProcedure, croftv1.ControllerServiceAddBinaryProcedure,
		croftv1.StackServicePushTemplateProcedure, croftv1.StackServicePlanStackProcedure:
		return true
	}
	return false
}

func newActor(ctx context.Context) *state.Actor {
	u := callingUser(ctx)
	if origin, err := netip.ParseAddr(u.forwardedFor); err == nil {
		u.from += " for " + origin.WithZone("").String()
	}
	return &state.Actor{Token: u.Token, Entry: access.AuditEntry{From: u.from}}
}

// An inspectedConn shows the first request of a stream to a function.
type inspectedConn struct {
	connect.StreamingHandlerConn
	inspect func(first any) error
}

func (c *inspectedConn) Receive(message any) error {
	err := c.StreamingHandlerConn.Receive(message)
	if err == nil && c.inspect != nil {
		if err = c.inspect(message); err == nil {
			c.inspect = nil
		}
	}
	return err
}

// outlast returns why the caller's token has ended, or nil if ctx ends first.
func (w warden) outlast(ctx context.Context) error {
	caller, tokens := callingUser(ctx), w.state.WatchTokens()
	defer stop(tokens)
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-tokens.Changes():
		case <-again:
		case <-ctx.Done():
			return nil
		}
		switch _, err := w.state.CheckToken(ctx, caller.secret); {
		case errors.Is(err, errors.Unauthorized):
			return err
		case err != nil:
			again = time.After(time.Second)
		case !caller.Expires.IsZero():
			again = time.After(time.Until(caller.Expires) + time.Millisecond)
		}
	}
}

func (w warden) inspect(ctx context.Context, r rule, actor *state.Actor, request any) error {
	token := actor.Token
	if !token.Limited() && r.action == "" {
		return nil
	}
	name, err := w.modelOf(ctx, r, request)
	if err != nil {
		return err
	}
	actor.Entry.Model = name
	if r.action != "" {
		actor.Entry.Action, actor.Entry.Detail = actionOf(r, request), describe(request.(proto.Message))
	}
	// An import has no model, and all may follow one.
	open := r.scope == anyModel || (r.scope == itsJob && name == "" && r.action == "")
	if !open && !token.Sees(name) {
		return forbiddenf("token %q is limited to %s; choose with -m", token.Name, limits(token))
	}
	return nil
}

// modelOf returns the name of the model that a request is about, if there is one.
func (w warden) modelOf(ctx context.Context, r rule, request any) (name string, err error) {
	switch request := request.(type) {
	case *croftv1.ApplyRequest:
		name = cmp.Or(request.GetFleet().GetModel(), model.DefaultName)
	case *croftv1.AddModelRequest:
		return request.GetName(), nil
	case interface{ GetModel() string }:
		name = request.GetModel()
	case interface{ GetId() string }:
		id, err := parseJob(request.GetId())
		if err != nil || r.scope != itsJob {
			return "", err
		}
		return w.state.JobModel(ctx, id)
	default:
		return "", nil
	}
	found, err := w.state.FindModel(ctx, name)
	if errors.Is(err, errors.NotFound) {
		return name, nil
	}
	return found.Name, err
}
