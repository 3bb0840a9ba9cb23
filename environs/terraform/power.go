package terraform

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/internal/stackcloud"
)

// CheckPower implements environs.PowerSwitch. Like Check, it reads only the controller's own database.
func (e *environ) CheckPower() error {
	tmpl, err := e.stacks.Template(context.Background(), e.cloud.Load().template)
	if err != nil {
		return err
	}
	if _, err := tmpl.Parameter(stackcloud.RunningVariable); err != nil {
		return errors.Errorf("template %s has no variable %s", tmpl.Ref, stackcloud.RunningVariable)
	}
	return nil
}

// PowerOff implements environs.PowerSwitch.
func (e *environ) PowerOff(ctx context.Context, id instance.ID) error {
	return e.setRunning(ctx, id, false)
}

// PowerOn implements environs.PowerSwitch.
func (e *environ) PowerOn(ctx context.Context, id instance.ID) error {
	return e.setRunning(ctx, id, true)
}

// setRunning returns once an instance's stack has been applied with the wanted power.
func (e *environ) setRunning(ctx context.Context, id instance.ID, running bool) error {
	for {
		jobID, err := e.stacks.SetRunning(ctx, id, running)
		if err != nil {
			return classify(err)
		}
		if jobID == noJob {
			return nil
		}

		ended, err := e.awaitJob(ctx, jobID)
		if err != nil {
			return err
		}
		if err := checkSucceeded(ended); err != nil {
			return err
		}
	}
}
