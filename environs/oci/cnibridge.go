package oci

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/libcni"
	"github.com/gofrs/flock"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs/internal/local"
)

// Release 0.1.0 had the CNI plugins put a container with network=bridge on a Linux bridge. Such a
// container stays there until it halts. At its next boot it gets a routed network with the same reach.

const (
	// leasesDir is where the plugin host-local has recorded the addresses in use.
	leasesDir = "/run/croft-net"

	// bridgesLockFile is locked while a container leaves a bridge.
	bridgesLockFile = leasesDir + ".lock"

	lockRetryInterval = 5 * time.Millisecond
)

// cniConfigFormat takes the bridge's name, whether it masquerades, the leasesDir, and the subnet.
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

// wasMadeForCNI reports whether release 0.1.0 has made an instance for a bridge.
func wasMadeForCNI(inst local.Instance) bool {
	return networkOf(inst).kind == bridgeNetwork && !inst.HasOpenings()
}

// namespaceFile is where the network namespace of a container on a bridge is mounted. The plugins can
// remove their firewall rules only while the namespace exists.
func namespaceFile(inst local.Instance) string { return filepath.Join(inst.Dir, "netns") }

// A cniBridge is the Linux bridge of a subnet, which need not exist.
type cniBridge struct{ subnet netip.Prefix }

// cniBridgeOf returns the bridge that release 0.1.0 has given an instance.
func cniBridgeOf(inst local.Instance) cniBridge {
	if chosen := networkOf(inst).subnet; chosen.IsValid() {
		return cniBridge{subnet: chosen}
	}
	if isNested := currentPrivilege() == namespacedRoot; isNested {
		return cniBridge{subnet: bridgeSubnets[1]}
	}
	return cniBridge{subnet: bridgeSubnets[0]}
}

func (b cniBridge) name() string {
	return fmt.Sprintf("croft%08x", crc32.ChecksumIEEE([]byte(b.subnet.String())))
}

func (b cniBridge) leasesDir() string { return filepath.Join(leasesDir, b.name()) }

// hasLeased reports whether a container on the bridge has an address. Each lease is named after its own.
func (b cniBridge) hasLeased(address netip.Addr) bool {
	return pathExists(filepath.Join(b.leasesDir(), address.String()))
}

// leaveCNIBridge takes a container off its bridge, if it is on one, and removes the bridge with its last
// container.
func leaveCNIBridge(ctx context.Context, inst local.Instance) error {
	if !pathExists(namespaceFile(inst)) {
		return nil
	}

	lock := flock.New(bridgesLockFile)
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = lock.Close() }()

	bridge := cniBridgeOf(inst)
	if err := bridge.deleteContainer(ctx, inst); err != nil {
		return err
	}
	if err := bridge.removeIfUnused(); err != nil {
		return err
	}
	// The file goes last, so that all this is repeated after a failure.
	if err := unmountAll(namespaceFile(inst)); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.Remove(namespaceFile(inst)))
}

func (b cniBridge) deleteContainer(ctx context.Context, inst local.Instance) error {
	_, iptablesErr := exec.LookPath("iptables")
	config, err := libcni.ConfListFromBytes(fmt.Appendf(nil, cniConfigFormat, b.name(), iptablesErr == nil, leasesDir, b.subnet))
	if err != nil {
		return errors.Trace(err)
	}

	container := &libcni.RuntimeConf{ContainerID: string(inst.ID), IfName: "eth0"}
	// After a reboot of the host, only the mount point of the namespace is left.
	if isMountedNamespace(namespaceFile(inst)) {
		container.NetNS = namespaceFile(inst)
	}
	pluginDirs := append(filepath.SplitList(os.Getenv("CNI_PATH")), "/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni")
	plugins := libcni.NewCNIConfigWithCacheDir(pluginDirs, filepath.Join(inst.Dir, "cni"), nil)
	return plugins.DelNetworkList(ctx, config, container)
}

func (b cniBridge) removeIfUnused() error {
	// Only a lease's name begins with a digit. Glob fails only for a malformed pattern.
	if leases, _ := filepath.Glob(filepath.Join(b.leasesDir(), "[0-9]*")); len(leases) > 0 {
		return nil
	}
	if err := removeLink(b.name()); err != nil {
		return errors.Annotatef(err, "cannot remove the bridge %s", b.name())
	}
	if err := os.RemoveAll(b.leasesDir()); err != nil {
		return errors.Trace(err)
	}
	// This fails, as it should, while another bridge has its leases there.
	_ = os.Remove(leasesDir)
	return nil
}
