package gateway

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"

	"github.com/croftworks/croft/internal/privatenet"
	"github.com/croftworks/croft/testing/property"
)

// A machine is a second TCP/IP stack, which is the link of a gateway that has no way to the world.
type machine struct {
	ctx     context.Context
	config  privatenet.Config
	network *stack.Stack
	device  *channel.Endpoint
	gateway *gateway
	log     strings.Builder
}

func newMachine(t *testing.T, open ...privatenet.Endpoint) *machine {
	m := &machine{
		ctx:    t.Context(),
		config: privatenet.Config{Subnet: netip.MustParsePrefix("10.79.0.0/16"), Open: open},
		device: channel.New(queuedPackets, privatenet.GatewayMTU, ""),
		network: stack.New(stack.Options{
			NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
			TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
		}),
	}
	own := tcpip.AddrFrom4(m.config.OnlyAddress().As4()).WithPrefix()
	require.Nil(t, m.network.CreateNIC(1, m.device))
	require.Nil(t, m.network.AddProtocolAddress(1, tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: own},
		stack.AddressProperties{}))
	m.network.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: 1}})

	var err error
	m.gateway, err = newGateway(m, policy{Config: m.config, leavesHost: func(netip.Addr) bool { return false }})
	require.NoError(t, err)
	m.gateway.refusals.output = &m.log

	served := make(chan error)
	go func() { served <- m.gateway.serve() }()
	t.Cleanup(func() {
		assert.NoError(t, <-served)
		m.network.Close()
	})
	return m
}

func (m *machine) readFrame(frame []byte) (int, error) {
	packet := m.device.ReadContext(m.ctx)
	if packet == nil {
		return 0, io.EOF
	}
	defer packet.DecRef()
	header.Ethernet(frame).Encode(&header.EthernetFields{Type: ipv4.ProtocolNumber})
	return header.EthernetMinimumSize + copy(frame[header.EthernetMinimumSize:], packet.ToView().AsSlice()), nil
}

func (m *machine) writeFrame(frame []byte) error {
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(frame[header.EthernetMinimumSize:])})
	defer packet.DecRef()
	m.device.InjectInbound(header.Ethernet(frame).Type(), packet)
	return nil
}

func (m *machine) atGateway(port uint16) tcpip.FullAddress {
	return tcpip.FullAddress{Addr: tcpip.AddrFrom4(m.config.HostAddress().As4()), Port: port}
}

// listen serves one connection on the host's loopback.
func listen(t *testing.T, serve func(*net.TCPConn)) privatenet.Endpoint {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.AcceptTCP(); err == nil {
			serve(conn)
			_ = conn.Close()
		}
	}()
	return endpoint(listener.Addr().String(), privatenet.TCP)
}

func TestAStreamArrivesWholeAndItsDirectionsEndApart(t *testing.T) {
	server := listen(t, func(conn *net.TCPConn) {
		request, _ := io.ReadAll(conn)
		_, _ = conn.Write(request)
	})
	m := newMachine(t, server)
	conn, err := gonet.DialTCP(m.network, m.atGateway(server.Address.Port()), ipv4.ProtocolNumber)
	require.NoError(t, err)

	sent := strings.Repeat("0123456789", 100_000)
	_, err = io.WriteString(conn, sent)
	require.NoError(t, err)
	require.NoError(t, conn.CloseWrite())
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.True(t, sent == string(answer), "%d bytes came back", len(answer))
}

func TestAStreamThatIsCutShortDoesNotSeemWhole(t *testing.T) {
	server := listen(t, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 1))
		_ = conn.SetLinger(0)
	})
	m := newMachine(t, server)
	conn, err := gonet.DialTCP(m.network, m.atGateway(server.Address.Port()), ipv4.ProtocolNumber)
	require.NoError(t, err)

	_, err = conn.Write([]byte{0})
	require.NoError(t, err)
	_, err = io.ReadAll(conn)
	assert.ErrorContains(t, err, "reset")
}

func TestAPortThatIsNotOpenIsRefusedAndNamedOnce(t *testing.T) {
	server := listen(t, func(*net.TCPConn) { t.Error("the connection got through") })
	m := newMachine(t)
	for range 2 {
		_, err := gonet.DialTCP(m.network, m.atGateway(server.Address.Port()), ipv4.ProtocolNumber)
		assert.ErrorContains(t, err, "refused")
	}

	m.gateway.refusals.mu.Lock()
	defer m.gateway.refusals.mu.Unlock()
	assert.Equal(t, 1, strings.Count(m.log.String(), "is out of reach"))
}

func TestDatagramsFlowEvenAfterMoreFlowsThanTheGatewayKeeps(t *testing.T) {
	server, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer func() { _ = server.Close() }()
	open := endpoint(server.LocalAddr().String(), privatenet.UDP)
	m := newMachine(t, open)
	target := m.atGateway(open.Address.Port())

	datagram := make([]byte, 8)
	for i := range maxDatagramFlows + 10 {
		conn, err := gonet.DialUDP(m.network, &tcpip.FullAddress{Port: uint16(1000 + i)}, &target, ipv4.ProtocolNumber)
		require.NoError(t, err)
		_, err = conn.Write([]byte("query"))
		require.NoError(t, err)
		_, from, err := server.ReadFrom(datagram)
		require.NoError(t, err)
		_, err = server.WriteTo([]byte("answer"), from)
		require.NoError(t, err)
		size, err := conn.Read(datagram)
		require.NoError(t, err)
		require.Equal(t, "answer", string(datagram[:size]))
	}

	flows := &m.gateway.datagramFlows
	flows.mu.Lock()
	defer flows.mu.Unlock()
	assert.Len(t, flows.flows, maxDatagramFlows)
	for flow := range flows.flows {
		flow.close()
	}
}

func TestNoFrameCrashesTheGateway(t *testing.T) {
	m := newMachine(t)
	property.Check(t, 5000, func(random *rand.Rand) {
		frame := make([]byte, random.IntN(80))
		for i := range frame {
			frame[i] = byte(random.IntN(256))
		}

		// Random bytes alone would seldom get past the first checks.
		const payloadAt = header.EthernetMinimumSize
		if len(frame) >= payloadAt {
			protocols := []tcpip.NetworkProtocolNumber{header.ARPProtocolNumber, header.IPv4ProtocolNumber}
			header.Ethernet(frame).Encode(&header.EthernetFields{Type: protocols[random.IntN(2)]})
		}
		if len(frame) >= payloadAt+header.IPv4MinimumSize {
			packet := header.IPv4(frame[payloadAt:])
			packet.Encode(&header.IPv4Fields{
				TotalLength: uint16(random.IntN(len(packet) + 2)),
				Protocol:    []uint8{1, 6, 17}[random.IntN(3)],
				SrcAddr:     tcpip.AddrFrom4(m.config.OnlyAddress().As4()),
				DstAddr:     m.atGateway(0).Addr,
			})
			packet.SetChecksum(^packet.CalculateChecksum())
		}
		assert.NotPanics(t, func() { m.gateway.receive(frame) })
	})
}
