package provisioner

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A revival is an instance that was off when the provisioner started.
type revival struct {
	reviver environs.Reviver
	entry   *entry
	seen    instance.Instance
}

func (t *task) revive(reviver environs.Reviver, e *entry, seen instance.Instance) {
	e.phase = reviving
	t.starts.revivals = append(t.starts.revivals, revival{reviver, e, seen})
}

// dispatchRevivals boots instances again, on the workers that starts use.
func (t *task) dispatchRevivals() {
	s := &t.starts
	for len(s.revivals) > 0 && s.running < t.settings.workers {
		r := take(&s.revivals, 1)[0]
		e := r.entry
		s.running++
		e.cancel = call(t, opStart, "",
			func(ctx context.Context) (struct{}, error) { return struct{}{}, r.reviver.Revive(ctx, r.seen.ID) },
			func(_ struct{}, failed *failure) {
				s.running--
				if e.cancel, e.horizon = nil, t.sweeps.begun; failed == nil {
					t.logger.Infof("machine %s: booted instance %s again", e.ID, r.seen.ID)
					r.seen.Power = instance.On
				} else {
					t.logger.Errorf("machine %s: cannot boot instance %s again: %s", e.ID, r.seen.ID, failed.cause)
				}
				t.commitFor(e, provision.Observe{Machine: e.ID, Instance: tidy(r.seen)}, nil)
			})
	}
}
