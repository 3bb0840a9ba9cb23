package provisioner

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

const (
	// maxDestroyBatch is the most instances that one call destroys.
	maxDestroyBatch = 100

	// minDestroyWorkers keeps one destroy that hangs from holding up all the others.
	minDestroyWorkers = 4

	// minDestroyBackOff is the least wait after a failed destroy, however low the retry delay is.
	minDestroyBackOff = 100 * time.Millisecond
)

// destroys holds the backend's orders to destroy instances. They have workers of their own, so
// they never wait for a start.
type destroys struct {
	// releasing counts the machines about which the backend has been asked, and has not answered.
	releasing int

	// queue has the orders that wait for a worker, and running counts the calls in flight.
	queue   []destroyOrder
	running int

	// epoch rises with each change of settings that could change the backend's answers, such as a
	// pause. An order from an earlier epoch is not carried out. The backend is asked again.
	epoch int

	// harvesting has the instances without a machine whose orders are not yet finished. Each sweep
	// names them again, and must not queue them twice.
	harvesting map[instance.ID]bool
}

// A destroyOrder is the backend's order to destroy one instance.
type destroyOrder struct {
	id instance.ID

	// entry is the instance's machine. It is nil if the order answered a sweep.
	entry *entry

	// alone keeps the instance out of batches, because it may be one that makes a batch fail.
	alone bool

	// throttles counts how often the cloud has throttled the destroy.
	throttles int
}

func (o destroyOrder) isForced() bool {
	return o.entry != nil && o.entry.Removal.Force
}

func newDestroys() destroys {
	return destroys{harvesting: map[instance.ID]bool{}}
}

// takeBatch takes the orders for one call from the front of the queue, which must not be empty.
func (d *destroys) takeBatch() []destroyOrder {
	if d.queue[0].alone {
		return takeFront(&d.queue, 1)
	}
	size := min(len(d.queue), maxDestroyBatch)
	if firstAlone := slices.IndexFunc(d.queue[:size], func(o destroyOrder) bool { return o.alone }); firstAlone >= 0 {
		size = firstAlone
	}
	return takeFront(&d.queue, size)
}

// promoteForced moves the first order of a removal by force to the front, to go alone. It reports
// whether there is one.
func (d *destroys) promoteForced() bool {
	forced := slices.IndexFunc(d.queue, destroyOrder.isForced)
	if forced < 0 {
		return false
	}
	d.queue[0], d.queue[forced] = d.queue[forced], d.queue[0]
	d.queue[0].alone = true
	return true
}

// release asks the backend whether a machine's instance is to be destroyed, and if so queues the
// destroy. The backend is asked before every try, since its answer may have changed.
func (t *task) release(e *entry) {
	change := provision.Release{Machine: e.ID}
	if e.idReused {
		change.ReusedID = e.Instance.ID
	}

	epoch := t.destroys.epoch
	t.destroys.releasing++
	t.commitFor(e, change, func(result provision.Result) {
		t.destroys.releasing--

		// Before any later try, the id has time to pass to another instance.
		e.idChecked = false
		if e.removed {
			t.logger.Infof("machine %s: removed", e.ID)
		}
		if epoch != t.destroys.epoch {
			return
		}
		for _, id := range result.Destroy {
			e.phase = destroying
			t.destroys.queue = append(t.destroys.queue, destroyOrder{id: id, entry: e, alone: e.destroyFailures > 0})
		}
	})
}

// harvest queues the destroys that the backend ordered in answer to a sweep. Foreign are the ids
// that the sweep saw on instances which are not the owner's. Those are never destroyed.
func (t *task) harvest(ids, foreign []instance.ID) {
	for _, id := range ids {
		if t.destroys.harvesting[id] {
			continue
		}
		t.destroys.harvesting[id] = true

		order := destroyOrder{id: id}
		if slices.Contains(foreign, id) {
			t.reportDestroy(order, &failure{cause: "the instance that has its id now lacks this model's tags"})
			continue
		}
		t.destroys.queue = append(t.destroys.queue, order)
	}
}

// withdrawDestroys takes back the orders that no worker has taken, so that the backend judges each
// again under the new settings.
func (t *task) withdrawDestroys() {
	t.destroys.epoch++
	for _, order := range takeAll(&t.destroys.queue) {
		t.withdrawOrder(order)
	}
}

// withdrawOrder drops an order, and has the backend asked about its instance again soon.
func (t *task) withdrawOrder(order destroyOrder) {
	if order.entry == nil {
		t.sweeps.hurry()
	}
	t.dropOrder(order)
}

// dropOrder forgets an order that was not carried out.
func (t *task) dropOrder(order destroyOrder) {
	if order.entry == nil {
		delete(t.destroys.harvesting, order.id)
		return
	}
	order.entry.phase = idle
	t.reconsider(order.entry)
}

