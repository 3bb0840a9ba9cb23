package lxd

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/canonical/lxd/shared/api"

	"github.com/croftworks/croft/environs"
)

// A device has the keys of one of a container's devices, such as a disk or a network interface.
type device = map[string]string

// mergedProfiles is what a container inherits from its profiles. A later profile overrides an
// earlier one.
type mergedProfiles struct {
	names  []string
	config map[string]string

	// rootDisk is the disk that is mounted at "/", or nil if no profile has one.
	rootDisk     device
	rootDiskName string

	hasNetwork bool
}

// mergeProfiles reads profiles from the server, and merges them in order.
func (c connection) mergeProfiles(names []string) (mergedProfiles, error) {
	merged := mergedProfiles{names: names, config: map[string]string{}}
	for _, name := range names {
		profile, _, err := c.GetProfile(name)
		if isNotFound(err) {
			err := errorOfKindf(environs.Permanent, "project %s has no profile %q", c.server.project, name)
			return mergedProfiles{}, err
		}
		if err != nil {
			return mergedProfiles{}, classify(err)
		}
		merged.add(profile)
	}
	return merged, nil
}

func (m *mergedProfiles) add(profile *api.Profile) {
	maps.Copy(m.config, profile.Config)
	for name, dev := range profile.Devices {
		switch {
		case dev["type"] == "nic":
			m.hasNetwork = true
		case dev["type"] == "disk" && dev["path"] == "/":
			m.rootDisk = dev
			m.rootDiskName = name
		}
	}
}

func (m *mergedProfiles) checkHasRootDisk() error {
	if m.rootDisk == nil {
		return errorOfKindf(environs.Permanent,
			"no profile of %v has a root disk; on a new LXD, run: lxd init --auto", m.names)
	}
	return nil
}

// addMissingDevices adds to a container's devices the root disk and the network interface that its
// profiles lack, as those of a new LXD do. It notes an added disk in profiles too. The profiles on
// the server are not changed, since the host's other containers use them.
func (c connection) addMissingDevices(ctx context.Context, profiles *mergedProfiles, devices map[string]device) error {
	if profiles.rootDisk == nil {
		pool, err := c.findOrCreateOnce(ctx, c.findOrCreatePool)
		if err != nil {
			return err
		}
		profiles.rootDiskName = "root"
		profiles.rootDisk = device{"type": "disk", "path": "/", "pool": pool}
		devices[profiles.rootDiskName] = profiles.rootDisk
	}
	if !profiles.hasNetwork {
		bridge, err := c.findOrCreateOnce(ctx, c.findOrCreateBridge)
		if err != nil {
			return err
		}
		devices["eth0"] = device{"type": "nic", "name": "eth0", "network": bridge}
	}
	return nil
}

// findOrCreateOnce calls findOrCreate under the server's set-up lock. So of several concurrent
// starts, the first creates a pool or a bridge, and the others find it.
func (c connection) findOrCreateOnce(ctx context.Context, findOrCreate func() (string, error)) (string, error) {
	unlock, err := c.server.lockSetUp(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()

	name, err := findOrCreate()
	if err == nil {
		return name, nil
	}
	// The lock does not keep out another machine's agent that uses the same LXD. If that agent has
	// just created the same thing, a second try finds it.
	name, err = findOrCreate()
	if err != nil {
		return "", classify(err)
	}
	return name, nil
}

// findOrCreatePool returns the name of a storage pool, and creates one if the server has none.
func (c connection) findOrCreatePool() (string, error) {
	const newPoolName = "default"
	pools, err := c.GetStoragePoolNames()
	if err != nil {
		return "", err
	}
	if len(pools) > 0 {
		return slices.Min(pools), nil
	}
	request := api.StoragePoolsPost{Name: newPoolName, Driver: "dir"}
	if err := c.sendAndWait(http.MethodPost, "/1.0/storage-pools", request); err != nil {
		return "", err
	}
	return newPoolName, nil
}

// findOrCreateBridge returns the name of a bridge that LXD manages, and creates one if there is
// none.
func (c connection) findOrCreateBridge() (string, error) {
	const newBridgeName = "lxdbr0"
	networks, err := c.GetNetworks()
	if err != nil {
		return "", err
	}
	for _, network := range networks {
		if network.Managed && network.Type == "bridge" {
			return network.Name, nil
		}
	}

	config := map[string]string{"ipv4.address": "auto", "ipv4.nat": "true", "ipv6.address": "none"}
	request := api.NetworksPost{Name: newBridgeName, Type: "bridge", NetworkPut: api.NetworkPut{Config: config}}
	if err := c.sendAndWait(http.MethodPost, "/1.0/networks", request); err != nil {
		return "", err
	}
	return newBridgeName, nil
}
