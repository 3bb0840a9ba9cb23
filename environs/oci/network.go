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
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
)

// The default subnets. That inside an oci machine must differ from the one that the machine is on.
const (
	defaultSubnet       = "10.77.0.0/16"
	defaultNestedSubnet = "10.78.0.0/16"
)

// A network is what a container is connected to: a bridge with a subnet or, for the zero value, the
// host's own network. bridge.go puts containers on bridges.
type network struct {
	subnet netip.Prefix
}

// parseNetwork reads the settings "network" and "subnet".
func parseNetwork(settings machine.Overrides, p privilege) (network, error) {
	fallback := defaultSubnet
	if p == namespacedRoot {
		fallback = defaultNestedSubnet
	}
	subnet, err := netip.ParsePrefix(cmp.Or(settings["subnet"], fallback))
	if err != nil || !isUsableSubnet(subnet) {
		return network{}, errors.Errorf("subnet %q is not an IPv4 network from /8 to /29, such as %s",
			settings["subnet"], defaultSubnet)
	}

	switch kind := settings["network"]; kind {
	case "", "host":
		return network{}, nil
	case "bridge":
		return network{subnet: subnet}, nil
	default:
		return network{}, errors.Errorf("network is host or bridge, not %q", kind)
	}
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

func (n network) isBridge() bool { return n.subnet.IsValid() }

// bridgeName is made from the subnet, so all containers on the host with that subnet share a
// bridge.
func (n network) bridgeName() string {
	return fmt.Sprintf("croft%08x", crc32.ChecksumIEEE([]byte(n.subnet.String())))
}

// gateway is the host's own address on the bridge.
func (n network) gateway() netip.Addr { return n.subnet.Addr().Next() }

// resolvConf returns the content of the container's /etc/resolv.conf, which is normally the host's.
func (n network) resolvConf() string {
	const systemdStubAddress = "127.0.0.53"

	// If the host has no such file, the container gets an empty one.
	hostConf, _ := os.ReadFile("/etc/resolv.conf")
	if n.isBridge() && strings.Contains(string(hostConf), systemdStubAddress) {
		// From a bridge, systemd's resolver on the host's loopback is out of reach. So the
		// container gets the servers which that resolver uses.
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
