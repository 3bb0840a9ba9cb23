// Package bidi has what the handlers of two-way streams share: reading a stream inside a select,
// and noticing that its client has gone silent.
package bidi

import (
	"context"
	"time"

	"github.com/croftworks/croft/api/internal/transport"
)

// ReceiveInto sends each message of a stream to a channel, and closes the channel when the stream
// or ctx ends. A handler runs it in a goroutine and need not wait for that, since both the stream
// and the request's context end when the handler returns.
func ReceiveInto[Request any](ctx context.Context, stream interface{ Receive() (*Request, error) }, messages chan<- *Request) {
	defer close(messages)
	for {
		message, err := stream.Receive()
		if err != nil {
			return
		}
		select {
		case messages <- message:
		case <-ctx.Done():
			return
		}
	}
}

// A SilenceCounter measures how long a client has been silent, in ticks of the heartbeat interval.
// It counts ticks, and does not read the clock, so that a controller whose process was frozen does
// not blame its clients for that time. The zero value is ready to use.
type SilenceCounter struct {
	silent time.Duration
}

// Reset is called for each message from the client.
func (c *SilenceCounter) Reset() { c.silent = 0 }

// Tick is called once in each transport.HeartbeatInterval.
func (c *SilenceCounter) Tick() { c.silent += transport.HeartbeatInterval }

// TimedOut reports whether the client has been silent for longer than transport.SilenceTimeout.
func (c *SilenceCounter) TimedOut() bool { return c.silent > transport.SilenceTimeout }
