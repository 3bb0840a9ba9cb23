package auth

import (
	"context"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/state"
)

// tokenRecheckDelay is how soon a stream's token is checked again, after the database has failed.
const tokenRecheckDelay = time.Second

// interceptor goes on with a call that the Router has admitted, once its message has been decoded.
// It also gives the errors of handlers their codes.
type interceptor struct {
	router *Router
}

// WrapUnary implements connect.Interceptor.
func (i interceptor) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		var response connect.AnyResponse
		content := rpcContent{message: request.Any().(proto.Message)}
		err := i.router.serveRequest(ctx, content, func(ctx context.Context) error {
			var err error
			response, err = next(ctx, request)
			return err
		})
		if err != nil {
			return nil, apierror.WithCode(err)
		}
		return response, nil
	}
}

// WrapStreamingHandler implements connect.Interceptor.
func (i interceptor) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		if !callFrom(ctx).hasToken() {
			return apierror.WithCode(next(ctx, conn))
		}
		return apierror.WithCode(i.router.serveTokenStream(ctx, conn, next))
	}
}

// WrapStreamingClient implements connect.Interceptor. A server never uses it.
func (interceptor) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

// serveTokenStream runs the handler of a stream whose caller has a token. It authorizes the stream's
// first message, and ends the stream when the token is revoked or expires.
func (r *Router) serveTokenStream(
	ctx context.Context, conn connect.StreamingHandlerConn, handle connect.StreamingHandlerFunc,
) error {
	c := callFrom(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() { cancel(r.awaitTokenEnd(ctx, c.credentials.secret)) })

	authorizing := &authorizingConn{
		StreamingHandlerConn: conn,
		authorize:            func(first proto.Message) error { return r.authorize(ctx, c, rpcContent{message: first}) },
	}
	err := handle(state.WithActor(ctx, c.actor), authorizing)
	r.refusals.record(ctx, c, err)

	// The handler knows only that its context has ended. The client is told why.
	if cause := context.Cause(ctx); errors.Is(cause, errors.Unauthorized) {
		return cause
	}
	return err
}

// awaitTokenEnd returns an Unauthorized error once the token with a secret is no longer good, or nil
// if ctx ends first.
func (r *Router) awaitTokenEnd(ctx context.Context, secret string) error {
	tokens := r.config.State.WatchTokens()
	defer tokens.Kill()

	var recheck <-chan time.Time
	for {
		select {
		case <-tokens.Changes():
		case <-recheck:
		case <-ctx.Done():
			return nil
		}

		token, err := r.config.State.CheckToken(ctx, secret)
		switch {
		case errors.Is(err, errors.Unauthorized):
			return err
		case err != nil:
			recheck = time.After(tokenRecheckDelay)
		case !token.Expires.IsZero():
			// A token that expires changes no record, so the watcher would not fire.
			recheck = time.After(time.Until(token.Expires) + time.Millisecond)
		}
	}
}

// An authorizingConn is a stream whose first message is authorized before the handler gets it. That
// message names the model, so a handler cannot act on a model without having passed the check.
type authorizingConn struct {
	connect.StreamingHandlerConn
	authorize  func(first proto.Message) error
	authorized bool
}

func (c *authorizingConn) Receive(message any) error {
	if err := c.StreamingHandlerConn.Receive(message); err != nil {
		return err
	}
	if c.authorized {
		return nil
	}
	if err := c.authorize(message.(proto.Message)); err != nil {
		return err
	}
	c.authorized = true
	return nil
}
