package provisioner

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

const (
	maxDestroyBatch = 100

	// minDestroyWorkers keeps one destroy that hangs from holding all the others.
	minDestroyWorkers = 4
)

// destroys are the instances that the backend has committed to destroy. They have
// workers of their own, so they never wait for a start.
type destroys struct {
	releasing int
	queue     []doomed
	running   int

	// reprieves counts the times at which the queue was judged anew.
	reprieves int

	// harvesting are the instances without a machine that are queued or in a call.
	harvesting map[instance.ID]bool
}

type doomed struct {
	id    instance.ID
	entry *entry // nil if a sweep condemned the instance

	// alone keeps an instance that may be the bad one out of batches.
	alone bool

	throttles int
}

// release asks the backend whether the machine's instance is to be destroyed. It
// does so before every try, since the answer may have changed.
func (t *task) release(e *entry) {
	t.destroys.releasing++
	change := provision.Release{Machine: e.ID}
	if e.reused {
		change.Reused = e.Instance.ID
	}
	reprieves := t.destroys.reprieves
	t.commitFor(e, change, func(result provision.Result) {
		// Time passes before any later try, in which the id may pass to another.
		e.vouched = false
		t.destroys.releasing--
		if e.gone {
			t.logger.Infof("machine %s: removed", e.ID)
		}
		if reprieves != t.destroys.reprieves {
			return // the answer may be older than the settings
		}
		for _, id := range result.Destroy {
			e.phase = destroying
			t.destroys.queue = append(t.destroys.queue, doomed{id: id, entry: e, alone: e.destroyFailures > 0})
		}
	})
}

// harvest queues the instances that a sweep condemned. Others are the listed instances of
// other owners, which an order must not hit because they have inherited an id.
func (t *task) harvest(ids []instance.ID, others []instance.Instance) {
	d := &t.destroys
	if d.harvesting == nil {
		d.harvesting = map[instance.ID]bool{}
	}
	for _, id := range ids {
		if d.harvesting[id] {
			continue
		}
		d.harvesting[id] = true
		if slices.ContainsFunc(others, func(in instance.Instance) bool { return in.ID == id }) {
			t.destroyed(doomed{id: id}, &failure{cause: "the instance that has its id now lacks this model's tags"})
			continue
		}
		d.queue = append(d.queue, doomed{id: id})
	}
}

// reprieve takes back the destroys that have not begun, so that each is judged
// again under new settings.
func (t *task) reprieve() {
	d := &t.destroys
	d.reprieves++
	for _, x := range take(&d.queue, len(d.queue)) {
		t.judgeAgain(x)
	}
}

// judgeAgain drops a destroy, and has the backend asked about it anew.
func (t *task) judgeAgain(x doomed) {
	t.sweeps.soon = t.sweeps.soon || x.entry == nil
	t.spare(x)
}

// requeue has a destroy that failed tried again, unless the queue was reprieved during its call.
// Reprieves is the count of those when the call began.
func (t *task) requeue(x doomed, reprieves int) {
	if reprieves != t.destroys.reprieves {
		t.judgeAgain(x)
		return
	}
	t.destroys.queue = append(t.destroys.queue, x)
}

func (t *task) spare(x doomed) {
	if x.entry == nil {
		delete(t.destroys.harvesting, x.id)
		return
	}
	x.entry.phase = idle
	t.reconsider(x.entry)
}

func (t *task) dispatchDestroys(now time.Time) {
	d := &t.destroys
	for len(d.queue) > 0 && d.running < max(minDestroyWorkers, t.settings.workers) && !now.Before(t.pacer.next) {
		// A removal by force ends whatever the cloud says, so it does not wait.
		forced := -1
		if t.suspension.refused[opDestroy] {
			forced = slices.IndexFunc(d.queue, func(x doomed) bool { return x.entry != nil && x.entry.Removal.Force })
		}
		if forced >= 0 {
			d.queue[0], d.queue[forced] = d.queue[forced], d.queue[0]
			d.queue[0].alone = true
		} else if !t.suspension.takeTurn(opDestroy) {
			return
		}
		if batch := t.nextBatch(); len(batch) > 0 {
			t.pacer.admit(now)
			t.destroy(batch)
		}
	}
}

func (t *task) nextBatch() []doomed {
	d := &t.destroys
	n := 1
	for !d.queue[0].alone && n < min(len(d.queue), maxDestroyBatch) && !d.queue[n].alone {
		n++
	}
	// Time has passed since the commit. A record that went meanwhile had its
	// instance kept, and a cloud may have used an id again.
	return slices.DeleteFunc(take(&d.queue, n), func(x doomed) bool {
		void := t.byInstance[x.id] != x.entry
		if void {
			t.spare(x)
		}
		return void
	})
}

func (t *task) destroy(batch []doomed) {
	d := &t.destroys
	ids := make([]instance.ID, len(batch))
	for i, x := range batch {
		ids[i] = x.id
	}
	d.running++
	reprieves := d.reprieves
	call(t, opDestroy, launch.Agent{},
		func(ctx context.Context) (struct{}, error) { return struct{}{}, t.environ.DestroyInstances(ctx, ids) },
		func(_ struct{}, failed *failure) {
			d.running--
			for _, x := range batch {
				switch {
				case failed != nil && failed.kind == environs.Throttled && x.throttles < maxThrottles:
					x.throttles++
					t.requeue(x, reprieves)
				case failed != nil && failed.kind != environs.Credential && failed.kind != environs.Throttled && len(batch) > 1:
					x.alone = true
					t.requeue(x, reprieves)
				default:
					t.destroyed(x, failed)
				}
			}
		})
}

func (t *task) destroyed(x doomed, failed *failure) {
	change := provision.Destroyed{Instance: x.id}
	if failed != nil {
		change.Error = failed.cause
	}
	e := x.entry
	if e == nil {
		if failed == nil {
			t.logger.Infof("destroyed instance %s, which had no machine", x.id)
		}
		t.commit(change, func(provision.Result) {
			delete(t.destroys.harvesting, x.id)
			t.makeRoom()
		})
		return
	}

	change.Machine = e.ID
	switch {
	case failed == nil:
		t.logger.Infof("machine %s: destroyed instance %s", e.ID, x.id)
	case failed.kind != environs.Credential:
		e.destroyFailures++
		if e.destroyFailures == 1 {
			t.logger.Warningf("machine %s: cannot destroy instance %s, and will keep trying: %s", e.ID, x.id, failed.cause)
		}
		e.notBefore = t.nextDestroy(e.destroyFailures)
	}
	t.commitFor(e, change, nil)
}

// nextDestroy returns when a destroy is tried again after so many failures in a row.
func (t *task) nextDestroy(failures int) time.Time {
	c := t.settings.Model.Config
	now := time.Now()
	wait := backOff(max(c.RetryDelay, 100*time.Millisecond), c.SweepInterval, failures)
	if sweep := t.sweeps.last.Add(c.SweepInterval); wait == c.SweepInterval && sweep.After(now) {
		// Each try needs a list first. Those that keep failing share that of the next sweep.
		return sweep
	}
	return now.Add(wait)
}
