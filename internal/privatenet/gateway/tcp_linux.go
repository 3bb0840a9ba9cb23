package gateway

import (
	"io"
	"net"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/croftworks/croft/internal/privatenet"
)

// undeliveredTimeout is how long the end of a stream is kept for a machine that does not read it.
const undeliveredTimeout = 15 * time.Minute

// forwardConnection handles one connection to its end. The machine's connect returns only once the
// host's has, so a port that is closed or forbidden is refused as it would be on any network.
func (g *gateway) forwardConnection(request *tcp.ForwarderRequest) {
	const refuse, accept = true, false
	wanted := destinationOf(request.ID(), privatenet.TCP)
	target, isPermitted := g.policy.target(wanted)
	if !isPermitted {
		g.refusals.note(wanted.Address)
	}
	if !isPermitted || !g.connections.take() {
		request.Complete(refuse)
		return
	}
	defer g.connections.giveBack()

	outside, err := net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(target))
	if err != nil {
		request.Complete(refuse)
		return
	}
	var events waiter.Queue
	endpoint, stackErr := request.CreateEndpoint(&events)
	request.Complete(accept)
	if stackErr != nil {
		resettable(outside).reset()
		return
	}

	// A virtual machine that reboots forgets its connections, and says so only when it is asked.
	endpoint.SocketOptions().SetKeepAlive(true)
	inside := connection{halfCloser: gonet.NewTCPConn(&events, endpoint), reset: endpoint.Abort}
	join(inside, resettable(outside))

	// The stack still has what the machine has not taken, and would keep that for ever.
	_ = endpoint.SetSockOpt(new(tcpip.TCPUserTimeoutOption(undeliveredTimeout)))
}

// A halfCloser is a stream whose two directions end apart.
type halfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// A connection is one side of a forwarded TCP connection.
type connection struct {
	halfCloser

	// reset ends the connection in such a way that its peer sees an error.
	reset func()
}

func resettable(conn *net.TCPConn) connection {
	reset := func() {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
	return connection{halfCloser: conn, reset: reset}
}

// join copies between two connections until both have ended. If one breaks, the other is reset, so that
// nobody takes a stream that was cut short for a whole one.
func join(a, b connection) {
	var copying sync.WaitGroup
	copying.Go(func() { copyToEnd(a, b) })
	copyToEnd(b, a)
	copying.Wait()
	_ = a.Close()
	_ = b.Close()
}

func copyToEnd(to, from connection) {
	if _, err := io.Copy(to, from); err != nil {
		to.reset()
		from.reset()
		return
	}
	_ = to.CloseWrite() // If the peer has gone, the other direction notices.
}
