package oci

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containernetworking/cni/libcni"
	types "github.com/containernetworking/cni/pkg/types/100"
	"github.com/gofrs/flock"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
)

const (
	hostSubnet   = "10.77.0.0/16"
	nestedSubnet = "10.78.0.0/16"

	// leasesDir is one for the host, as a subnet's bridge is, and goes with a reboot as that does.
	leasesDir = "/run/croft-net"
)

// A network is a bridge with a subnet. The zero value is the host's own.
type network struct {
	subnet netip.Prefix
}

func parseNetwork(settings machine.Overrides, u user) (network, error) {
	fallback := hostSubnet
	if u == namespacedRoot {
		fallback = nestedSubnet
	}
	subnet, err := netip.ParsePrefix(cmp.Or(settings["subnet"], fallback))
	switch kind := settings["network"]; {
	case err != nil || !subnet.Addr().Is4() || subnet.Bits() < 8 || subnet.Bits() > 29 || subnet != subnet.Masked() || !subnet.Addr().IsGlobalUnicast():
		return network{}, errors.Errorf("subnet %q is not an IPv4 network from /8 to /29, such as %s", settings["subnet"], hostSubnet)
	case kind == "bridge":
		return network{subnet: subnet}, nil
	case kind != "" && kind != "host":
		return network{}, errors.Errorf("network is host or bridge, not %q", kind)
	}
	return network{}, nil
}

func (r *runtime) networkOf(in local.Instance) network {
	n, _ := parseNetwork(in.Settings, r.user) // they were checked before they were recorded
	return n
}

func (n network) bridged() bool { return n.subnet.IsValid() }

func (n network) name() string {
	return fmt.Sprintf("croft%08x", crc32.ChecksumIEEE([]byte(n.subnet.String())))
}

func (n network) gateway() string { return n.subnet.Addr().Next().String() }

func pluginDirs() []string {
	return append(filepath.SplitList(os.Getenv("CNI_PATH")), "/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni")
}

// checkFree refuses a subnet that the host already has a way into.
func (n network) checkFree() error {
	links, err := net.Interfaces()
	for _, link := range links {
		addresses, _ := link.Addrs() // it may have just gone
		for _, address := range addresses {
			if taken, _ := netip.ParsePrefix(address.String()); link.Name != n.name() && taken.Overlaps(n.subnet) {
				return errors.Errorf("subnet %s overlaps %s of the host's %s; give it another with the setting subnet", n.subnet, taken, link.Name)
			}
		}
	}
	return errors.Trace(err)
}

func (r *runtime) canBridge(n network) error {
	switch {
	case r.user == rootless:
		return errors.New("network=bridge needs root")
	case !mayAdministerNetwork():
		return errors.New("network=bridge needs a host with a network of its own; give that network=bridge too")
	}
	for _, plugin := range []string{"bridge", "host-local"} {
		if !slices.ContainsFunc(pluginDirs(), func(dir string) bool { _, err := exec.LookPath(filepath.Join(dir, plugin)); return err == nil }) {
			return errors.Errorf("network=bridge needs the CNI plugin %s; install the package containernetworking-plugins "+
				"on the container's host, or in that one's image, or set CNI_PATH", plugin)
		}
	}
	return n.checkFree()
}

func canMasquerade() bool {
	_, err := exec.LookPath("iptables")
	return err == nil
}

// resolvers returns the container's resolv.conf. From a bridge, systemd's stub on loopback
// is out of reach, so it gets the servers behind that.
func (n network) resolvers() string {
	content, _ := os.ReadFile("/etc/resolv.conf") // then it has none, as its host has
	if behind, err := os.ReadFile("/run/systemd/resolve/resolv.conf"); err == nil && n.bridged() && strings.Contains(string(content), "127.0.0.53") {
		return string(behind)
	}
	return string(content)
}

// onlyWayPath has the address on the gateway, if the controller has no other.
func onlyWayPath(in local.Instance) string { return filepath.Join(in.Dir, "only-way") }

// reroute gives a container the gateway in the place of its host's loopback.
func (n network) reroute(in local.Instance, controller *launch.Controller) error {
	var near, far []string
	for _, address := range controller.Addresses {
		if host, port, _ := net.SplitHostPort(address); host == "localhost" || net.ParseIP(host).IsLoopback() {
			near = append(near, net.JoinHostPort(n.gateway(), port))
		} else {
			far = append(far, address)
		}
	}
	controller.Addresses = slices.Concat(near, far)
	if len(far) > 0 || len(near) == 0 {
		return nil
	}
	return errors.Trace(os.WriteFile(onlyWayPath(in), []byte(near[0]), 0o600))
}

