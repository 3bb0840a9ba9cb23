// Package privatenet connects a network namespace to the world, but not to its own host's services,
// to its neighbours, or to link-local addresses. It needs root. It is not offered to other programs.
//
// Begin with [Attach]. Each namespace gets a veth pair, whose host end is routed and masqueraded. One
// table of nftables, on the host, filters all those links, so nothing inside can lift the filter.
//
// An [Endpoint] is an exception, and is reached under the address that it has on the host. That holds
// even on loopback: a routing rule in the namespace sends just that address and port down the link.
package privatenet

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
)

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
	// Owner names the namespace among all those of the host.
	Owner string

	// Subnet has the host's address as its first, and the addresses of namespaces as its others.
	Subnet netip.Prefix

	Open []Endpoint
}

// A group stands for one set of open endpoints. A link carries the number of its group, so the filter
// has no entry for any single namespace, and nothing needs to be removed from it when one ends.
type group uint32

func groupOf(open []Endpoint) group {
	sorted := slices.SortedFunc(slices.Values(open), func(a, b Endpoint) int {
		return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Protocol, b.Protocol))
	})
	checksum := crc32.ChecksumIEEE(fmt.Append(nil, slices.Compact(sorted)))

	// Linux takes the number as signed, and 0 is the group of all other links.
	return group(checksum>>2 | 1<<30)
}

// hostAddress is the address that the host has on each link of a subnet.
func hostAddress(subnet netip.Prefix) netip.Addr { return subnet.Addr().Next() }

// slotsIn returns how many namespaces a subnet has room for. It leaves out the subnet's own address,
// the host's and the broadcast address, and is limited by the length of a link's name.
func slotsIn(subnet netip.Prefix) int {
	const most = 1 << 16
	return min(1<<(32-subnet.Bits()), most) - 3
}

// slotAddress returns the address of the namespace in a slot. Slots count from 0.
func slotAddress(subnet netip.Prefix, slot int) netip.Addr {
	offset := slot + 2
	address := subnet.Addr().As4()
	address[2] |= byte(offset >> 8)
	address[3] |= byte(offset)
	return netip.AddrFrom4(address)
}

// linkPrefix begins the name of the host's end of each link.
const linkPrefix = "croftp"

// linkName is made from the namespace's address. The kernel refuses a second link of the same name, so
// no address is given twice, even by two homes.
func linkName(address netip.Addr) string {
	return fmt.Sprintf("%s%x", linkPrefix, address.As4())
}
