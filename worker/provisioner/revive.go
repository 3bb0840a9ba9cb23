package provisioner

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// To revive an instance is to boot it again after it was powered off. A user or a pool asks for that
// by setting the record's BootWanted. A task also boots all the instances that its first sweep finds
// off, since their host may have restarted while no task ran.

// enqueuePowerSwitch has a machine's instance wait for a worker to boot it, or to halt it.
func (t *task) enqueuePowerSwitch(e *entry) {
	e.phase = switchingPower
	t.starts.powerSwitches = append(t.starts.powerSwitches, e)
}

// dispatchPowerSwitches hands queued boots and halts to the free workers. The same workers start instances.
func (t *task) dispatchPowerSwitches() {
	for len(t.starts.powerSwitches) > 0 && t.starts.running < t.settings.workers {
		e := takeFront(&t.starts.powerSwitches, 1)[0]

		if e.Instance.HaltWanted {
			t.haltInstance(e)
			continue
		}
		if e.Instance.KeepOff {
			// The machine was stopped while its boot was queued.
			e.phase = idle
			t.reconsider(e)
			continue
		}
		if t.settings.Model.Paused && !e.Instance.BootWanted {
			// A sweep queued this boot, and the model has been paused since. Have a sweep after the
			// pause queue it again.
			t.sweeps.hasQueuedBoots = false
			e.phase = idle
			t.reconsider(e)
			continue
		}
		t.reviveInstance(e)
	}
}

func (t *task) reviveInstance(e *entry) {
	id := e.Instance.ID
	t.starts.running++
	e.cancelCall = callCloud(t, cloudCall[struct{}]{
		operation: opRevive,
		do: func(ctx context.Context) (struct{}, error) {
			switch broker := t.environ.(type) {
			case environs.PowerSwitch:
				return struct{}{}, broker.PowerOn(ctx, id)
			case environs.Reviver:
				return struct{}{}, broker.Revive(ctx, id)
			default:
				return struct{}{}, errors.New("that must be done in the cloud")
			}
		},
		then: func(_ struct{}, failed *failure) {
			t.revivalEnded(e, id, failed)
		},
	})
}

// revivalEnded stores that an instance is on again, or why it is still off.
func (t *task) revivalEnded(e *entry, id instance.ID, failed *failure) {
	t.starts.running--
	e.cancelCall = nil
	e.lastStaleListing = t.sweeps.listingsBegun // A listing that is under way may still say "off".

	if failed != nil {
		t.logger.Errorf("machine %s: cannot boot instance %s again: %s", e.ID, id, failed.cause)
		stillOff := instance.Instance{ID: id, Power: instance.Off, Note: "cannot power it on: " + failed.cause}
		t.commitFor(e, provision.Observe{Machine: e.ID, Instance: stillOff}, nil)
		return
	}

	t.logger.Infof("machine %s: booted instance %s again", e.ID, id)
	if len(e.Instance.Addresses) > 0 {
		t.sweeps.hurry() // The instance may have other addresses now.
	}
	t.commitFor(e, provision.Observe{Machine: e.ID, Instance: instance.Instance{ID: id, Power: instance.On}}, nil)
}
