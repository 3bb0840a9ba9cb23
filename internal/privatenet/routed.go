package privatenet

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// ErrCannotRoute says that this process, or this kernel, lacks what [Attach] needs. The namespace is as
// it was, and so can still be given a [Gateway].
const ErrCannotRoute = errors.ConstError("the kernel cannot route a private network")

// A Class says who a routed network has contact with, besides the world and its open endpoints.
type Class uint32

const (
	// Alone has no contact with anybody else.
	Alone Class = iota

	// WithPeers reaches the networks that have the same Peers. They reach it, and so does the host.
	WithPeers

	// WithHost is like WithPeers, for a machine that release 0.1.0 has made for a bridge. It keeps its reach:
	// the host, except for its loopback, and all other such machines.
	WithHost

	// onBridge is the class of such a bridge itself, whose machines have not rebooted since. The filter
	// cannot tell those apart, so they have contact with every network that is not Alone.
	onBridge
)

// Routed describes a network that the host's kernel routes.
type Routed struct {
	Config

	// Owner names the namespace among all those of the host. Like Peers, it has no spaces.
	Owner string `json:"owner"`

	Class Class  `json:"class"`
	Peers string `json:"peers,omitempty"`
}

// An AddressChoice says which address of its subnet a routed network should get.
type AddressChoice struct {
	// Previous is taken again if it is free. It may be the zero value.
	Previous netip.Addr

	// IsLeased reports whether somebody other than Attach has given an address out.
	IsLeased func(netip.Addr) bool
}

// candidates returns the addresses to try: the previous one, and then all from a random one on.
func (c AddressChoice) candidates(subnet netip.Prefix) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		if subnet.Contains(c.Previous) && !c.IsLeased(c.Previous) && !yield(c.Previous) {
			return
		}
		slots := slotsIn(subnet)
		start := rand.N(slots)
		for i := range slots {
			address := slotAddress(subnet, (start+i)%slots)
			if !c.IsLeased(address) && !yield(address) {
				return
			}
		}
	}
}

// A group stands for all networks that the filter treats alike. A link carries the number of its group,
// so the filter has no entry for any single namespace, and nothing needs to be removed from it when one
// ends. The top four bits are the same for all groups of a class.
type group uint32

const (
	classShift       = 28
	classMask  group = 0xF << classShift
)

// classGroup returns the top bits of a class's groups. Linux takes the number as signed, and 0 is the
// group of all other links.
func classGroup(class Class) group { return group(4|class) << classShift }

func (r Routed) group() group {
	sorted := slices.SortedFunc(slices.Values(r.Open), func(a, b Endpoint) int {
		return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Protocol, b.Protocol))
	})
	checksum := crc32.ChecksumIEEE(fmt.Append(nil, r.Peers, slices.Compact(sorted)))
	return classGroup(r.Class) | group(checksum)&^classMask
}

// alias is the text that the host's end of the link carries, by which any Croft on the host can tell
// whose it is.
func (r Routed) alias() string { return r.Owner + " " + r.Peers }

func parseAlias(alias string) (owner, peers string) {
	owner, peers, _ = strings.Cut(alias, " ")
	return owner, peers
}
