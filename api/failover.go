package api

import (
	"context"
	"path"
	"strings"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/internal/backoff"
)

// maxTries is how often one call is made at most, the first time included.
const maxTries = 5

// failover repeats a unary call that lost its controller, so that another controller answers it.
type failover struct {
	client *transport.Client
}

func (f failover) interceptor() connect.UnaryInterceptorFunc {
	return func(send connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			return f.call(ctx, send, request)
		}
	}
}

func (f failover) call(
	ctx context.Context, send connect.UnaryFunc, request connect.AnyRequest,
) (connect.AnyResponse, error) {
	if !isRepeatable(request) {
		return send(ctx, request)
	}
	return repeatIfLost(ctx, f.client, func() (connect.AnyResponse, error) { return send(ctx, request) })
}

// repeatIfLost makes a call, and makes it again if it loses its controller and there are others.
func repeatIfLost[Response any](ctx context.Context, client *transport.Client, call func() (Response, error)) (Response, error) {
	response, err := call()
	pause := backoff.Retry()
	for tries := 1; tries < maxTries && lostController(err); tries++ {
		if hasOtherControllers := len(client.Addresses()) > 1; !hasOtherControllers {
			break
		}
		if running := pause.Wait(ctx); !running {
			break
		}
		// Without its old connection, the client dials all the addresses again.
		client.CloseIdle()
		repeatResponse, repeatErr := call()
		if Unreachable(repeatErr) {
			// The earlier error stands. This one would tell the caller that nothing has changed,
			// although the first call may have been carried out.
			continue
		}
		response, err = repeatResponse, repeatErr
	}
	return response, err
}

// lostController reports whether a call was sent, and its controller then went away or said that it
// cannot serve. A call that was never sent has already tried every address.
func lostController(err error) bool {
	if err == nil || Unreachable(err) {
		return false
	}
	controllerAnswered := connect.IsWireError(err)
	return !controllerAnswered || connect.CodeOf(err) == connect.CodeUnavailable
}

// isRepeatable reports whether making a call twice does no harm: either it only reads, or it has a
// request id by which the controller knows the repeat.
func isRepeatable(request connect.AnyRequest) bool {
	method := path.Base(request.Spec().Procedure)
	if strings.HasPrefix(method, "Get") || strings.HasPrefix(method, "List") {
		return true
	}
	identified, ok := request.Any().(interface{ GetRequestId() string })
	return ok && identified.GetRequestId() != ""
}
