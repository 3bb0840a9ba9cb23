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

// An inheritance is what an instance gets from its profiles.
type inheritance struct {
	profiles  []string
	config    map[string]string
	rootName  string
	root      device
	networked bool
}

func (c connection) inherit(profiles []string) (inheritance, error) {
	got := inheritance{profiles: profiles, config: map[string]string{}}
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
			got.networked = got.networked || d["type"] == "nic"
			if d["type"] == "disk" && d["path"] == "/" {
				got.rootName, got.root = name, d
			}
		}
	}
	return got, nil
}

func (i inheritance) checkRoot() error {
	if i.root == nil {
		return refusef(environs.Permanent, "no profile of %v has a root disk; on a new LXD, run: lxd init --auto", i.profiles)
	}
	return nil
}

// prepare gives a host's container the disk and the network that its profiles lack. The
// profiles stay as they are, since the host's other containers have them too.
func (c connection) prepare(ctx context.Context, inherited *inheritance, devices map[string]device) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot set LXD up")
	if inherited.root == nil {
		pool, err := c.inTurn(ctx, c.anyPool)
		if err != nil {
			return err
		}
		inherited.rootName, inherited.root = "root", device{"type": "disk", "path": "/", "pool": pool}
		devices["root"] = inherited.root
	}
	if !inherited.networked {
		network, err := c.inTurn(ctx, c.anyBridge)
		if err != nil {
			return err
		}
		devices["eth0"] = device{"type": "nic", "name": "eth0", "network": network}
	}
	return nil
}

// inTurn lets only the first of the starts that come together create a thing.
func (c connection) inTurn(ctx context.Context, findOrCreate func() (string, error)) (string, error) {
	done, err := c.server.takeTurn(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	name, err := findOrCreate()
	if err != nil {
		name, err = findOrCreate() // another machine's agent may have done the same to the same LXD
	}
	return name, classify(err)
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
