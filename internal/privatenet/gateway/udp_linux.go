package gateway

import (
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/croftworks/croft/internal/privatenet"
)

// A flow of datagrams is forgotten when it has been idle for this long. Each query of DNS is a flow of
// its own, so those must go sooner.
const (
	idleFlowTimeout  = 3 * time.Minute
	idleQueryTimeout = 10 * time.Second
)

// maxQuerySize is twice what any resolver takes over UDP.
const maxQuerySize = 8 << 10

// forwardDatagrams is called for the first datagram of a flow, and must not block. If it reports that it
// has not handled the flow, the stack tells the machine that the port is unreachable.
func (g *gateway) forwardDatagrams(request *udp.ForwarderRequest) (handled bool) {
	wanted := destinationOf(request.ID(), privatenet.UDP)
	target, isPermitted := g.policy.target(wanted)
	if !isPermitted {
		g.refusals.note(wanted.Address)
		return false
	}
	outside, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(target))
	if err != nil {
		return false
	}
	var events waiter.Queue
	endpoint, stackErr := request.CreateEndpoint(&events)
	if stackErr != nil {
		_ = outside.Close()
		return false
	}

	flow := &datagramFlow{inside: gonet.NewUDPConn(&events, endpoint), outside: outside, timeout: idleFlowTimeout, maxSize: maxFrameSize}
	if target.Port() == privatenet.DNSPort {
		flow.timeout = idleQueryTimeout
		flow.maxSize = maxQuerySize
	}
	g.datagramFlows.start(flow)
	return true
}

// A datagramFlow is the datagrams between one port of the machine and one of somebody else.
type datagramFlow struct {
	inside, outside net.Conn
	timeout         time.Duration
	maxSize         int

	// lastUsed is guarded by the lock of the flowTable.
	lastUsed time.Time
}

func (f *datagramFlow) close() {
	_ = f.inside.Close()
	_ = f.outside.Close()
}

// A flowTable has the flows that are running. When it is full, a new flow takes the place of the one
// that has been idle for longest, so a burst of queries cannot cut the machine off from DNS.
type flowTable struct {
	mu    sync.Mutex
	flows map[*datagramFlow]bool
}

func (t *flowTable) start(flow *datagramFlow) {
	t.add(flow)
	t.touch(flow)
	go t.copyUntilIdle(flow, flow.outside, flow.inside)
	go t.copyUntilIdle(flow, flow.inside, flow.outside)
}

func (t *flowTable) add(flow *datagramFlow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.flows) >= maxDatagramFlows {
		var oldest *datagramFlow
		for candidate := range t.flows {
			if oldest == nil || candidate.lastUsed.Before(oldest.lastUsed) {
				oldest = candidate
			}
		}
		oldest.close()
		delete(t.flows, oldest)
	}
	t.flows[flow] = true
}

func (t *flowTable) remove(flow *datagramFlow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	flow.close()
	delete(t.flows, flow)
}

// touch puts off the end of a flow. A datagram in either direction keeps both alive.
func (t *flowTable) touch(flow *datagramFlow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	flow.lastUsed = time.Now()
	_ = flow.outside.SetReadDeadline(flow.lastUsed.Add(flow.timeout))
}

func (t *flowTable) copyUntilIdle(flow *datagramFlow, to, from net.Conn) {
	defer t.remove(flow)
	datagram := make([]byte, flow.maxSize)
	for {
		size, err := from.Read(datagram)
		if errors.Is(err, syscall.ECONNREFUSED) {
			continue // Nobody listened for an earlier datagram, and somebody may for the next.
		}
		if err != nil {
			return
		}
		t.touch(flow)
		_, _ = to.Write(datagram[:size]) // Any datagram may be lost.
	}
}
