package gateway

import (
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/icmp"
	"gvisor.dev/gvisor/pkg/tcpip/header"
)

const pingTimeout = 10 * time.Second

// isPing reports whether a packet is a whole echo request.
func isPing(packet header.IPv4) bool {
	if !packet.IsValid(len(packet)) || packet.TransportProtocol() != header.ICMPv4ProtocolNumber {
		return false
	}
	isFragment := packet.More() || packet.FragmentOffset() != 0
	message := header.ICMPv4(packet.Payload())
	return !isFragment && len(message) >= header.ICMPv4MinimumSize && message.Type() == header.ICMPv4Echo
}

// forwardPing answers an echo request if its destination answers the host. The gateway's own address
// always answers.
func (g *gateway) forwardPing(request header.IPv4) {
	destination := netip.AddrFrom4(request.DestinationAddress().As4())
	if destination == g.policy.HostAddress() {
		g.send(header.IPv4ProtocolNumber, replyTo(request))
		return
	}
	if !g.policy.isInTheWorld(destination) || !g.pings.take() {
		return
	}

	request = slices.Clone(request)
	go func() {
		defer g.pings.giveBack()
		if answersPing(destination, request.Payload()) {
			g.send(header.IPv4ProtocolNumber, replyTo(request))
		}
	}()
}

// answersPing sends an echo request from the host, and waits for the reply. The kernel allows that to
// the groups in its setting net.ipv4.ping_group_range.
func answersPing(destination netip.Addr, message []byte) bool {
	conn, err := icmp.ListenPacket("udp4", "0.0.0.0")
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()

	if _, err := conn.WriteTo(message, &net.UDPAddr{IP: destination.AsSlice()}); err != nil {
		return false
	}
	_ = conn.SetReadDeadline(time.Now().Add(pingTimeout))
	_, _, err = conn.ReadFrom(make([]byte, len(message)))
	return err == nil
}

// replyTo returns the echo reply for a request.
func replyTo(request header.IPv4) header.IPv4 {
	reply := slices.Clone(request[:request.TotalLength()])
	reply.SetSourceAddress(request.DestinationAddress())
	reply.SetDestinationAddress(request.SourceAddress())
	reply.SetChecksum(0)
	reply.SetChecksum(^reply.CalculateChecksum())

	message := header.ICMPv4(reply.Payload())
	message.SetType(header.ICMPv4EchoReply)
	message.SetChecksum(header.ICMPv4Checksum(message, 0))
	return reply
}
