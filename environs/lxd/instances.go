package lxd

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	all, err := e.cloud.Load().instances(ctx)
	for _, in := range all {
		e.abandoned.Delete(in.ID)
	}
	for _, in := range e.abandoned.Range {
		all = append(all, in.(instance.Instance))
	}
	return all, err
}

func (c *cloud) instances(ctx context.Context) ([]instance.Instance, error) {
	servers := c.servers
	if len(servers) == 1 {
		return servers[0].instances(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // one that hangs must not hold the others
	defer cancel()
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
		converted := conn.convert(in)
		// Of an instance that it cannot read, as on a member that is down, LXD gives only the name.
		token := instance.Token(in.Name[strings.LastIndexByte(in.Name, '-')+1:])
		if in.StatusCode == api.Error && in.Config[tagsKey] == "" && token.Valid() {
			gap.Zones, gap.Err = append(gap.Zones, converted.Zone), errors.Errorf("LXD cannot read the instance %s", in.Name)
		}
		if converted.Tags != nil {
			all = append(all, converted)
		}
	}
	if gap.Err != nil {
		return all, &gap
	}
	return all, nil
}

func (c connection) convert(in api.InstanceFull) instance.Instance {
	out := instance.Instance{ID: c.server.id(in.Name)}
	if json.Unmarshal([]byte(in.Config[tagsKey]), &out.Tags) != nil || in.Config[idKey] != string(out.ID) {
		out.Tags = nil
	}
	switch {
	case c.server.name != "":
		out.Zone = c.server.name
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
		group.Go(func() error {
			err := e.destroy(ctx, id)
			if err == nil {
				e.abandoned.Delete(id)
			}
			return err
		})
	}
	return e.cloud.Load().isolate(group.Wait())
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
