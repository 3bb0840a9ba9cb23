// Package streamconn makes a net.Conn of a stream of messages, so that a protocol such as SSH can run inside a call.
package streamconn

import (
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// maxMessageSize is below the size from which the API server compresses a message, which encrypted data gains nothing by.
const maxMessageSize = 60 << 10

// A Stream carries bytes in messages. One goroutine may receive while another sends.
type Stream struct {
	Receive func() ([]byte, error)
	Send    func([]byte) error

	// Close ends a Receive or a Send that is waiting.
	Close func()
}

// Conn is a net.Conn that has neither addresses nor deadlines.
type Conn struct {
	stream    Stream
	unread    []byte
	closeOnce sync.Once
}

// New returns a connection that reads from the stream, and writes to it.
func New(stream Stream) *Conn {
	return &Conn{stream: stream}
}

// Read implements net.Conn.
func (c *Conn) Read(buffer []byte) (int, error) {
	for len(c.unread) == 0 {
		received, err := c.stream.Receive()
		if err != nil {
			return 0, err
		}
		c.unread = received
	}

	count := copy(buffer, c.unread)
	c.unread = c.unread[count:]
	return count, nil
}

// Write implements net.Conn.
func (c *Conn) Write(data []byte) (int, error) {
	written := 0
	for message := range slices.Chunk(data, maxMessageSize) {
		if err := c.stream.Send(message); err != nil {
			return written, err
		}
		written += len(message)
	}
	return written, nil
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.closeOnce.Do(c.stream.Close)
	return nil
}

// LocalAddr implements net.Conn.
func (*Conn) LocalAddr() net.Addr { return &net.TCPAddr{} }

// RemoteAddr implements net.Conn.
func (*Conn) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// SetDeadline implements net.Conn.
func (*Conn) SetDeadline(time.Time) error { return errors.ErrUnsupported }

// SetReadDeadline implements net.Conn.
func (*Conn) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

// SetWriteDeadline implements net.Conn.
func (*Conn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
