package server

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"
)

// A listener speaks TLS, and on loopback plain HTTP too, so that a browser on this
// host can open the dashboard without trusting the controller's authority.
type listener struct {
	net.Listener
	tls       *tls.Config
	turnstile turnstile

	closed   context.Context
	close    context.CancelFunc
	accepted chan accepted
	running  sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

func newListener(tcp net.Listener, config *tls.Config) *listener {
	l := &listener{Listener: tcp, tls: config.Clone(), turnstile: newTurnstile(), accepted: make(chan accepted)}
	l.tls.GetConfigForClient = l.turnstile.await
	l.closed, l.close = context.WithCancel(context.Background())
	l.running.Go(func() {
		for l.closed.Err() == nil {
			switch conn, err := tcp.Accept(); {
			case err != nil:
				l.deliver(accepted{err: err})
			case conn.RemoteAddr().(*net.TCPAddr).IP.IsLoopback():
				l.running.Go(func() { l.sniff(conn) })
			default:
				l.deliver(accepted{conn: l.secure(conn)})
			}
		}
	})
	return l
}

func (l *listener) secure(conn net.Conn) net.Conn {
	return tls.Server(&turningConn{Conn: conn, turnstile: l.turnstile}, l.tls)
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// sniff tells the two apart by the first byte.
func (l *listener) sniff(conn net.Conn) {
	const tlsHandshake = 0x16
	_ = conn.SetReadDeadline(time.Now().Add(headerPatience))
	detach := context.AfterFunc(l.closed, func() { _ = conn.Close() })
	first := make([]byte, 1)
	_, err := io.ReadFull(conn, first)
	if !detach() || err != nil || conn.SetReadDeadline(time.Time{}) != nil {
		_ = conn.Close()
		return
	}
	if conn = (&sniffedConn{Conn: conn, unread: first}); first[0] == tlsHandshake {
		conn = l.secure(conn)
	}
	l.deliver(accepted{conn: conn})
}

func (l *listener) deliver(a accepted) {
	select {
	case l.accepted <- a:
	case <-l.closed.Done():
		if a.conn != nil {
			_ = a.conn.Close()
		}
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.close()
	defer l.running.Wait()
	return l.Listener.Close()
}

// A sniffedConn gives back what was read of it.
type sniffedConn struct {
	net.Conn
	unread []byte
}

func (c *sniffedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
