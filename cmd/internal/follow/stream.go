package follow

import (
	"context"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
)

// drain calls visit with each event of a stream until the stream ends well. After a
// break it sends the request again, so visit must move that past what it has seen.
func drain[Request, Event any](
	ctx context.Context, open func(context.Context, *Request) (*connect.ServerStreamForClient[Event], error),
	request *Request, visit func(*Event) error,
) error {
	for seen := false; ; {
		stream, err := open(ctx, request)
		if err == nil {
			for stream.Receive() {
				seen = true
				if err := visit(stream.Msg()); err != nil {
					return err
				}
			}
			err = stream.Err()
			_ = stream.Close()
		}
		if err == nil {
			return nil
		}
		if err := awaitController(ctx, err, seen); err != nil {
			return err
		}
	}
}

// awaitController pauses after a stream has ended, or returns why it is not worth another.
func awaitController(ctx context.Context, err error, seen bool) error {
	if ctx.Err() == nil && err != nil && (!seen || (connect.IsWireError(err) && connect.CodeOf(err) != connect.CodeUnavailable)) {
		return err
	}
	select {
	case <-time.After(reconnectDelay):
	case <-ctx.Done():
	}
	return errors.Trace(ctx.Err())
}
