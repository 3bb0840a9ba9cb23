package provisioner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// newIdleTask returns a task whose loop does not run, on a cloud without optional abilities.
func newIdleTask() *task {
	return newTask(Config{}, "cloud", nil, taskSettings{}, &gauges{})
}

// takeChanges returns the changes that a task has proposed, and forgets them.
func takeChanges(t *task) []provision.Change {
	var changes []provision.Change
	for _, p := range takeAll(&t.exchange.changes) {
		changes = append(changes, p.change)
	}
	return changes
}

var (
	suspend = []provision.Change{provision.Suspend{Cause: "no"}}
	resume  = []provision.Change{provision.Suspend{}}
)

func TestOnlyARefusalOfTheCurrentCredentialSuspendsTheModel(t *testing.T) {
	task := newIdleTask()
	task.updateSuspension(opStart, 0, nil)
	task.updateSuspension(opStart, 0, failureOf(environs.Permanent))
	task.updateSuspension(opStart, 7, failureOf(environs.Credential))
	assert.Empty(t, takeChanges(task))

	task.updateSuspension(opStart, 0, failureOf(environs.Credential))
	task.updateSuspension(opList, 0, failureOf(environs.Credential))
	assert.Equal(t, suspend, takeChanges(task))
}

func TestNothingStartsWhileAnyKindOfCallIsRefused(t *testing.T) {
	task := newIdleTask()
	assert.True(t, task.suspension.admit(opStart))

	task.updateSuspension(opList, 0, failureOf(environs.Credential))
	task.allowProbes()
	assert.False(t, task.suspension.admit(opStart))
	assert.True(t, task.suspension.admit(opDestroy))
}

func TestEachSweepAllowsOneProbe(t *testing.T) {
	task := newIdleTask()
	task.starts.enqueue(newEntry())
	task.updateSuspension(opStart, 0, failureOf(environs.Credential))
	assert.False(t, task.suspension.admit(opStart))

	task.allowProbes()
	assert.True(t, task.suspension.admit(opStart))
	assert.False(t, task.suspension.admit(opStart))
}

func TestOnlyALaterSuccessOfEachRefusedKindResumesTheModel(t *testing.T) {
	task := newIdleTask()
	task.updateSuspension(opStart, 0, failureOf(environs.Credential))
	task.updateSuspension(opDestroy, 0, failureOf(environs.Credential))
	assert.Equal(t, suspend, takeChanges(task))

	task.updateSuspension(opStart, 0, nil) // This call was under way already.
	task.sweeps.listingsBegun++
	task.updateSuspension(opStart, 0, failureOf(environs.Capacity))
	task.updateSuspension(opList, 0, nil)
	task.updateSuspension(opDestroy, 0, nil)
	assert.Empty(t, takeChanges(task))

	task.updateSuspension(opStart, 0, nil)
	assert.Equal(t, resume, takeChanges(task))
}

func TestAKindOfCallWithoutWorkDoesNotKeepTheModelSuspended(t *testing.T) {
	for name, test := range map[string]struct {
		work func(*task)
		want []Operation
	}{
		"no work":             {work: func(*task) {}},
		"a queued start":      {work: func(t *task) { t.starts.enqueue(newEntry()) }, want: []Operation{opStart}},
		"an attempt":          {work: func(t *task) { t.starts.committing++ }, want: []Operation{opStart}},
		"a prepared start":    {work: func(t *task) { t.starts.prepared = make([]preparedStart, 1) }, want: []Operation{opStart}},
		"a running start":     {work: func(t *task) { t.starts.running++ }, want: []Operation{opStart}},
		"a wait for a list":   {work: func(t *task) { t.sweeps.awaitList(newEntry()) }, want: []Operation{opStart}},
		"a release":           {work: func(t *task) { t.destroys.releasing++ }, want: []Operation{opDestroy}},
		"a queued destroy":    {work: func(t *task) { t.destroys.queue = make([]destroyOrder, 1) }, want: []Operation{opDestroy}},
		"a destroy in flight": {work: func(t *task) { t.destroys.running++ }, want: []Operation{opDestroy}},
	} {
		task := newIdleTask()
		task.suspension.reset(true)
		test.work(task)
		task.allowProbes()

		var refused []Operation
		for op := range task.suspension.refused {
			refused = append(refused, op)
		}
		assert.ElementsMatch(t, append(test.want, opList), refused, name)
	}
}
