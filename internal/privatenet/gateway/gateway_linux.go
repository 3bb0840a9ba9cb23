package gateway

import (
	"context"
	"io"
	"net/netip"
	"os"

	"github.com/juju/errors"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"

	"github.com/croftworks/croft/internal/privatenet"
)

// A gateway's memory is outside its machine's limits. These bound it.
const (
	maxConnections   = 4096
	maxDatagramFlows = 1024
	maxPings         = 256

	// connectionBufferBytes is for each direction of a TCP connection.
	connectionBufferBytes = 128 << 10

	queuedPackets = 1024
)

var (
	gatewayMAC, _ = tcpip.ParseMACAddress(privatenet.GatewayMAC)
	machineMAC, _ = tcpip.ParseMACAddress(privatenet.MachineMAC)
)

// A gateway moves packets between a link and a TCP/IP stack, which takes every address for its own.
type gateway struct {
	link     link
	policy   policy
	refusals refusalLog

	// device is the stack's end of the link.
	device *channel.Endpoint

	connections   quota
	datagramFlows flowTable
	pings         quota
}

// A quota counts what is in use, up to its capacity.
type quota chan struct{}

func (q quota) take() (isGranted bool) {
	select {
	case q <- struct{}{}:
		return true
	default:
		return false
	}
}

func (q quota) giveBack() { <-q }

func newGateway(machineLink link, machinePolicy policy) (*gateway, error) {
	g := &gateway{
		link:          machineLink,
		policy:        machinePolicy,
		refusals:      refusalLog{output: os.Stdout},
		device:        channel.New(queuedPackets, privatenet.GatewayMTU, ""),
		connections:   make(quota, maxConnections),
		datagramFlows: flowTable{flows: map[*datagramFlow]bool{}},
		pings:         make(quota, maxPings),
	}
	// A link within one host damages nothing, so the machine's kernel leaves its checksums unfinished.
	g.device.LinkEPCapabilities = stack.CapabilityRXChecksumOffload

	network := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocolWithOptions(ipv4.Options{AllowExternalLoopbackTraffic: true})},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	if err := configure(network, g.device); err != nil {
		return nil, errors.Errorf("cannot set up the TCP/IP stack: %v", err)
	}
	connections := tcp.NewForwarder(network, connectionBufferBytes, maxConnections, g.forwardConnection)
	network.SetTransportProtocolHandler(tcp.ProtocolNumber, connections.HandlePacket)
	network.SetTransportProtocolHandler(udp.ProtocolNumber, udp.NewForwarder(network, g.forwardDatagrams).HandlePacket)
	return g, nil
}

func configure(network *stack.Stack, device stack.LinkEndpoint) tcpip.Error {
	const deviceID = 1
	if err := network.CreateNIC(deviceID, device); err != nil {
		return err
	}
	// These two let the stack receive for any address, and send from any address.
	if err := network.SetPromiscuousMode(deviceID, true); err != nil {
		return err
	}
	if err := network.SetSpoofing(deviceID, true); err != nil {
		return err
	}
	network.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: deviceID}})

	for _, option := range []tcpip.SettableTransportProtocolOption{
		new(tcpip.TCPSACKEnabled(true)),
		&tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: connectionBufferBytes, Max: connectionBufferBytes},
		&tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: connectionBufferBytes, Max: connectionBufferBytes},
	} {
		if err := network.SetTransportProtocolOption(tcp.ProtocolNumber, option); err != nil {
			return err
		}
	}
	return nil
}

// serve runs until the link ends.
func (g *gateway) serve() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go g.sendStacksPackets(ctx)

	frame := make([]byte, maxFrameSize)
	for {
		size, err := g.link.readFrame(frame)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return errors.Annotate(err, "cannot read from the machine's link")
		}
		g.receive(frame[:size])
	}
}

// receive handles a frame, which may have any content. It does not keep the slice.
func (g *gateway) receive(frame header.Ethernet) {
	if len(frame) < header.EthernetMinimumSize {
		return
	}
	payload := []byte(frame[header.EthernetMinimumSize:])
	switch {
	case frame.Type() == header.ARPProtocolNumber:
		g.answerARP(payload)
	case frame.Type() != header.IPv4ProtocolNumber:
		// A private network has only IPv4.
	case isPing(payload):
		g.forwardPing(payload)
	default:
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(payload)})
		g.device.InjectInbound(header.IPv4ProtocolNumber, packet)
		packet.DecRef()
	}
}

func (g *gateway) sendStacksPackets(ctx context.Context) {
	for {
		packet := g.device.ReadContext(ctx)
		if packet == nil {
			return
		}
		g.send(header.IPv4ProtocolNumber, packet.AsSlices()...)
		packet.DecRef()
	}
}

// send puts the pieces of a packet into one frame. As on any network, a frame that cannot be sent is lost.
func (g *gateway) send(protocol tcpip.NetworkProtocolNumber, pieces ...[]byte) {
	frame := make(header.Ethernet, header.EthernetMinimumSize)
	frame.Encode(&header.EthernetFields{SrcAddr: gatewayMAC, DstAddr: machineMAC, Type: protocol})
	for _, piece := range pieces {
		frame = append(frame, piece...)
	}
	_ = g.link.writeFrame(frame)
}

// answerARP tells the machine the gateway's hardware address. The link has no other.
func (g *gateway) answerARP(request header.ARP) {
	if !request.IsValid() || request.Op() != header.ARPRequest {
		return
	}
	if asked, _ := netip.AddrFromSlice(request.ProtocolAddressTarget()); asked != g.policy.HostAddress() {
		return
	}
	reply := make(header.ARP, header.ARPSize)
	reply.SetIPv4OverEthernet()
	reply.SetOp(header.ARPReply)
	copy(reply.HardwareAddressSender(), gatewayMAC)
	copy(reply.ProtocolAddressSender(), request.ProtocolAddressTarget())
	copy(reply.HardwareAddressTarget(), request.HardwareAddressSender())
	copy(reply.ProtocolAddressTarget(), request.ProtocolAddressSender())
	g.send(header.ARPProtocolNumber, reply)
}

// destinationOf returns what the machine wants to reach, which to the stack is a local address.
func destinationOf(id stack.TransportEndpointID, protocol privatenet.Protocol) privatenet.Endpoint {
	return privatenet.Endpoint{Address: netip.AddrPortFrom(netip.AddrFrom4(id.LocalAddress.As4()), id.LocalPort), Protocol: protocol}
}
