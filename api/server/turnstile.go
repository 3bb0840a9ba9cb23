package server

import (
	"crypto/tls"
	"net"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/internal/transport"
)

// A turnstile has agents shake hands a few at a time. After a restart thousands dial at once,
// and if all shared the cores, each would time out half done. Users do not queue.
type turnstile chan struct{}

func newTurnstile() turnstile { return make(turnstile, runtime.GOMAXPROCS(0)) }

// await takes a turn for a connection whose greeting has been read. The turn ends with the
// answer, so no client can hold one by being slow.
func (t turnstile) await(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	conn, ok := hello.Conn.(*turningConn)
	if !ok || !slices.Contains(hello.SupportedProtos, transport.AgentProtocol) {
		return nil, nil
	}
	select {
	case t <- struct{}{}:
		conn.holding.Store(true)
		return nil, nil
	case <-time.After(transport.AgentQueue):
		return nil, errors.New("the agent would give up before it had an answer")
	case <-hello.Context().Done():
		return nil, errors.Trace(hello.Context().Err())
	}
}

type turningConn struct {
	net.Conn
	turnstile turnstile
	holding   atomic.Bool
}

func (c *turningConn) pass() {
	if c.holding.Swap(false) {
		<-c.turnstile
	}
}

func (c *turningConn) Write(p []byte) (int, error) {
	c.pass()
	return c.Conn.Write(p)
}

func (c *turningConn) Close() error {
	c.pass()
	return c.Conn.Close()
}
