package follow

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
)

// reconnectDelay is the pause between the end of one stream and the request for the next.
const reconnectDelay = 200 * time.Millisecond

// readToEnd calls visit with each event of a stream, until the controller ends the stream without
// an error. If the stream breaks, the same request is sent again. So visit must update the
// request, to make it ask only for the events that are still to come. everAnswered says whether
// the controller is known to have been running.
func readToEnd[Request, Event any](
	ctx context.Context,
	open func(context.Context, *Request) (*connect.ServerStreamForClient[Event], error),
	request *Request,
	everAnswered bool,
	visit func(*Event) error,
) error {
	for {
		stream, streamErr := open(ctx, request)
		if streamErr == nil {
			for stream.Receive() {
				everAnswered = true
				if err := visit(stream.Msg()); err != nil {
					return err
				}
			}
			streamErr = stream.Err()
			_ = stream.Close()
		}
		if streamErr == nil {
			return nil
		}

		if err := pauseBeforeReconnect(ctx, streamErr, everAnswered); err != nil {
			return err
		}
	}
}

// Call repeats a call until the controller answers it, and so outlasts a restart. A repeat of the request must do no harm.
func Call[Request, Response any](
	ctx context.Context,
	call func(context.Context, *Request) (*Response, error),
	request *Request,
) (*Response, error) {
	const everAnswered = true
	for {
		response, err := call(ctx, request)
		if err == nil {
			return response, nil
		}
		if err := pauseBeforeReconnect(ctx, err, everAnswered); err != nil {
			return nil, err
		}
	}
}

// pauseBeforeReconnect is called when a stream has ended, with the stream's error if it has one.
// It returns nil after a pause if another stream is worth trying, and otherwise the reason to stop.
func pauseBeforeReconnect(ctx context.Context, streamErr error, everAnswered bool) error {
	if ctx.Err() != nil {
		return errors.Trace(ctx.Err())
	}
	if streamErr != nil && !worthReconnecting(streamErr, everAnswered) {
		return streamErr
	}

	select {
	case <-time.After(reconnectDelay):
	case <-ctx.Done():
	}
	return errors.Trace(ctx.Err())
}

// worthReconnecting reports whether a stream's failure may be only a restart of the controller.
func worthReconnecting(streamErr error, everAnswered bool) bool {
	if !everAnswered {
		// The controller may not be running at all, and the user should hear of that at once.
		return false
	}
	refusedByController := connect.IsWireError(streamErr) && connect.CodeOf(streamErr) != connect.CodeUnavailable
	return !refusedByController
}
