package provisioner

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// revive queues the boot of an instance that is off.
func (t *task) revive(e *entry) {
	e.phase = reviving
	t.starts.revivals = append(t.starts.revivals, e)
}

// dispatchRevivals boots instances again, on the workers that starts use.
func (t *task) dispatchRevivals() {
	s := &t.starts
	for len(s.revivals) > 0 && s.running < t.settings.workers {
		e := take(&s.revivals, 1)[0]
		if t.settings.Model.Paused && !e.Instance.Wake {
			// The pause came while it waited for a worker.
			t.sweeps.revived = false
			e.phase = idle
			t.reconsider(e)
			continue
		}
		id := e.Instance.ID
		s.running++
		e.cancel = call(t, opRevive, launch.Agent{},
			func(ctx context.Context) (struct{}, error) {
				if reviver, ok := t.environ.(environs.Reviver); ok {
					return struct{}{}, reviver.Revive(ctx, id)
				}
				return struct{}{}, errors.New("that must be done in the cloud")
			},
			func(_ struct{}, failed *failure) {
				s.running--
				e.cancel, e.horizon = nil, t.sweeps.begun
				t.revived(e, id, failed)
			})
	}
}

func (t *task) revived(e *entry, id instance.ID, failed *failure) {
	seen := instance.Instance{ID: id}
	if failed == nil {
		t.logger.Infof("machine %s: booted instance %s again", e.ID, id)
		t.sweeps.soon = t.sweeps.soon || len(e.Instance.Addresses) > 0 // it may have others now
	} else {
		t.logger.Errorf("machine %s: cannot boot instance %s again: %s", e.ID, id, failed.cause)
		seen.Power, seen.Note = instance.Off, "cannot power it on: "+failed.cause
	}
	t.commitFor(e, provision.Observe{Machine: e.ID, Instance: seen}, nil)
}
