package lxd

import (
	"context"

	"github.com/canonical/lxd/shared/api"
	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/instance"
)

const concurrentDestroys = 16

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	c := e.cloud.Load()
	var group errgroup.Group
	group.SetLimit(concurrentDestroys)
	for _, id := range ids {
		group.Go(func() error {
			if err := c.destroy(ctx, id); err != nil {
				return err
			}
			e.abandoned.forget(id)
			return nil
		})
	}
	return c.confineToServer(group.Wait())
}

// destroy stops and deletes an instance's container, if it exists.
func (c *cloud) destroy(ctx context.Context, id instance.ID) error {
	conn, name, err := c.locate(ctx, id)
	if err != nil {
		return err
	}
	container, err := conn.getWhenIdle(ctx, name)
	if isNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}

	if container.StatusCode != api.Stopped {
		// The error is ignored, since the deletion fails if the container still runs.
		_ = conn.changeState(ctx, name, api.InstanceStatePut{Action: "stop", Force: true})
	}
	err = conn.deleteContainer(ctx, name)
	if isNotFound(err) {
		return nil
	}
	return errors.Annotatef(err, "cannot delete the container %s", name)
}

func (c connection) deleteContainer(ctx context.Context, name string) error {
	operation, err := c.DeleteInstance(name)
	if err != nil {
		return classify(err)
	}
	return classify(operation.WaitContext(ctx))
}
