// Package listener accepts the API server's connections. It speaks TLS, and on loopback plain HTTP
// too, so that a browser on the controller's host can open the dashboard without trusting the
// controller's certificate authority. It also limits how many agents shake hands at once.
//
// Begin with New. What a caller without TLS may do is decided in package auth.
package listener

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"runtime"
	"sync"
	"time"
)

const (
	// firstByteTimeout is how long a client on loopback has to send anything.
	firstByteTimeout = 10 * time.Second

	// tlsHandshakeByte is the first byte of every TLS connection, and of no HTTP request.
	tlsHandshakeByte = 0x16
)

type listener struct {
	net.Listener
	tls        *tls.Config
	handshakes handshakeLimiter

	// accepted takes connections from the listener's goroutines to Accept.
	accepted chan acceptResult

	// open ends when the listener is closed.
	open       context.Context
	markClosed context.CancelFunc
	goroutines sync.WaitGroup
}

// An acceptResult is what one call of Accept returns.
type acceptResult struct {
	conn net.Conn
	err  error
}

// New wraps a TCP listener, which is closed when the result is.
func New(tcp net.Listener, config *tls.Config) net.Listener {
	l := &listener{
		Listener:   tcp,
		tls:        config.Clone(),
		handshakes: make(handshakeLimiter, runtime.GOMAXPROCS(0)),
		accepted:   make(chan acceptResult),
	}
	l.tls.GetConfigForClient = l.handshakes.awaitSlot
	l.open, l.markClosed = context.WithCancel(context.Background())
	l.goroutines.Go(l.acceptLoop)
	return l
}

// Accept returns the next connection: a *tls.Conn, or a plain one from loopback.
func (l *listener) Accept() (net.Conn, error) {
	select {
	case result := <-l.accepted:
		return result.conn, result.err
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

// Close closes the listener, and the connections that Accept has not returned yet.
func (l *listener) Close() error {
	l.markClosed()
	err := l.Listener.Close()
	l.goroutines.Wait()
	return err
}

func (l *listener) acceptLoop() {
	for l.open.Err() == nil {
		conn, err := l.Listener.Accept()
		if err != nil {
			l.deliver(acceptResult{err: err})
			continue
		}
		if conn.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
			// This waits for the client, and so must not hold up the next connection.
			l.goroutines.Go(func() { l.deliverTLSOrPlain(conn) })
			continue
		}
		l.deliver(acceptResult{conn: l.withTLS(conn)})
	}
}

func (l *listener) withTLS(conn net.Conn) net.Conn {
	return tls.Server(&limitedConn{Conn: conn, limiter: l.handshakes}, l.tls)
}

// deliverTLSOrPlain tells by a connection's first byte whether its client speaks TLS.
func (l *listener) deliverTLSOrPlain(conn net.Conn) {
	first, err := l.readFirstByte(conn)
	if err != nil {
		_ = conn.Close()
		return
	}
	conn = &replayingConn{Conn: conn, unread: []byte{first}}
	if first == tlsHandshakeByte {
		conn = l.withTLS(conn)
	}
	l.deliver(acceptResult{conn: conn})
}

// readFirstByte waits for at most firstByteTimeout, and not beyond the listener's closing.
func (l *listener) readFirstByte(conn net.Conn) (byte, error) {
	if err := conn.SetReadDeadline(time.Now().Add(firstByteTimeout)); err != nil {
		return 0, err
	}
	cancelClose := context.AfterFunc(l.open, func() { _ = conn.Close() })
	defer cancelClose()

	var first [1]byte
	if _, err := io.ReadFull(conn, first[:]); err != nil {
		return 0, err
	}
	if err := conn.SetReadDeadline(time.Time{}); err != nil {
		return 0, err
	}
	return first[0], nil
}

// deliver hands a result to Accept or, once the listener is closed, closes its connection.
func (l *listener) deliver(result acceptResult) {
	select {
	case l.accepted <- result:
	case <-l.open.Done():
		if result.conn != nil {
			_ = result.conn.Close()
		}
	}
}

// A replayingConn first returns the bytes that were read from its connection in advance.
type replayingConn struct {
	net.Conn
	unread []byte
}

func (c *replayingConn) Read(buffer []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(buffer)
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
