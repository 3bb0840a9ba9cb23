// Package privatenet connects a machine or a job to the world, but not to its own host's services, to
// its neighbours, or to link-local addresses. It is not offered to other programs.
//
// Begin with [Attach] or [Gateway], which are the two ways. In both, the filter is outside all that the
// machine can change:
//
//   - [Attach] has the host's kernel route a network namespace. That is the fastest way, and needs
//     root. Each namespace gets a veth pair, and one table of nftables filters all those links.
//   - A [Gateway] is a process that makes the machine's connections for it, and needs no rights. The
//     package gateway is the body of that process.
//
// An [Endpoint] is an exception, and is reached under the address that it has on the host. That holds
// even on loopback: a routing rule in the namespace sends just that address and port down the link.
package privatenet

import "net/netip"

// A Protocol has the number that IP gives it.
type Protocol uint8

// The protocols that an endpoint can have.
const (
	TCP Protocol = 6
	UDP Protocol = 17
)

// An Endpoint is an IPv4 address and a port that a private network may reach, wherever that is.
type Endpoint struct {
	Address  netip.AddrPort `json:"address"`
	Protocol Protocol       `json:"protocol"`
}

// Config describes one private network.
type Config struct {
	// Subnet has the host's address as its first, and the addresses of machines as its others.
	Subnet netip.Prefix `json:"subnet"`

	Open []Endpoint `json:"open"`
}

// HostAddress is the address to which a machine on the network sends all its packets.
func (c Config) HostAddress() netip.Addr { return c.Subnet.Addr().Next() }

// OnlyAddress is the address of a machine that has the network to itself, as one with a gateway has.
func (c Config) OnlyAddress() netip.Addr { return slotAddress(c.Subnet, 0) }