func namespacePath(in local.Instance) string { return filepath.Join(in.Dir, "netns") }

// call calls the plugins, while nobody takes the bridge away.
func (n network) call(ctx context.Context, in local.Instance, fn func(*libcni.CNIConfig, *libcni.NetworkConfigList, *libcni.RuntimeConf) error) error {
	list, err := libcni.ConfListFromBytes(fmt.Appendf(nil, `{"cniVersion": "0.4.0", "name": %[1]q, "plugins": [{
		"type": "bridge", "bridge": %[1]q, "isDefaultGateway": true, "ipMasq": %[2]t,
		"ipam": {"type": "host-local", "dataDir": %[3]q, "ranges": [[{"subnet": %[4]q}]]}}]}`, n.name(), canMasquerade(), leasesDir, n.subnet))
	if err != nil {
		return errors.Trace(err)
	}
	lock := flock.New(leasesDir + ".lock")
	if _, err := lock.TryRLockContext(ctx, 5*time.Millisecond); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()
	return fn(libcni.NewCNIConfigWithCacheDir(pluginDirs(), filepath.Join(in.Dir, "cni"), nil), list,
		&libcni.RuntimeConf{ContainerID: string(in.ID), NetNS: namespacePath(in), IfName: "eth0"})
}

// attach puts a container that runs on the bridge, and returns its addresses.
func (n network) attach(ctx context.Context, in local.Instance) (addresses []string, err error) {
	pid, err := os.ReadFile(pidPath(in))
	if err == nil {
		// The plugin can take its rules away only while the namespace exists, so that must outlive the container.
		err = holdNamespace("/proc/"+strings.TrimSpace(string(pid))+"/ns/net", namespacePath(in))
	}
	if err != nil {
		return nil, errors.Annotate(err, "cannot hold the container's network")
	}
	err = n.call(ctx, in, func(cni *libcni.CNIConfig, list *libcni.NetworkConfigList, conf *libcni.RuntimeConf) error {
		added, err := cni.AddNetworkList(ctx, list, conf)
		if err != nil {
			return err
		}
		result, err := types.NewResultFromResult(added)
		for i := 0; err == nil && i < len(result.IPs); i++ {
			addresses = append(addresses, result.IPs[i].Address.IP.String())
		}
		return err
	})
	if err != nil {
		return nil, errors.Annotate(err, "cannot put the container on the bridge")
	}
	return addresses, checkOnlyWay(ctx, in)
}

func checkOnlyWay(ctx context.Context, in local.Instance) error {
	address, err := os.ReadFile(onlyWayPath(in))
	if err != nil {
		return nil //nolint:nilerr // there are other ways
	}
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", string(address))
	if err == nil {
		_ = conn.Close()
		return errors.Trace(os.Remove(onlyWayPath(in)))
	}
	return &environs.Error{Kind: environs.Permanent, Err: errors.New(
		"from a bridge, a controller that listens only on loopback is out of reach; run: croft down && croft up --listen 0.0.0.0:17170")}
}

// detach gives back all that attach took, and removes the bridge with its last container.
func (n network) detach(ctx context.Context, in local.Instance) error {
	if _, err := os.Lstat(namespacePath(in)); err != nil {
		return nil //nolint:nilerr // it is not attached
	}
	err := n.call(ctx, in, func(cni *libcni.CNIConfig, list *libcni.NetworkConfigList, conf *libcni.RuntimeConf) error {
		if !isNamespace(conf.NetNS) {
			conf.NetNS = "" // it went with a reboot
		}
		return cni.DelNetworkList(ctx, list, conf)
	})
	if err == nil {
		err = n.removeIfEmpty(ctx)
	}
	if err == nil {
		err = releaseNamespace(namespacePath(in))
	}
	return errors.Annotate(err, "cannot take the container off the bridge")
}

func (n network) removeIfEmpty(ctx context.Context) error {
	leases := filepath.Join(leasesDir, n.name())
	empty := func() bool {
		held, _ := filepath.Glob(filepath.Join(leases, "[0-9]*")) // the pattern is well formed
		return len(held) == 0
	}
	if !empty() {
		return nil
	}
	lock := flock.New(leasesDir + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()
	if !empty() {
		return nil
	}
	defer func() { _ = os.Remove(leasesDir) }() // it stays while it has others
	if err := removeBridge(n.name()); err != nil {
		return err
	}
	return os.RemoveAll(leases)
}
