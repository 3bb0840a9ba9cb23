package privatenet

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/errors"
)

const (
	// linkPrefix begins the name of the host's end of each link that Attach makes.
	linkPrefix = "croftp"

	// anyCroftLink also begins the names of the bridges that release 0.1.0 has made.
	anyCroftLink = "croft"
)

// IsCroftLink reports whether a network interface of the host leads to Croft's machines.
func IsCroftLink(name string) bool { return strings.HasPrefix(name, anyCroftLink) }

// linkName is made from the namespace's address. The kernel refuses a second link of the same name, so
// no address is given twice, even by two homes.
func linkName(address netip.Addr) string {
	return fmt.Sprintf("%s%x", linkPrefix, address.As4())
}

// An assignedAddress is one that an interface of the host has, with the length of its network.
type assignedAddress struct {
	link   string
	prefix netip.Prefix
}

// PrivateSubnets are the subnets that a private network takes by default, in the order of preference.
// A machine is on one of them itself, so its containers take the next.
var PrivateSubnets = []netip.Prefix{
	netip.MustParsePrefix("10.79.0.0/16"),
	netip.MustParsePrefix("10.80.0.0/16"),
	netip.MustParsePrefix("172.29.0.0/16"),
	netip.MustParsePrefix("198.18.0.0/16"),
}

// GuestSubnets are the same for a virtual machine. That reaches its name server and its controller at the
// host's address, which the networks of its containers, however deep, must therefore not hide.
var GuestSubnets = []netip.Prefix{
	netip.MustParsePrefix("10.81.0.0/16"),
	netip.MustParsePrefix("10.82.0.0/16"),
	netip.MustParsePrefix("172.30.0.0/16"),
	netip.MustParsePrefix("198.19.0.0/16"),
}

// FreeSubnet returns the first of some subnets that overlaps no network of the host.
func FreeSubnet(candidates ...netip.Prefix) (netip.Prefix, error) {
	assigned, err := assignedAddresses()
	if err != nil {
		return netip.Prefix{}, errors.Annotate(err, "cannot list the host's addresses")
	}
	return firstFree(candidates, assigned)
}

func firstFree(candidates []netip.Prefix, assigned []assignedAddress) (netip.Prefix, error) {
	var overlap error
	for _, subnet := range candidates {
		index := slices.IndexFunc(assigned, func(address assignedAddress) bool { return address.conflictsWith(subnet) })
		if index < 0 {
			return subnet, nil
		}
		overlap = errors.Errorf("subnet %s overlaps %s of the host's %s", subnet, assigned[index].prefix, assigned[index].link)
	}
	return netip.Prefix{}, overlap
}

// conflictsWith is false for the address that the host has in order to serve that very subnet.
func (a assignedAddress) conflictsWith(subnet netip.Prefix) bool {
	servesSubnet := IsCroftLink(a.link) && a.prefix.Addr() == subnet.Addr().Next()
	return a.prefix.Overlaps(subnet) && !servesSubnet
}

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
