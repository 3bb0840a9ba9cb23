package lxd

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// listTimeout is how long one of several servers may take to list its containers. A server that
// hangs must not hold up the lists of the others.
const listTimeout = time.Minute

// Instances implements environs.InstanceBroker. The list has the instances of every owner.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	// A partial list comes with an error, so both are passed on.
	listed, err := e.cloud.Load().listInstances(ctx)
	return e.abandoned.addUnlisted(listed), err
}

// abandonedCreations remembers the instances whose start was canceled while LXD was creating the
// container. LXD goes on with such a creation, but lists the container only once it has fetched the
// image. Until then Croft lists the instance itself, so that it is not leaked. The zero value is
// ready.
type abandonedCreations struct {
	mu        sync.Mutex
	instances map[instance.ID]instance.Instance
}

func (a *abandonedCreations) add(inst instance.Instance) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.instances == nil {
		a.instances = map[instance.ID]instance.Instance{}
	}
	a.instances[inst.ID] = inst
}

func (a *abandonedCreations) forget(id instance.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.instances, id)
}

// addUnlisted forgets the instances that LXD now lists itself, and appends the others to its list.
func (a *abandonedCreations) addUnlisted(listed []instance.Instance) []instance.Instance {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, inst := range listed {
		delete(a.instances, inst.ID)
	}
	return slices.AppendSeq(listed, maps.Values(a.instances))
}

// A serverListing is the result of listing one of several servers.
type serverListing struct {
	server    *server
	instances []instance.Instance
	err       error
}

func (c *cloud) listInstances(ctx context.Context) ([]instance.Instance, error) {
	if len(c.servers) == 1 {
		return c.servers[0].listInstances(ctx)
	}

	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	listings := make([]serverListing, len(c.servers))
	var group sync.WaitGroup
	for i, s := range c.servers {
		group.Go(func() {
			instances, err := s.listInstances(ctx)
			listings[i] = serverListing{server: s, instances: instances, err: err}
		})
	}
	group.Wait()
	return mergeListings(listings)
}

// mergeListings joins the lists of several servers. A server whose list has failed, or is partial,
// is an unlisted zone. If no server has answered at all, the whole list fails.
func mergeListings(listings []serverListing) ([]instance.Instance, error) {
	var all []instance.Instance
	var unlisted environs.Unlisted
	anyHasAnswered := false
	for _, listing := range listings {
		all = append(all, listing.instances...)
		if listing.err == nil || errors.HasType[*environs.Unlisted](listing.err) {
			anyHasAnswered = true
		}
		if listing.err != nil {
			unlisted.Zones = append(unlisted.Zones, listing.server.name)
			unlisted.Err = listing.server.annotate(listing.err)
		}
	}

	switch {
	case !anyHasAnswered:
		return nil, unlisted.Err
	case len(unlisted.Zones) > 0:
		return all, &unlisted
	default:
		return all, nil
	}
}

func (s *server) listInstances(ctx context.Context) ([]instance.Instance, error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	containers, err := conn.GetInstancesFull(api.InstanceTypeContainer)
	if err != nil {
		return nil, classify(err)
	}
	return conn.convertList(containers)
}

// convertList returns the containers that are Croft's instances. If LXD could not read a container
// that may be Croft's, the list comes with an environs.Unlisted for that container's zone.
func (c connection) convertList(containers []api.InstanceFull) ([]instance.Instance, error) {
	var all []instance.Instance
	var unlisted environs.Unlisted
	for _, container := range containers {
		converted := c.convertContainer(container)
		if converted.Tags != nil {
			all = append(all, converted)
		}

		// Of a container that it cannot read, as on a member that is down, LXD gives only the name.
		isUnreadable := container.StatusCode == api.Error && container.Config[tagsKey] == ""
		if isUnreadable && endsInToken(container.Name) {
			unlisted.Zones = append(unlisted.Zones, converted.Zone)
			unlisted.Err = errors.Errorf("LXD cannot read the instance %s", container.Name)
		}
	}
	if len(unlisted.Zones) > 0 {
		return all, &unlisted
	}
	return all, nil
}

// convertContainer turns LXD's description of a container into Croft's. The result has no tags if
// Croft did not create the container.
func (c connection) convertContainer(container api.InstanceFull) instance.Instance {
	id := c.server.instanceID(container.Name)
	converted := instance.Instance{
		ID:        id,
		Tags:      tagsOf(container.Config, id),
		Zone:      c.server.name,
		Addresses: globalAddresses(container.State),
	}
	if converted.Zone == "" && c.isCluster() {
		converted.Zone = container.Location
	}

	switch {
	case container.Config[installedKey] == "":
		converted.Power = instance.Unfinished
	case container.StatusCode == api.Stopped || container.StatusCode == api.Frozen:
		converted.Power = instance.Off
	}
	return converted
}

// tagsOf returns the tags in a container's config. It returns nil if there are none, or if the
// config belongs to an instance with another id, of which this container is a copy.
func tagsOf(config map[string]string, id instance.ID) instance.Tags {
	if config[idKey] != string(id) {
		return nil
	}
	var tags instance.Tags
	if err := json.Unmarshal([]byte(config[tagsKey]), &tags); err != nil {
		return nil
	}
	return tags
}

// globalAddresses returns a container's addresses in the order of its interfaces' names. It leaves
// out loopback and link-local addresses.
func globalAddresses(state *api.InstanceState) []string {
	if state == nil {
		return nil
	}
	var addresses []string
	for _, interfaceName := range slices.Sorted(maps.Keys(state.Network)) {
		for _, address := range state.Network[interfaceName].Addresses {
			if address.Scope == "global" {
				addresses = append(addresses, address.Address)
			}
		}
	}
	return addresses
}
