package privatenet

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/juju/errors"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

const (
	// lockFile is shared by every Croft on the host. It is locked shared while a link is added, and
	// exclusively to remove the filter.
	lockFile          = "/run/croft-private.lock"
	lockRetryInterval = 5 * time.Millisecond

	// InnerName is the name of a link's end inside its namespace.
	InnerName = "eth0"
)

// Attach gives the network namespace of a process a routed network, and returns its address. After an
// error the caller must call Detach, as it must when the namespace has ended.
func Attach(ctx context.Context, pid int, network Routed, choice AddressChoice) (netip.Addr, error) {
	namespace, err := netns.GetFromPid(pid)
	if err != nil {
		return netip.Addr{}, errors.Trace(err)
	}
	defer func() { _ = namespace.Close() }()

	lock := flock.New(lockFile)
	if _, err := lock.TryRLockContext(ctx, lockRetryInterval); err != nil {
		return netip.Addr{}, errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()

	// The filter is in place before any packet can flow.
	if err := installFilter(ctx, []Routed{network}, false); err != nil {
		return netip.Addr{}, fmt.Errorf("%w: cannot install the filter: %v", ErrCannotRoute, err)
	}
	link, address, err := addLink(namespace, network, choice)
	if errors.Is(err, unix.EOPNOTSUPP) {
		return netip.Addr{}, fmt.Errorf("%w: it lacks the module veth", ErrCannotRoute)
	}
	if err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot add the link")
	}

	if err := configureHostEnd(link, address, network); err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot configure the host's end of the link")
	}
	err = InNamespace(namespace, func() error { return ConfigureInnerEnd(address, network.Config) })
	if err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot configure the namespace")
	}
	if network.Peers != "" {
		// This comes last, so that of two peers which start at once, at least one sees the other.
		if err := connectPeers(); err != nil {
			return netip.Addr{}, errors.Annotate(err, "cannot connect the peers")
		}
	}
	return address, nil
}

// addLink makes a veth pair for the first address that is free. Both ends are down.
func addLink(namespace netns.NsHandle, network Routed, choice AddressChoice) (netlink.Link, netip.Addr, error) {
	for address := range choice.candidates(network.Subnet) {
		link := netlink.NewVeth(netlink.NewLinkAttrs())
		link.Name = linkName(address)
		link.Group = uint32(network.group())
		link.PeerName = InnerName
		link.PeerNamespace = netlink.NsFd(namespace)

		err := netlink.LinkAdd(link)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		return link, address, err
	}
	return nil, netip.Addr{}, errors.Errorf("subnet %s has no free address", network.Subnet)
}

func configureHostEnd(link netlink.Link, address netip.Addr, network Routed) error {
	if err := netlink.LinkSetAlias(link, network.alias()); err != nil {
		return err
	}

	name := link.Attrs().Name
	if err := DisableIPv6(name); err != nil {
		return err
	}
	if err := setSysctl("ipv4/conf/"+name+"/route_localnet", "1"); err != nil {
		return err
	}
	if err := setSysctl("ipv4/ip_forward", "1"); err != nil {
		return err
	}
	return bringUpPointToPoint(link, network.HostAddress(), address)
}

// DisableIPv6 leaves a link to IPv4, which is all that a private network carries.
func DisableIPv6(link string) error {
	err := setSysctl("ipv6/conf/"+link+"/disable_ipv6", "1")
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The kernel has no IPv6.
	}
	return err
}

// JoinBridge connects a bridge of release 0.1.0, if it exists, with the routed networks that have peers.
// The host then also answers on that bridge for those that have addresses of its subnet.
func JoinBridge(name string) error {
	bridge, err := netlink.LinkByName(name)
	if _, isMissing := errors.AsType[netlink.LinkNotFoundError](err); isMissing {
		return nil
	}
	if err != nil {
		return errors.Trace(err)
	}
	if err := netlink.LinkSetGroup(bridge, int(classGroup(onBridge))); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(setSysctl("ipv4/conf/"+name+"/proxy_arp", "1"))
}

func assignedAddresses() ([]assignedAddress, error) {
	listed, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	for errors.Is(err, netlink.ErrDumpInterrupted) {
		listed, err = netlink.AddrList(nil, netlink.FAMILY_V4) // An address came or went during the list.
	}
	if err != nil {
		return nil, err
	}

	var assigned []assignedAddress
	for _, entry := range listed {
		address, _ := netip.AddrFromSlice(entry.IP.To4())
		bits, _ := entry.Mask.Size()
		assigned = append(assigned, assignedAddress{link: entry.Label, prefix: netip.PrefixFrom(address, bits)})
	}
	return assigned, nil
}

// bringUpPointToPoint gives a link its own address, and a route to that of its other end.
func bringUpPointToPoint(link netlink.Link, own, peer netip.Addr) error {
	if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: singleHost(own), Peer: singleHost(peer)}); err != nil {
		return err
	}
	return netlink.LinkSetUp(link)
}

func singleHost(address netip.Addr) *net.IPNet {
	return &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(32, 32)}
}

// setSysctl changes a setting of the network namespace that the calling thread is in.
func setSysctl(name, value string) error {
	return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0)
}

// Detach removes an owner's link, if that still exists. With the host's last link, it also removes
// the filter.
func Detach(ctx context.Context, owner string) error {
	links, err := listLinks()
	if err != nil {
		return err
	}
	for _, link := range links {
		if linksOwner, _ := parseAlias(link.Attrs().Alias); linksOwner == owner {
			// This fails if the kernel has just removed the link along with its namespace.
			_ = netlink.LinkDel(link)
		}
	}

	// This first look only spares most callers the wait for the lock.
	if links, err := listLinks(); err != nil || len(links) > 0 {
		return err
	}
	lock := flock.New(lockFile)
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()
	if links, err := listLinks(); err != nil || len(links) > 0 {
		return err
	}
	return errors.Annotate(removeFilter(ctx), "cannot remove the filter")
}

// listLinks returns the host's ends of all private networks.
func listLinks() ([]netlink.Link, error) {
	all, err := netlink.LinkList()
	for errors.Is(err, netlink.ErrDumpInterrupted) {
		all, err = netlink.LinkList() // A link came or went during the list.
	}
	if err != nil {
		return nil, errors.Annotate(err, "cannot list the host's links")
	}

	var links []netlink.Link
	for _, link := range all {
		if strings.HasPrefix(link.Attrs().Name, linkPrefix) {
			links = append(links, link)
		}
	}
	return links, nil
}

// Mend installs the filter of some running networks again, in case the host's own firewall has flushed it.
func Mend(ctx context.Context, networks []Routed) error {
	if len(networks) == 0 {
		return nil
	}
	lock := flock.New(lockFile)
	if _, err := lock.TryRLockContext(ctx, lockRetryInterval); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()

	// The last network may have ended meanwhile, and then nothing would remove the filter again.
	if links, err := listLinks(); err != nil || len(links) == 0 {
		return err
	}
	if err := installFilter(ctx, networks, true); err != nil {
		return err
	}
	return connectPeers()
}
