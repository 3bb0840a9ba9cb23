package oci

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
)

// A networkKind is a value of the setting "network".
type networkKind string

const (
	hostNetwork    networkKind = "host"
	bridgeNetwork  networkKind = "bridge"
	privateNetwork networkKind = "private"
)

// defaultSubnet returns the subnet of a kind of network. That inside an oci machine must differ from
// the one that the machine is on.
func defaultSubnet(kind networkKind, p privilege) string {
	isNested := p == namespacedRoot
	switch {
	case kind == privateNetwork && isNested:
		return "10.80.0.0/16"
	case kind == privateNetwork:
		return "10.79.0.0/16"
	case isNested:
		return "10.78.0.0/16"
	default:
		return "10.77.0.0/16"
	}
}

// A network is what a container is connected to. The kinds other than the host's own network are made
// in bridge.go and in private.go.
type network struct {
	kind   networkKind
	subnet netip.Prefix

	// allowed has the HOST:PORT pairs that a private network may reach besides.
	allowed []string
}

// parseNetwork reads the settings "network", "subnet" and "allow".
func parseNetwork(settings machine.Overrides, p privilege) (network, error) {
	kind := cmp.Or(networkKind(settings["network"]), hostNetwork)
	if kind != hostNetwork && kind != bridgeNetwork && kind != privateNetwork {
		return network{}, errors.Errorf("network is private, bridge or host, not %q", kind)
	}
	subnet, err := netip.ParsePrefix(cmp.Or(settings["subnet"], defaultSubnet(kind, p)))
	if err != nil || !isUsableSubnet(subnet) {
		return network{}, errors.Errorf("subnet %q is not an IPv4 network from /8 to /29, such as 10.77.0.0/16",
			settings["subnet"])
	}
	allowed, err := parseAllow(settings["allow"])
	if err != nil {
		return network{}, err
	}
	return network{kind: kind, subnet: subnet, allowed: allowed}, nil
}

func isUsableSubnet(subnet netip.Prefix) bool {
	isOrdinaryIPv4 := subnet.Addr().Is4() && subnet.Addr().IsGlobalUnicast()
	hasUsableSize := subnet.Bits() >= 8 && subnet.Bits() <= 29
	hasNoHostBits := subnet == subnet.Masked()
	return isOrdinaryIPv4 && hasUsableSize && hasNoHostBits
}

// networkOf returns the network in an instance's recorded settings.
func (r *runcRuntime) networkOf(inst local.Instance) network {
	// The settings were checked before they were recorded.
	parsed, _ := parseNetwork(inst.Settings, r.privilege)
	return parsed
}

// isOwn reports whether a container has a network namespace of its own.
func (n network) isOwn() bool { return n.kind != hostNetwork }

// checkPossible says why this host cannot give containers the network, if it cannot.
func (n network) checkPossible(p privilege) error {
	if !n.isOwn() {
		return nil
	}
	if p == rootless {
		return errors.Errorf("network=%s needs root", n.kind)
	}
	if !hasNetAdminCapability() {
		return errors.Errorf("network=%s needs a host with a network of its own; give that network=%[1]s too", n.kind)
	}
	if n.kind == bridgeNetwork {
		if err := checkCNIPlugins(); err != nil {
			return err
		}
	}
	return n.checkSubnetIsFree()
}

// checkSubnetIsFree refuses a subnet that overlaps the network of another of the host's interfaces.
func (n network) checkSubnetIsFree() error {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return errors.Trace(err)
	}

	// A bridge has the gateway's address with the whole subnet. The link of a private network has that
	// address alone.
	own := netip.PrefixFrom(n.gateway(), n.subnet.Bits())
	if n.kind == privateNetwork {
		own = netip.PrefixFrom(n.gateway(), n.gateway().BitLen())
	}
	for _, address := range addresses {
		taken, err := netip.ParsePrefix(address.String())
		if err != nil || !taken.Overlaps(n.subnet) {
			continue
		}
		name := interfaceWith(address)
		isCroftsOwn := taken == own && (name == "" || strings.HasPrefix(name, "croft"))
		if isCroftsOwn {
			return nil // Containers have this subnet already, so it has been checked.
		}
		return errors.Errorf("subnet %s overlaps %s of the host's %s; give it another with the setting subnet",
			n.subnet, taken, name)
	}
	return nil
}

