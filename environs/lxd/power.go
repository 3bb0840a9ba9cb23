package lxd

import (
	"context"

	"github.com/canonical/lxd/shared/api"

	"github.com/croftworks/croft/core/instance"
)

// shutdownSeconds is how long a container's init has to shut it down, before its processes are killed.
const shutdownSeconds = 20

// CheckPower implements environs.PowerSwitch.
func (*environ) CheckPower() error { return nil }

// PowerOn implements environs.PowerSwitch.
func (e *environ) PowerOn(ctx context.Context, id instance.ID) error { return e.Revive(ctx, id) }

// PowerOff implements environs.PowerSwitch.
func (e *environ) PowerOff(ctx context.Context, id instance.ID) error {
	c := e.cloud.Load()
	return c.confineToServer(c.powerOff(ctx, id))
}

func (c *cloud) powerOff(ctx context.Context, id instance.ID) error {
	conn, name, err := c.locate(ctx, id)
	if err != nil {
		return err
	}

	gently := api.InstanceStatePut{Action: "stop", Timeout: shutdownSeconds}
	byForce := api.InstanceStatePut{Action: "stop", Force: true}
	var stopErr error
	for _, stop := range []api.InstanceStatePut{gently, byForce} {
		container, err := conn.getWhenIdle(ctx, name)
		if err != nil || container.StatusCode == api.Stopped {
			return err
		}
		stopErr = conn.changeState(ctx, name, stop)
	}
	return stopErr
}
