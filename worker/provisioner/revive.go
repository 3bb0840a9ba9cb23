package provisioner

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// To revive an instance is to boot it again after it was powered off. That happens when the
// machine's record asks for it, and for every such instance at the task's first sweep.

// enqueueRevival has a machine's instance wait for a worker to boot it.
func (t *task) enqueueRevival(e *entry) {
	e.phase = reviving
	t.starts.revivals = append(t.starts.revivals, e)
}

// dispatchRevivals hands queued boots to the free workers, which boots share with starts.
func (t *task) dispatchRevivals() {
	for len(t.starts.revivals) > 0 && t.starts.running < t.settings.workers {
		e := takeFront(&t.starts.revivals, 1)[0]

		if t.settings.Model.Paused && !e.Instance.Wake {
			// The first sweep queued this boot, and the model has been paused since. The first sweep
			// after the pause queues it again.
			t.sweeps.revived = false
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
			reviver, ok := t.environ.(environs.Reviver)
			if !ok {
				return struct{}{}, errors.New("that must be done in the cloud")
			}
			return struct{}{}, reviver.Revive(ctx, id)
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
	e.lastStaleListing = t.sweeps.listingsBegun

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
