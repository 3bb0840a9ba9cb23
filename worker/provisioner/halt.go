package provisioner

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

const (
	// A halt that keeps failing is given up, so that its machine can be used again. The wait between its tries
	// doubles from firstHaltBackOff.
	maxHaltTries     = 4
	firstHaltBackOff = time.Second
)

// haltInstance has the cloud turn a machine's instance off. It takes a worker, as a boot does.
func (t *task) haltInstance(e *entry) {
	id := e.Instance.ID
	t.starts.running++
	e.cancelCall = callCloud(t, cloudCall[struct{}]{
		operation: opHalt,
		do: func(ctx context.Context) (struct{}, error) {
			power, canSwitch := t.environ.(environs.PowerSwitch)
			if !canSwitch {
				return struct{}{}, &environs.Error{Kind: environs.Permanent, Err: errors.New("this cloud cannot do that")}
			}
			return struct{}{}, power.PowerOff(ctx, id)
		},
		then: func(_ struct{}, failed *failure) {
			t.haltEnded(e, id, failed)
		},
	})
}

// haltEnded stores that an instance is off, or why it is not.
func (t *task) haltEnded(e *entry, id instance.ID, failed *failure) {
	t.starts.running--
	e.cancelCall = nil
	e.lastStaleListing = t.sweeps.listingsBegun // A listing that is under way may still say "on".

	change := provision.Halted{Machine: e.ID, Instance: id}
	if failed == nil {
		t.logger.Infof("machine %s: powered instance %s off", e.ID, id)
		e.haltFailures = 0
		t.commitFor(e, change, nil)
		return
	}

	t.logger.Warningf("machine %s: cannot power instance %s off: %s", e.ID, id, failed.cause)
	e.haltFailures++
	change.Error = failed.cause
	change.Final = failed.is(environs.Permanent) || (e.haltFailures >= maxHaltTries && !failed.concernsAllCalls())
	if change.Final {
		e.haltFailures = 0
	} else {
		e.notBefore = time.Now().Add(backOff(firstHaltBackOff, t.settings.Model.Config.SweepInterval, int(e.haltFailures)))
	}
	t.commitFor(e, change, nil)
}
