package gateway

import (
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/internal/privatenet"
)

// A policy says where a machine may connect.
type policy struct {
	privatenet.Config

	// leavesHost reports whether the host would send a packet for an address out into the world.
	leavesHost func(netip.Addr) bool
}

func newPolicy(config privatenet.Config) policy {
	return policy{Config: config, leavesHost: routeLeavesHost}
}

// target returns the address to dial for a machine that wants an endpoint, unless that is refused.
func (p policy) target(wanted privatenet.Endpoint) (_ netip.AddrPort, isPermitted bool) {
	if wanted.Address.Addr() == p.HostAddress() {
		return p.openOnLoopback(wanted)
	}
	return wanted.Address, slices.Contains(p.Open, wanted) || p.isInTheWorld(wanted.Address.Addr())
}

// openOnLoopback finds the open endpoint that has the same port. The gateway's own address leads there,
// for a machine that cannot send packets to the host's loopback.
func (p policy) openOnLoopback(wanted privatenet.Endpoint) (_ netip.AddrPort, isFound bool) {
	for _, open := range p.Open {
		if open.Address.Addr().IsLoopback() && open.Address.Port() == wanted.Address.Port() && open.Protocol == wanted.Protocol {
			return open.Address, true
		}
	}
	return netip.AddrPort{}, false
}

// isInTheWorld is false for loopback, link-local, multicast and broadcast addresses, among others.
func (p policy) isInTheWorld(address netip.Addr) bool {
	return address.IsGlobalUnicast() && p.leavesHost(address)
}

// routeLeavesHost asks the kernel each time, since the host's addresses can change at any moment.
func routeLeavesHost(address netip.Addr) bool {
	routes, err := netlink.RouteGet(address.AsSlice())
	if err != nil || len(routes) == 0 || routes[0].Type != unix.RTN_UNICAST {
		return false
	}
	link, err := netlink.LinkByIndex(routes[0].LinkIndex)
	if err != nil {
		return false
	}
	isLoopback := link.Attrs().Flags&net.FlagLoopback != 0
	return !isLoopback && !privatenet.IsCroftLink(link.Attrs().Name)
}
