package local

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/instance"
)

// An OperatingSystem is a Runtime whose instances must shut themselves down, or lose what they have not yet written.
type OperatingSystem interface {
	// PressPowerButton asks a running instance to shut down, and does not wait for that.
	PressPowerButton(inst Instance) error
}

const (
	// shutdownTimeout is well above the time after which Linux writes its caches unasked. So a system that
	// ignores its power button loses nothing either.
	shutdownTimeout      = time.Minute
	shutdownPollInterval = 100 * time.Millisecond
)

// CheckPower implements environs.PowerSwitch.
func (*Broker) CheckPower() error { return nil }

// PowerOn implements environs.PowerSwitch.
func (b *Broker) PowerOn(ctx context.Context, id instance.ID) error { return b.Revive(ctx, id) }

// PowerOff implements environs.PowerSwitch.
func (b *Broker) PowerOff(ctx context.Context, id instance.ID) error {
	return b.withInstance(ctx, id, func(inst Instance) error {
		if system, hasOwn := b.runtime.(OperatingSystem); hasOwn && inst.isRunning() {
			if err := shutDown(ctx, system, inst); err != nil {
				return err
			}
		}
		return b.halt(ctx, inst)
	})
}

// shutDown returns once an instance has shut down, or has had its time for that.
func shutDown(ctx context.Context, system OperatingSystem, inst Instance) error {
	if err := system.PressPowerButton(inst); err != nil {
		return err
	}

	deadline := time.Now().Add(shutdownTimeout)
	for inst.isRunning() && time.Now().Before(deadline) {
		select {
		case <-time.After(shutdownPollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
