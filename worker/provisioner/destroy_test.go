package provisioner

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

func TestABatchHasUpToAHundredOrdersAndNoneThatMustGoAlone(t *testing.T) {
	together := func(count int) []destroyOrder { return make([]destroyOrder, count) }
	alone := []destroyOrder{{alone: true}}
	d := destroys{queue: slices.Concat(together(102), alone, alone, together(1), alone, together(3))}

	var sizes []int
	for len(d.queue) > 0 {
		sizes = append(sizes, len(d.takeBatch()))
	}
	assert.Equal(t, []int{100, 2, 1, 1, 1, 1, 3}, sizes)
}

func TestOnlyARemovalByForcePassesASuspension(t *testing.T) {
	task := newIdleTask()
	task.suspension.reset(true)
	task.destroys.queue = []destroyOrder{{id: "stray"}, {id: "plain", entry: newEntry()}}
	assert.False(t, task.admitDestroy())

	byForce := destroyOrder{id: "forced", entry: newEntry(forced)}
	task.destroys.queue = append(task.destroys.queue, byForce)
	for range 2 {
		assert.True(t, task.admitDestroy())
	}
	batch := task.destroys.takeBatch()
	require.Len(t, batch, 1)
	assert.Equal(t, byForce.id, batch[0].id)
}

func TestASweepsOrderIsQueuedOnceAndNeverForAnotherOwnersInstance(t *testing.T) {
	task := newIdleTask()
	for range 2 {
		task.harvest([]instance.ID{"i-1", "i-2"}, []instance.ID{"i-2"})
	}

	assert.Equal(t, []destroyOrder{{id: "i-1"}}, task.destroys.queue)
	refusal := provision.Destroyed{Instance: "i-2", Error: "the instance that has its id now lacks this model's tags"}
	assert.Equal(t, []provision.Change{refusal}, takeChanges(task))
}

func TestAnOrderIsDroppedIfItsInstanceHasChangedHands(t *testing.T) {
	task := newIdleTask()
	owner := newEntry(having("i-1"), dead)
	task.byInstance["i-1"] = owner
	removed := newEntry(having("i-3"), dead)
	removed.removed = true

	valid := []destroyOrder{{id: "i-1", entry: owner}, {id: "i-2"}}
	stale := []destroyOrder{{id: "i-1"}, {id: "i-3", entry: removed}}
	assert.Equal(t, valid, task.dropStaleOrders(slices.Concat(stale, valid)))
}

func TestAFailedDestroyIsQueuedAgainOnlyIfThatCanHelp(t *testing.T) {
	one := []destroyOrder{{id: "i-1"}}
	two := []destroyOrder{{id: "i-1"}, {id: "i-2"}}

	for name, test := range map[string]struct {
		batch   []destroyOrder
		failed  *failure
		queued  []destroyOrder
		reports int
	}{
		"it succeeds":          {batch: two, reports: 2},
		"one fails":            {batch: one, failed: failureOf(environs.Unclassified), reports: 1},
		"the credential fails": {batch: two, failed: failureOf(environs.Credential), reports: 2},
		"a batch fails": {
			batch:  two,
			failed: failureOf(environs.Unclassified),
			queued: []destroyOrder{{id: "i-1", alone: true}, {id: "i-2", alone: true}},
		},
		"it is throttled": {
			batch:   []destroyOrder{{id: "i-1", throttles: 7}, {id: "i-2", throttles: 8}},
			failed:  failureOf(environs.Throttled),
			queued:  []destroyOrder{{id: "i-1", throttles: 8}},
			reports: 1,
		},
	} {
		task := newIdleTask()
		task.destroyEnded(test.batch, task.destroys.epoch, test.failed)
		assert.Equal(t, test.queued, task.destroys.queue, name)
		assert.Len(t, takeChanges(task), test.reports, name)
	}
}

func TestNoOrderOutlivesAChangeOfSettings(t *testing.T) {
	task := newIdleTask()
	task.harvest([]instance.ID{"in flight", "queued"}, nil)
	inFlight := takeFront(&task.destroys.queue, 1)
	epoch := task.destroys.epoch

	task.withdrawDestroys()
	task.destroyEnded(inFlight, epoch, failureOf(environs.Throttled))

	assert.Empty(t, task.destroys.queue)
	assert.Empty(t, task.destroys.harvesting)
	assert.True(t, task.sweeps.hurried, "a sweep must ask the backend again")
}

func TestADestroyThatKeepsFailingBacksOffUntilItGoesWithTheSweeps(t *testing.T) {
	for _, test := range []struct {
		failures               int
		delay, sweptAgo, wants time.Duration
	}{
		{failures: 1, delay: 0, wants: 100 * time.Millisecond},
		{failures: 1, delay: 10 * time.Second, wants: 10 * time.Second},
		{failures: 3, delay: 10 * time.Second, sweptAgo: 50 * time.Second, wants: 40 * time.Second},
		{failures: 4, delay: 10 * time.Second, sweptAgo: 50 * time.Second, wants: 10 * time.Second},
		{failures: 4, delay: 10 * time.Second, sweptAgo: time.Minute, wants: time.Minute},
	} {
		modelConfig := config.Config{RetryDelay: test.delay, SweepInterval: time.Minute}
		next := nextDestroy(test.failures, modelConfig, ago(test.sweptAgo), testNow)
		assert.Equal(t, test.wants, next.Sub(testNow), "%+v", test)
	}
}
