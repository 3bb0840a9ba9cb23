package agentclient

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/backoff"
)

// call makes a call once the agent is connected, and repeats it until the controller has answered
// or ctx has ended. Every call of the agent's service is harmless to repeat.
func call[Request, Response any](
	ctx context.Context, c *Connection, rpc func(context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	pause := backoff.Retry()
	for {
		if err := c.awaitConnected(ctx); err != nil {
			return nil, err
		}
		response, err := rpc(ctx, request)
		if err == nil {
			return response, nil
		}
		if !isTemporary(err) {
			return nil, errors.Trace(err)
		}
		if running := pause.Wait(ctx); !running {
			return nil, errors.Trace(ctx.Err())
		}
	}
}

// isTemporary reports whether an error is about the connection, and not about the call itself.
func isTemporary(err error) bool {
	if controllerAnswered := connect.IsWireError(err); !controllerAnswered {
		return true
	}
	switch connect.CodeOf(err) {
	case connect.CodeUnavailable:
		return true
	case connect.CodeUnauthenticated:
		// The connection may yet join again.
		return true
	case connect.CodeResourceExhausted:
		// This takes the place of Unauthenticated while many logins are failing.
		return true
	default:
		return false
	}
}
