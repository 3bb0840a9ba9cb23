package privatenet

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/juju/errors"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

const (
	// lockFile is shared by every Croft on the host. It is locked shared while a link is added, and
	// exclusively to remove the filter.
	lockFile          = "/run/croft-private.lock"
	lockRetryInterval = 5 * time.Millisecond

	// innerName is the name of a link's end inside its namespace.
	innerName = "eth0"
)

// Attach gives the network namespace of a process a private network, and returns its address. After
// an error the caller must call Detach, as it must when the namespace has ended.
func Attach(ctx context.Context, pid int, config Config) (netip.Addr, error) {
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
	if err := installFilter(ctx, [][]Endpoint{config.Open}, false); err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot install the filter")
	}
	link, address, err := addLink(namespace, config)
	if err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot add the link")
	}
	if err := configureHostEnd(link, address, config); err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot configure the host's end of the link")
	}
	if err := configureNamespace(namespace, address, config); err != nil {
		return netip.Addr{}, errors.Annotate(err, "cannot configure the namespace")
	}
	return address, nil
}

// addLink makes a veth pair for the first free address, from a random one on. Both ends are down.
func addLink(namespace netns.NsHandle, config Config) (netlink.Link, netip.Addr, error) {
	slots := slotsIn(config.Subnet)
	start := rand.N(slots)
	for i := range slots {
		address := slotAddress(config.Subnet, (start+i)%slots)
		link := netlink.NewVeth(netlink.NewLinkAttrs())
		link.Name = linkName(address)
		link.Group = uint32(groupOf(config.Open))
		link.PeerName = innerName
		link.PeerNamespace = netlink.NsFd(namespace)

		err := netlink.LinkAdd(link)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		return link, address, err
	}
	return nil, netip.Addr{}, errors.Errorf("subnet %s has no free address", config.Subnet)
}

func configureHostEnd(link netlink.Link, address netip.Addr, config Config) error {
	if err := netlink.LinkSetAlias(link, config.Owner); err != nil {
		return err
	}

	// The filter knows only IPv4. A kernel without IPv6 lacks the setting.
	name := link.Attrs().Name
	if err := setSysctl("ipv6/conf/"+name+"/disable_ipv6", "1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := setSysctl("ipv4/conf/"+name+"/route_localnet", "1"); err != nil {
		return err
	}
	if err := setSysctl("ipv4/ip_forward", "1"); err != nil {
		return err
	}
	return bringUpPointToPoint(link, hostAddress(config.Subnet), address)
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
		if link.Attrs().Alias == owner {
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

// Mend installs the filter again, in case the host's own firewall has flushed it. It takes the open
// endpoints of each private network that is running.
func Mend(ctx context.Context, open [][]Endpoint) error {
	if len(open) == 0 {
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
	return installFilter(ctx, open, true)
}
