package oci

import (
	"cmp"
	"net/netip"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/privatenet"
)

// A networkKind is a value of the setting "network".
type networkKind string

const (
	hostNetwork    networkKind = "host"
	bridgeNetwork  networkKind = "bridge"
	privateNetwork networkKind = "private"
)

// hostNetworkVariable is set in a machine whose cloud has network=host. That setting then holds for the
// machine's containers too, which are given no settings of the cloud.
const hostNetworkVariable = "CROFT_HOST_NETWORK"

// bridgeSubnets are the subnets that a bridge takes by default, in the order of preference.
var bridgeSubnets = []netip.Prefix{netip.MustParsePrefix("10.77.0.0/16"), netip.MustParsePrefix("10.78.0.0/16")}

// A network is what a container is connected to. Begin reading how in connect.go.
type network struct {
	kind networkKind

	// subnet is the zero value unless the user has chosen one.
	subnet netip.Prefix

	// allowed has the HOST:PORT pairs that a network of its own may reach besides.
	allowed []string
}

// parseNetwork reads the settings "network", "subnet" and "allow".
func parseNetwork(settings machine.Overrides) (network, error) {
	parsed := network{kind: cmp.Or(networkKind(settings["network"]), privateNetwork)}
	if parsed.kind != hostNetwork && parsed.kind != bridgeNetwork && parsed.kind != privateNetwork {
		return network{}, errors.Errorf("network is private, bridge or host, not %q", parsed.kind)
	}

	var err error
	if typed := settings["subnet"]; typed != "" {
		parsed.subnet, err = netip.ParsePrefix(typed)
		if err != nil || !isUsableSubnet(parsed.subnet) {
			return network{}, errors.Errorf("subnet %q is not an IPv4 network from /8 to /29, such as 10.77.0.0/16", typed)
		}
	}
	parsed.allowed, err = privatenet.ParseAllow(settings["allow"])
	if err != nil {
		return network{}, err
	}
	return parsed, nil
}

func isUsableSubnet(subnet netip.Prefix) bool {
	isOrdinaryIPv4 := subnet.Addr().Is4() && subnet.Addr().IsGlobalUnicast()
	hasUsableSize := subnet.Bits() >= 8 && subnet.Bits() <= 29
	hasNoHostBits := subnet == subnet.Masked()
	return isOrdinaryIPv4 && hasUsableSize && hasNoHostBits
}

// kindForNew returns the kind of network for a new instance, whose settings include those of its cloud.
func kindForNew(params launch.Params) networkKind {
	if chosen := params.Settings["network"]; chosen != "" {
		return networkKind(chosen)
	}
	asksForOwnNetwork := params.Settings["subnet"] != "" || params.Settings["allow"] != ""
	if params.Machine.Host() != "" && os.Getenv(hostNetworkVariable) != "" && !asksForOwnNetwork {
		return hostNetwork
	}
	return privateNetwork
}

// networkOf returns the network in an instance's recorded settings.
func networkOf(inst local.Instance) network {
	// Release 0.1.0 recorded no setting for its default.
	if inst.Settings["network"] == "" {
		return network{kind: hostNetwork}
	}
	parsed, _ := parseNetwork(inst.Settings) // The settings were checked before they were recorded.
	return parsed
}

// isOwn reports whether a container has a network namespace of its own.
func (n network) isOwn() bool { return n.kind != hostNetwork }

// checkPossible says why this host cannot give containers the network, if it cannot.
func (n network) checkPossible() error {
	if !n.isOwn() {
		return nil
	}
	if n.kind == bridgeNetwork && !privatenet.MayRoute() {
		return errors.New("network=bridge needs root and, for a container, a machine that does not have network=host")
	}
	_, err := n.chooseSubnet()
	return err
}

// chooseSubnet returns the network's subnet, unless that overlaps a network of the host.
func (n network) chooseSubnet() (netip.Prefix, error) {
	candidates := privatenet.PrivateSubnets
	switch {
	case n.subnet.IsValid():
		candidates = []netip.Prefix{n.subnet}
	case n.kind == bridgeNetwork:
		candidates = bridgeSubnets
	}
	subnet, err := privatenet.FreeSubnet(candidates...)
	if err != nil {
		return netip.Prefix{}, errors.Errorf("%v; give it another with the setting subnet", err)
	}
	return subnet, nil
}

// resolvConf returns the content of the container's /etc/resolv.conf, which is normally the host's.
func (n network) resolvConf() privatenet.ResolvConf {
	if n.isOwn() && privatenet.MayRoute() {
		return privatenet.HostResolvConf().ForRoutedNetwork()
	}
	return privatenet.HostResolvConf()
}
