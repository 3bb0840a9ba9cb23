package lxd

import (
	"context"
	"maps"
	"slices"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

type device = map[string]string

func isRootDisk(d device) bool { return d["type"] == "disk" && d["path"] == "/" }
func isNIC(d device) bool      { return d["type"] == "nic" }

// An inheritance is what an instance gets from its profiles.
type inheritance struct {
	config   map[string]string
	rootName string
	root     device
}

func (c connection) inherit(profiles []string) (inheritance, error) {
	got := inheritance{config: map[string]string{}}
	for _, name := range profiles {
		profile, _, err := c.GetProfile(name)
		if notFound(err) {
			return got, refusef(environs.Permanent, "project %s has no profile %q", c.server.project, name)
		}
		if err != nil {
			return got, classify(err)
		}
		maps.Copy(got.config, profile.Config)
		for name, d := range profile.Devices {
			if isRootDisk(d) {
				got.rootName, got.root = name, d
			}
		}
	}
	if got.root == nil {
		return got, refusef(environs.Permanent, "no profile of %v has a root disk; on a new LXD, run: lxd init --auto", profiles)
	}
	return got, nil
}

// prepare gives the default profile of a host's LXD a disk and a network, if it lacks them.
func (c connection) prepare(ctx context.Context) error {
	if c.server.prepared.Load() {
		return nil
	}
	done, err := c.server.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	if c.server.prepared.Load() {
		return nil
	}
	// Another machine's agent may be doing the same to the same LXD.
	if err = c.completeProfile(); err != nil {
		err = c.completeProfile()
	}
	c.server.prepared.Store(err == nil)
	return errors.Annotate(classify(err), "cannot set LXD up")
}

func (c connection) completeProfile() error {
	profile, version, err := c.GetProfile("default")
	if err != nil {
		return err
	}
	devices := slices.Collect(maps.Values(profile.Devices))
	wanted := profile.Writable()
	wanted.Devices = map[string]device{}
	maps.Copy(wanted.Devices, profile.Devices)
	if !slices.ContainsFunc(devices, isRootDisk) {
		pool, err := c.anyPool()
		if err != nil {
			return err
		}
		wanted.Devices["root"] = device{"type": "disk", "path": "/", "pool": pool}
	}
	if !slices.ContainsFunc(devices, isNIC) {
		network, err := c.anyBridge()
		if err != nil {
			return err
		}
		wanted.Devices["eth0"] = device{"type": "nic", "name": "eth0", "network": network}
	}
	if len(wanted.Devices) == len(devices) {
		return nil
	}
	op, err := c.UpdateProfile("default", wanted, version)
	if err != nil {
		return err
	}
	return op.Wait()
}

func (c connection) anyPool() (string, error) {
	const name = "default"
	pools, err := c.GetStoragePoolNames()
	if err != nil {
		return "", err
	}
	if len(pools) > 0 {
		return slices.Min(pools), nil
	}
	return name, c.CreateStoragePool(api.StoragePoolsPost{Name: name, Driver: "dir"})
}

func (c connection) anyBridge() (string, error) {
	const name = "lxdbr0"
	networks, err := c.GetNetworks()
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(networks, func(n api.Network) bool { return n.Managed && n.Type == "bridge" }); i >= 0 {
		return networks[i].Name, nil
	}
	return name, c.CreateNetwork(api.NetworksPost{Name: name, Type: "bridge", NetworkPut: api.NetworkPut{
		Config: map[string]string{"ipv4.address": "auto", "ipv4.nat": "true", "ipv6.address": "none"},
	}})
}
