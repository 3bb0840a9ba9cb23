package ec2

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
)

// stateChangeInterval is how often a call is repeated that EC2 refuses while an instance is between two states.
const stateChangeInterval = 5 * time.Second

// CheckPower implements environs.PowerSwitch.
func (*environ) CheckPower() error { return nil }

// PowerOff implements environs.PowerSwitch. It returns while the instance is still stopping, which lists show as off.
func (e *environ) PowerOff(ctx context.Context, id instance.ID) error {
	return whenSettled(ctx, func() error {
		_, err := e.account.Load().api.StopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: []string{string(id)}})
		return err
	})
}

// PowerOn implements environs.PowerSwitch.
func (e *environ) PowerOn(ctx context.Context, id instance.ID) error {
	return whenSettled(ctx, func() error {
		_, err := e.account.Load().api.StartInstances(ctx, &ec2.StartInstancesInput{InstanceIds: []string{string(id)}})
		return err
	})
}

// whenSettled repeats a change of power for as long as the instance has not finished its last one.
func whenSettled(ctx context.Context, change func() error) error {
	for {
		err := change()
		switch errorCode(err) {
		case "IncorrectInstanceState":
		case "UnauthorizedOperation", "UnsupportedOperation":
			// A policy without these two calls must not suspend the model. A spot instance cannot be stopped.
			return &environs.Error{Kind: environs.Permanent, Err: environs.Classify(classify(err)).Err}
		default:
			return classify(err)
		}

		select {
		case <-time.After(stateChangeInterval):
		case <-ctx.Done():
			return classify(err)
		}
	}
}
