package agentclient

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
)

// Provisioner implements provisioner.Backend over the API, for this host's containers of one type.
type Provisioner struct {
	conn          *Connection
	containerType machine.ContainerType
}

// Provisioner returns the backend for this host's containers of a type.
func (c *Connection) Provisioner(containerType machine.ContainerType) *Provisioner {
	return &Provisioner{conn: c, containerType: containerType}
}

// WatchSettings watches all that Settings returns.
func (p *Provisioner) WatchSettings() watcher.Notify {
	return p.conn.WatchSettings()
}

// Settings returns the model and its config, and the latest request for a sweep.
func (p *Provisioner) Settings(ctx context.Context) (provision.Settings, error) {
	request := &croftv1.GetSettingsRequest{ContainerType: string(p.containerType)}
	response, err := call(ctx, p.conn, p.conn.client.GetSettings, request)
	if err != nil {
		return provision.Settings{}, err
	}
	return wire.DecodeSettings(response)
}

// WatchMachines watches the containers. Its first event names them all.
func (p *Provisioner) WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	// The watcher is made before the list is asked for, so that no change falls between the two.
	feed := p.conn.watchers.watchContainers(p.containerType)
	request := &croftv1.ListContainersRequest{ContainerType: string(p.containerType)}
	response, err := call(ctx, p.conn, p.conn.client.ListContainers, request)
	if err != nil {
		feed.Kill()
		return nil, err
	}
	feed.SendAll(text.As[machine.ID](response.GetContainers())...)
	return feed, nil
}

// Machines returns the records of the containers with these ids. It leaves out any that are gone.
func (p *Provisioner) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	request := &croftv1.GetContainersRequest{ContainerType: string(p.containerType), Containers: text.Strings(ids)}
	response, err := call(ctx, p.conn, p.conn.client.GetContainers, request)
	if err != nil {
		return nil, err
	}
	return wire.Each(response.GetContainers(), wire.DecodeRecord), nil
}

// Commit proposes changes to the controller, and returns its result for each. Where a result has
// the parameters of a start, Commit adds this host's way of reaching the controller to them.
func (p *Provisioner) Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error) {
	encoded, err := wire.TryEach(changes, wire.EncodeChange)
	if err != nil {
		return nil, err
	}
	request := &croftv1.CommitRequest{ContainerType: string(p.containerType), Changes: encoded}
	response, err := call(ctx, p.conn, p.conn.client.Commit, request)
	if err != nil {
		return nil, err
	}
	if len(response.GetResults()) != len(changes) {
		return nil, errors.Errorf("the controller answered %d of %d changes", len(response.GetResults()), len(changes))
	}

	results := wire.Each(response.GetResults(), wire.DecodeResult)
	for _, result := range results {
		if result.Params == nil {
			continue
		}
		// A new container is to reach the controller in the same way as its host does.
		result.Params.Agent.Controller.Addresses = p.conn.http.Addresses()
		result.Params.Agent.Proxy = p.conn.config.Agent.Proxy
	}
	return results, nil
}