// interfaceWith returns the name of the first interface that has an address, or "" if none still has.
func interfaceWith(wanted net.Addr) string {
	interfaces, _ := net.Interfaces()
	for _, candidate := range interfaces {
		addresses, _ := candidate.Addrs()
		if slices.ContainsFunc(addresses, func(address net.Addr) bool { return address.String() == wanted.String() }) {
			return candidate.Name
		}
	}
	return ""
}

// prepare returns the addresses at which a new container can dial its controller, and stores what its
// boots need to know of them.
func (n network) prepare(ctx context.Context, inst local.Instance, controller []string) ([]string, error) {
	switch n.kind {
	case bridgeNetwork:
		return n.prepareControllerAddresses(inst, controller)
	case privateNetwork:
		return preparePrivate(ctx, inst, controller)
	default:
		return controller, nil
	}
}

// attach connects a running container, and returns its addresses. Until then its agent runs without a
// network. That does no harm, since the agent does nothing until it has reached the controller.
func (n network) attach(ctx context.Context, inst local.Instance) ([]string, error) {
	switch n.kind {
	case bridgeNetwork:
		return n.attachToBridge(ctx, inst)
	case privateNetwork:
		return n.attachPrivate(ctx, inst)
	default:
		return nil, nil
	}
}

// detach undoes attach, if the container is attached.
func (n network) detach(ctx context.Context, inst local.Instance) error {
	switch n.kind {
	case bridgeNetwork:
		return n.detachFromBridge(ctx, inst)
	case privateNetwork:
		return detachPrivate(ctx, inst)
	default:
		return nil
	}
}

// bridgeName is made from the subnet, so all containers on the host with that subnet share a
// bridge.
func (n network) bridgeName() string {
	return fmt.Sprintf("croft%08x", crc32.ChecksumIEEE([]byte(n.subnet.String())))
}

// gateway is the host's own address on the network.
func (n network) gateway() netip.Addr { return n.subnet.Addr().Next() }

// resolvConf returns the content of the container's /etc/resolv.conf, which is normally the host's.
func (n network) resolvConf() string {
	const systemdStubAddress = "127.0.0.53"

	// If the host has no such file, the container gets an empty one.
	hostConf, _ := os.ReadFile("/etc/resolv.conf")
	if n.isOwn() && strings.Contains(string(hostConf), systemdStubAddress) {
		// Systemd's resolver answers only on the host's own loopback. So the container gets the
		// servers which that resolver uses.
		if upstreamConf, err := os.ReadFile("/run/systemd/resolve/resolv.conf"); err == nil {
			return string(upstreamConf)
		}
	}
	return string(hostConf)
}

// From a bridge, a controller on the host's loopback must be dialled at the gateway instead. That
// works only if the controller listens on all interfaces, and can be tested only once the bridge
// exists. So Prepare leaves a file with the address to test, and the first boot tests it.

// untestedAddressFile has the controller's address on the gateway, if the agent has no other way to
// the controller and that address has not been tested yet.
func untestedAddressFile(inst local.Instance) string { return filepath.Join(inst.Dir, "only-way") }

// prepareControllerAddresses returns the addresses at which a container on the bridge can dial its
// controller, and writes the untestedAddressFile if need be.
func (n network) prepareControllerAddresses(inst local.Instance, addresses []string) ([]string, error) {
	var viaGateway, others []string
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		if host == "localhost" || net.ParseIP(host).IsLoopback() {
			viaGateway = append(viaGateway, net.JoinHostPort(n.gateway().String(), port))
		} else {
			others = append(others, address)
		}
	}

	if len(viaGateway) > 0 && len(others) == 0 {
		if err := os.WriteFile(untestedAddressFile(inst), []byte(viaGateway[0]), 0o600); err != nil {
			return nil, errors.Trace(err)
		}
	}
	return append(viaGateway, others...), nil
}

// testControllerAddress dials the address in the untestedAddressFile, if there is such a file. It
// fails for good if the controller does not listen there.
func testControllerAddress(ctx context.Context, inst local.Instance) error {
	address, err := os.ReadFile(untestedAddressFile(inst))
	if err != nil {
		return nil //nolint:nilerr // without the file, there is nothing to test
	}
	dialer := net.Dialer{Timeout: time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", string(address))
	if err != nil {
		cause := errors.New("from a bridge, a controller that listens only on loopback is out of reach; " +
			"run: croft down && croft up --listen 0.0.0.0:17170")
		return &environs.Error{Kind: environs.Permanent, Err: cause}
	}
	_ = conn.Close()
	return errors.Trace(os.Remove(untestedAddressFile(inst)))
}
