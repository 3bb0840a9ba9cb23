package oci

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/libcni"
	types "github.com/containernetworking/cni/pkg/types/100"
	"github.com/gofrs/flock"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs/internal/local"
)

// The CNI plugins "bridge" and "host-local" create a bridge, and give each container on it an
// address. They never remove the bridge, so Croft does that when the last container has left.

const (
	// leasesDir is where host-local records the addresses in use. Like a bridge, it is shared by
	// every Croft on the host, and does not survive a reboot.
	leasesDir = "/run/croft-net"

	// bridgesLockFile is locked shared while the plugins run, and exclusively to remove a bridge.
	bridgesLockFile = leasesDir + ".lock"

	lockRetryInterval = 5 * time.Millisecond
)

// cniConfigFormat takes the bridge's name, whether to masquerade, the leasesDir, and the subnet.
const cniConfigFormat = `{
	"cniVersion": "0.4.0",
	"name": %[1]q,
	"plugins": [{
		"type": "bridge",
		"bridge": %[1]q,
		"isDefaultGateway": true,
		"ipMasq": %[2]t,
		"ipam": {"type": "host-local", "dataDir": %[3]q, "ranges": [[{"subnet": %[4]q}]]}
	}]
}`

func cniPluginDirs() []string {
	return append(filepath.SplitList(os.Getenv("CNI_PATH")), "/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni")
}

func hasCNIPlugin(name string) bool {
	for _, dir := range cniPluginDirs() {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}

// canMasquerade reports whether containers on a bridge can be given a way beyond their host.
func canMasquerade() bool {
	_, err := exec.LookPath("iptables")
	return err == nil
}

func checkCNIPlugins() error {
	for _, plugin := range []string{"bridge", "host-local"} {
		if !hasCNIPlugin(plugin) {
			return errors.Errorf("network=bridge needs the CNI plugin %s; "+
				"install the package containernetworking-plugins "+
				"on the container's host, or in that one's image, or set CNI_PATH", plugin)
		}
	}
	return nil
}

// namespaceFile is where the container's network namespace is mounted while the container is on a
// bridge. The plugins can remove their firewall rules only while the namespace exists, and the
// mount keeps the namespace alive after the container's processes have ended.
func namespaceFile(inst local.Instance) string { return filepath.Join(inst.Dir, "netns") }

// attachToBridge puts a running container on the bridge, and returns the container's addresses.
func (n network) attachToBridge(ctx context.Context, inst local.Instance) ([]string, error) {
	if err := pinContainerNamespace(inst); err != nil {
		return nil, errors.Annotate(err, "cannot hold the container's network")
	}
	addresses, err := n.addWithCNI(ctx, inst)
	if err != nil {
		return nil, errors.Annotate(err, "cannot put the container on the bridge")
	}
	if err := testControllerAddress(ctx, inst); err != nil {
		return nil, err
	}
	return addresses, nil
}

func pinContainerNamespace(inst local.Instance) error {
	pid, err := containerPID(inst)
	if err != nil {
		return err
	}
	return mountNamespace(fmt.Sprintf("/proc/%d/ns/net", pid), namespaceFile(inst))
}

// detachFromBridge undoes attachToBridge, if the container is attached. It removes the bridge with
// its last container.
func (n network) detachFromBridge(ctx context.Context, inst local.Instance) error {
	const failure = "cannot take the container off the bridge"
	if isAttached := pathExists(namespaceFile(inst)); !isAttached {
		return nil
	}
	if err := n.deleteWithCNI(ctx, inst); err != nil {
		return errors.Annotate(err, failure)
	}
	if err := n.removeBridgeIfUnused(ctx); err != nil {
		return errors.Annotate(err, failure)
	}
	// The file goes last, so that a detach which has failed is repeated.
	return errors.Annotate(unmountNamespace(namespaceFile(inst)), failure)
}

// A cniCall has what libcni needs to add one container to a bridge, or to delete it from there.
type cniCall struct {
	plugins   *libcni.CNIConfig
	network   *libcni.NetworkConfigList
	container *libcni.RuntimeConf

	// lock keeps the bridge from being removed. The caller must close it after the call.
	lock *flock.Flock
}

func (n network) beginCNICall(ctx context.Context, inst local.Instance) (cniCall, error) {
	config := fmt.Appendf(nil, cniConfigFormat, n.bridgeName(), canMasquerade(), leasesDir, n.subnet)
	networkConfig, err := libcni.ConfListFromBytes(config)
	if err != nil {
		return cniCall{}, errors.Trace(err)
	}
	lock := flock.New(bridgesLockFile)
	if _, err := lock.TryRLockContext(ctx, lockRetryInterval); err != nil {
		return cniCall{}, errors.Trace(err)
	}
	return cniCall{
		plugins:   libcni.NewCNIConfigWithCacheDir(cniPluginDirs(), filepath.Join(inst.Dir, "cni"), nil),
		network:   networkConfig,
		container: &libcni.RuntimeConf{ContainerID: string(inst.ID), NetNS: namespaceFile(inst), IfName: "eth0"},
		lock:      lock,
	}, nil
}

func (n network) addWithCNI(ctx context.Context, inst local.Instance) ([]string, error) {
	call, err := n.beginCNICall(ctx, inst)
	if err != nil {
		return nil, err
	}
	defer func() { _ = call.lock.Close() }()

	added, err := call.plugins.AddNetworkList(ctx, call.network, call.container)
	if err != nil {
		return nil, err
	}
	result, err := types.NewResultFromResult(added)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, assigned := range result.IPs {
		addresses = append(addresses, assigned.Address.IP.String())
	}
	return addresses, nil
}

func (n network) deleteWithCNI(ctx context.Context, inst local.Instance) error {
	call, err := n.beginCNICall(ctx, inst)
	if err != nil {
		return err
	}
	defer func() { _ = call.lock.Close() }()

	if !isMountedNamespace(call.container.NetNS) {
		// The namespace has ended with a reboot of the host, and only its mount point is left.
		call.container.NetNS = ""
	}
	return call.plugins.DelNetworkList(ctx, call.network, call.container)
}

// removeBridgeIfUnused removes the bridge and its leases, unless a container has an address on it.
func (n network) removeBridgeIfUnused(ctx context.Context) error {
	// This first look only spares most callers the wait for the lock.
	if n.hasLeases() {
		return nil
	}
	lock := flock.New(bridgesLockFile)
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()
	if n.hasLeases() {
		return nil
	}

	if err := removeBridge(n.bridgeName()); err != nil {
		return err
	}
	if err := os.RemoveAll(n.ownLeasesDir()); err != nil {
		return errors.Trace(err)
	}
	// This fails, as it should, while another bridge has its leases there.
	_ = os.Remove(leasesDir)
	return nil
}

func (n network) ownLeasesDir() string { return filepath.Join(leasesDir, n.bridgeName()) }

// hasLeases reports whether any container has an address on the bridge. host-local names each lease
// after its address, and none of its other files begins with a digit.
func (n network) hasLeases() bool {
	// Glob fails only for a malformed pattern.
	leases, _ := filepath.Glob(filepath.Join(n.ownLeasesDir(), "[0-9]*"))
	return len(leases) > 0
}
