package lxd

import (
	"context"
	"fmt"
	"os"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// StartInstance implements environs.InstanceBroker. It creates the container, starts it, and
// installs the agent. A repeated start skips the steps that an earlier start has completed.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	name := containerName(params)
	conn, exists, err := e.cloud.Load().lookUp(ctx, params.Zone, name)
	if err != nil {
		return instance.Instance{}, withNothingCreated(err)
	}
	container, err := e.ensureContainer(ctx, conn, params, exists)
	if err != nil {
		return instance.Instance{}, err
	}

	if container.StatusCode != api.Running {
		environs.ReportProgress(ctx, "starting the container")
		if err := conn.changeState(ctx, name, api.InstanceStatePut{Action: "start"}); err != nil {
			return instance.Instance{}, errors.Annotatef(err, "cannot start the container %s", name)
		}
	}
	if container.Config[installedKey] == "" {
		if err := conn.openVolumesToAll(ctx, name, params.Volumes); err != nil {
			return instance.Instance{}, errors.Annotatef(err, "cannot open the volumes of %s to its users", name)
		}
		if err := e.installAgent(ctx, conn, container, params.Agent); err != nil {
			return instance.Instance{}, errors.Annotatef(err, "cannot install the agent in %s", name)
		}
	}

	// The container was read before it was started, so the power that it shows is out of date.
	started := conn.convertContainer(api.InstanceFull{Instance: *container})
	started.Power = instance.On
	started.Note = container.Config[noteKey]
	return started, nil
}

// lookUp connects to the server of a zone, and reports whether that server has a container.
func (c *cloud) lookUp(ctx context.Context, zone, name string) (conn connection, exists bool, err error) {
	s, err := c.serverNamed(zone)
	if err != nil {
		return connection{}, false, &environs.Error{Kind: environs.Capacity, Err: err}
	}
	conn, err = s.connect(ctx)
	if err != nil {
		return connection{}, false, c.preferAnotherServer(err)
	}
	_, _, err = conn.GetInstance(name)
	if isNotFound(err) {
		return conn, false, nil
	}
	if err != nil {
		return connection{}, false, c.preferAnotherServer(classify(err))
	}
	return conn, true, nil
}

// preferAnotherServer gives a server's error the kind Capacity, if the cloud has other servers.
// Whatever has gone wrong, Croft then treats the server as a full zone, and tries the next.
func (c *cloud) preferAnotherServer(err error) error {
	if len(c.servers) == 1 {
		return err
	}
	return &environs.Error{Kind: environs.Capacity, Err: err}
}

// ensureContainer returns the container of a start, and creates it if need be.
func (e *environ) ensureContainer(
	ctx context.Context, conn connection, params launch.Params, exists bool,
) (*api.Instance, error) {
	if exists {
		container, err := conn.getWhenIdle(ctx, containerName(params))
		// LXD removes the container again if its creation, which was still under way, has failed.
		if !isNotFound(err) {
			return container, err
		}
	}
	return e.createContainer(ctx, conn, params)
}

// createContainer creates the container of a start, but does not start it.
func (e *environ) createContainer(ctx context.Context, conn connection, params launch.Params) (*api.Instance, error) {
	request, err := e.buildCreateRequest(ctx, conn, params)
	if err != nil {
		return nil, withNothingCreated(err)
	}
	zone := params.Zone
	if e.forMachine {
		if err := os.MkdirAll(e.dir, 0o700); err != nil {
			return nil, withNothingCreated(err)
		}
		if conn.isCluster() {
			// A machine's containers stay on the machine's own member of the cluster.
			zone = conn.info.ServerName
		}
	}
	if source := request.Source; source.Server != "" {
		environs.ReportProgress(ctx, fmt.Sprintf("creating the container from %s of %s", source.Alias, source.Server))
	}

	container, err := conn.create(ctx, zone, request)
	if ctx.Err() != nil {
		id := conn.server.instanceID(request.Name)
		e.abandoned.add(instance.Instance{ID: id, Tags: params.Tags, Zone: zone, Power: instance.Unfinished})
	}
	return container, err
}

// create sends the request for a container, and waits until the container exists. In a cluster,
// the zone is the member on which the container is created.
func (c connection) create(ctx context.Context, zone string, request api.InstancesPost) (*api.Instance, error) {
	operation, err := c.inZone(zone).CreateInstance(request)
	if err != nil {
		if _, isAnswerFromLXD := api.StatusErrorMatch(err); !isAnswerFromLXD {
			// The connection has failed, so LXD may or may not be creating the container.
			return nil, classify(err)
		}
		return c.resolveFailedCreation(ctx, request.Name, err)
	}
	if err := operation.WaitContext(ctx); err != nil {
		return c.resolveFailedCreation(ctx, request.Name, err)
	}

	container, _, err := c.GetInstance(request.Name)
	if err != nil {
		return nil, classify(err)
	}
	return container, nil
}

// resolveFailedCreation finds out what a creation that LXD has failed or refused has left. The
// container may exist after all: an earlier start with the same token may have been fetching the
// image, and have finished first. That container is then returned.
func (c connection) resolveFailedCreation(ctx context.Context, name string, cause error) (*api.Instance, error) {
	failure := errors.Annotate(classify(cause), "cannot create the container")
	if ctx.Err() != nil {
		return nil, failure
	}
	container, err := c.getWhenIdle(ctx, name)
	if isNotFound(err) {
		return nil, withNothingCreated(failure)
	}
	return container, err
}
