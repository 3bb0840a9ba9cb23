package lxd

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	servers := e.cloud.Load().servers
	if len(servers) == 1 {
		return servers[0].instances(ctx)
	}
	lists, failures := make([][]instance.Instance, len(servers)), make([]error, len(servers))
	var group sync.WaitGroup
	for i, s := range servers {
		group.Go(func() { lists[i], failures[i] = s.instances(ctx) })
	}
	group.Wait()
	var gap environs.Unlisted
	for i, err := range failures {
		if err != nil {
			gap.Zones, gap.Err = append(gap.Zones, servers[i].name), servers[i].blame(err)
		}
	}
	switch len(gap.Zones) {
	case 0:
		return slices.Concat(lists...), nil
	case len(servers):
		return nil, gap.Err
	}
	return slices.Concat(lists...), &gap
}

func (s *server) instances(ctx context.Context) (all []instance.Instance, err error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	found, err := conn.GetInstancesFull(api.InstanceTypeContainer)
	if err != nil {
		return nil, classify(err)
	}
	var gap environs.Unlisted
	for _, in := range found {
		// Of the instances of a member that is down, a cluster may give only the names.
		if conn.clustered() && in.StatusCode == api.Error && in.Config[tagsKey] == "" {
			gap.Zones, gap.Err = append(gap.Zones, in.Location), errors.Errorf("member %s does not answer", in.Location)
		}
		if converted := conn.convert(in); converted.Tags != nil {
			all = append(all, converted)
		}
	}
	if gap.Err != nil {
		return all, &gap
	}
	return all, nil
}

func (c connection) convert(in api.InstanceFull) instance.Instance {
	out := instance.Instance{ID: instance.ID(in.Name)}
	// A copy that someone has made has the config of its original, and is not Croft's.
	if json.Unmarshal([]byte(in.Config[tagsKey]), &out.Tags) != nil || !strings.HasSuffix(in.Name, string(out.Tags.Token())) {
		out.Tags = nil
	}
	switch {
	case c.server.name != "":
		out.ID, out.Zone = instance.ID(c.server.name+":"+in.Name), c.server.name
	case c.clustered():
		out.Zone = in.Location
	}
	switch {
	case in.Config[installedKey] == "":
		out.Power = instance.Unfinished
	case in.StatusCode == api.Stopped || in.StatusCode == api.Frozen:
		out.Power = instance.Off
	}
	if in.State == nil {
		return out
	}
	for _, name := range slices.Sorted(maps.Keys(in.State.Network)) {
		for _, address := range in.State.Network[name].Addresses {
			if address.Scope == "global" {
				out.Addresses = append(out.Addresses, address.Address)
			}
		}
	}
	return out
}

// locate connects to the server that has an instance, and returns its name there.
func (e *environ) locate(ctx context.Context, id instance.ID) (conn connection, name string, err error) {
	serverName, name, named := strings.Cut(string(id), ":")
	if !named {
		serverName, name = "", string(id)
	}
	s, err := e.cloud.Load().find(serverName)
	if err != nil {
		return conn, "", err
	}
	conn, err = s.connect(ctx)
	return conn, name, s.blame(err)
}

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	const concurrentDestroys = 16
	var group errgroup.Group
	group.SetLimit(concurrentDestroys)
	for _, id := range ids {
		group.Go(func() error { return e.destroy(ctx, id) })
	}
	return group.Wait()
}

func (e *environ) destroy(ctx context.Context, id instance.ID) error {
	conn, name, err := e.locate(ctx, id)
	if err != nil {
		return err
	}
	found, err := conn.settled(ctx, name)
	if notFound(err) {
		return nil
	}
	if err != nil {
		return classify(err)
	}
	if found.StatusCode != api.Stopped {
		// If it is still running after this, the deletion says so.
		_ = await(ctx)(conn.UpdateInstanceState(name, api.InstanceStatePut{Action: "stop", Force: true, Timeout: -1}, ""))
	}
	if err := await(ctx)(conn.DeleteInstance(name)); !notFound(err) {
		return errors.Annotatef(err, "cannot delete the container %s", name)
	}
	return nil
}