// dispatchDestroys hands batches of orders to the free workers.
func (t *task) dispatchDestroys(now time.Time) {
	workers := max(minDestroyWorkers, t.settings.workers)
	for len(t.destroys.queue) > 0 && t.destroys.running < workers && t.pacer.allows(now) {
		if !t.admitDestroy() {
			return
		}
		batch := t.dropStaleOrders(t.destroys.takeBatch())
		if len(batch) > 0 {
			t.pacer.noteCall(now)
			t.destroyInstances(batch)
		}
	}
}

// admitDestroy reports whether the suspension lets the front of the queue go to the cloud.
func (t *task) admitDestroy() bool {
	if t.suspension.refuses(opDestroy) {
		// A removal by force ends whatever the cloud answers, so it does not wait for a probe.
		if t.destroys.promoteForced() {
			return true
		}
	}
	return t.suspension.admit(opDestroy)
}

// dropStaleOrders returns the orders of a batch whose instance still belongs to the same machine,
// or still to none. Time has passed since each was committed. If a machine has gone meanwhile, its
// instance was kept. And a cloud may have given an id to a new machine's instance.
func (t *task) dropStaleOrders(batch []destroyOrder) []destroyOrder {
	var valid []destroyOrder
	for _, order := range batch {
		if t.byInstance[order.id] == order.entry {
			valid = append(valid, order)
		} else {
			t.dropOrder(order)
		}
	}
	return valid
}

// destroyInstances calls the cloud for one batch.
func (t *task) destroyInstances(batch []destroyOrder) {
	ids := make([]instance.ID, len(batch))
	for i, order := range batch {
		ids[i] = order.id
	}

	epoch := t.destroys.epoch
	t.destroys.running++
	callCloud(t, cloudCall[struct{}]{
		operation: opDestroy,
		do: func(ctx context.Context) (struct{}, error) {
			return struct{}{}, t.environ.DestroyInstances(ctx, ids)
		},
		then: func(_ struct{}, failed *failure) {
			t.destroys.running--
			t.destroyEnded(batch, epoch, failed)
		},
	})
}

// destroyEnded reports or queues again each order of a call that began in the given epoch.
func (t *task) destroyEnded(batch []destroyOrder, epoch int, failed *failure) {
	// Any one instance may have made a batch fail, so each is then tried alone.
	culpritUnknown := failed != nil && !failed.concernsAllCalls() && len(batch) > 1

	for _, order := range batch {
		switch {
		case failed.is(environs.Throttled) && order.throttles < maxThrottles:
			order.throttles++
			t.requeueOrder(order, epoch)
		case culpritUnknown:
			order.alone = true
			t.requeueOrder(order, epoch)
		default:
			t.reportDestroy(order, failed)
		}
	}
}

// requeueOrder has an order tried again, unless the settings have changed since the given epoch.
func (t *task) requeueOrder(order destroyOrder, epoch int) {
	if epoch != t.destroys.epoch {
		t.withdrawOrder(order)
		return
	}
	t.destroys.queue = append(t.destroys.queue, order)
}

// reportDestroy tells the backend how an order has ended.
func (t *task) reportDestroy(order destroyOrder, failed *failure) {
	change := provision.Destroyed{Instance: order.id}
	if failed != nil {
		change.Error = failed.cause
	}

	e := order.entry
	if e == nil {
		if failed == nil {
			t.logger.Infof("destroyed instance %s, which had no machine", order.id)
		}
		t.commit(change, func(provision.Result) {
			delete(t.destroys.harvesting, order.id)
			t.starts.noteRoomMade()
		})
		return
	}

	switch {
	case failed == nil:
		t.logger.Infof("machine %s: destroyed instance %s", e.ID, order.id)
	case failed.is(environs.Credential):
		// The suspension holds the next try back.
	default:
		e.destroyFailures++
		if e.destroyFailures == 1 {
			t.logger.Warningf("machine %s: cannot destroy instance %s, and will keep trying: %s",
				e.ID, order.id, failed.cause)
		}
		e.notBefore = nextDestroy(e.destroyFailures, t.settings.Model.Config, t.sweeps.lastScheduled, time.Now())
	}
	change.Machine = e.ID
	t.commitFor(e, change, nil)
}

// nextDestroy returns when a destroy is tried again after so many failures in a row.
func nextDestroy(failures int, modelConfig config.Config, lastSweep, now time.Time) time.Time {
	interval := modelConfig.SweepInterval
	wait := backOff(max(modelConfig.RetryDelay, minDestroyBackOff), interval, failures)

	// Each try needs a list first. Destroys that keep failing share the list of the next sweep.
	nextSweep := lastSweep.Add(interval)
	if wait == interval && nextSweep.After(now) {
		return nextSweep
	}
	return now.Add(wait)
}
