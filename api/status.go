package api

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
)

// A StatusReader reads a model's status as it arrives, so that a large model need not fit in memory.
type StatusReader struct {
	// Overview is the status without its machines.
	Overview *croftv1.Status

	stream *connect.ServerStreamForClient[croftv1.StreamStatusResponse]
	cancel context.CancelFunc
}

// OpenStatus calls StreamStatus for the model that has a name or a UUID, and waits for the overview.
// Until that has come, it tries another controller if it loses one. The reader must be closed.
func (c *Client) OpenStatus(ctx context.Context, model string) (*StatusReader, error) {
	return repeatIfLost(ctx, c.http, func() (*StatusReader, error) { return c.openStatusOnce(ctx, model) })
}

func (c *Client) openStatusOnce(ctx context.Context, model string) (*StatusReader, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := c.StreamStatus(ctx, &croftv1.StreamStatusRequest{Model: model})
	if err != nil {
		cancel()
		return nil, err
	}
	reader := &StatusReader{stream: stream, cancel: cancel}
	if !stream.Receive() {
		defer reader.Close()
		if err := stream.Err(); err != nil {
			return nil, err
		}
		return nil, errors.New("the controller sent no status")
	}
	reader.Overview = stream.Msg().GetOverview()
	return reader, nil
}

// Machines is an iterator over the machines and containers, in natural order. If the stream breaks,
// the last that it yields is the error. It can be used once.
func (r *StatusReader) Machines(yield func(*croftv1.Machine, error) bool) {
	// The first machines have come with the overview.
	for hasMessage := true; hasMessage; hasMessage = r.stream.Receive() {
		for _, m := range r.stream.Msg().GetMachines() {
			if !yield(m, nil) {
				return
			}
		}
	}
	if err := r.stream.Err(); err != nil {
		yield(nil, err)
	}
}

// Close ends the call, without waiting for any machines that are still to come.
func (r *StatusReader) Close() {
	r.cancel()
	_ = r.stream.Close()
}
