package listener

import (
	"crypto/tls"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/internal/transport"
)

// A handshakeLimiter lets only a few agents do their TLS handshakes at a time. After a restart
// thousands dial at once, and if all shared the cores, each would time out half done. Users never
// wait. The channel has one item for each slot that is taken.
type handshakeLimiter chan struct{}

// awaitSlot takes a slot for an agent whose TLS greeting has been read. It is called as
// tls.Config.GetConfigForClient, and always leaves the config as it is.
func (l handshakeLimiter) awaitSlot(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	conn, isLimited := hello.Conn.(*limitedConn)
	isAgent := slices.Contains(hello.SupportedProtos, transport.AgentProtocol)
	if !isLimited || !isAgent {
		return nil, nil
	}

	select {
	case l <- struct{}{}:
		conn.holdsSlot.Store(true)
		return nil, nil
	case <-time.After(transport.HandshakeQueueTimeout):
		return nil, errors.New("the agent would give up before it had an answer")
	case <-hello.Context().Done():
		return nil, errors.Trace(hello.Context().Err())
	}
}

// A limitedConn gives its slot back when the server begins to write its answer to the greeting. The
// costly work is done by then, and no client can hold on to a slot by being slow.
type limitedConn struct {
	net.Conn
	limiter   handshakeLimiter
	holdsSlot atomic.Bool
}

func (c *limitedConn) releaseSlot() {
	if held := c.holdsSlot.Swap(false); held {
		<-c.limiter
	}
}

func (c *limitedConn) Write(data []byte) (int, error) {
	c.releaseSlot()
	return c.Conn.Write(data)
}

func (c *limitedConn) Close() error {
	c.releaseSlot()
	return c.Conn.Close()
}
