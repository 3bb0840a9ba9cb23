package provisioner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

func startIn(zone string, e *entry, repeat bool) preparedStart {
	return preparedStart{entry: e, params: launch.Params{Token: e.Attempt.Token, Zone: zone}, repeat: repeat}
}

func TestAFailedStartCostsWhatItsKindSays(t *testing.T) {
	madeNothing := &failure{cause: "no", nothingCreated: true}

	for name, test := range map[string]struct {
		machine *entry
		repeat  bool
		failed  *failure
		want    provision.Fail
	}{
		"unclassified": {
			machine: newEntry(attempted),
			failed:  failureOf(environs.Unclassified),
			want:    provision.Fail{Cause: "no", FailureCount: 1},
		},
		"the last retry": {
			machine: newEntry(attempted, failedTries(1, 0)),
			failed:  failureOf(environs.Unclassified),
			want:    provision.Fail{Cause: "no", FailureCount: 2, Final: true},
		},
		"permanent": {
			machine: newEntry(attempted),
			failed:  failureOf(environs.Permanent),
			want:    provision.Fail{Cause: "no", FailureCount: 1, Final: true},
		},
		"throttled": {
			machine: newEntry(attempted, failedTries(1, 0)),
			failed:  failureOf(environs.Throttled),
			want:    provision.Fail{Cause: "no", FailureCount: 1},
		},
		"no capacity in one zone": {
			machine: newEntry(attempted),
			failed:  failureOf(environs.Capacity),
			want:    provision.Fail{Cause: "no capacity in zone a (no)"},
		},
		"a call that made nothing": {
			machine: newEntry(attempted),
			failed:  madeNothing,
			want:    provision.Fail{Cause: "no", FailureCount: 1, Void: true},
		},
		"a repeat that made nothing": {
			machine: newEntry(attempted),
			repeat:  true,
			failed:  madeNothing,
			want:    provision.Fail{Cause: "no", FailureCount: 1},
		},
		"of a machine that goes": {machine: newEntry(attempted, dead), failed: failureOf(environs.Unclassified)},
	} {
		task := newIdleTask()
		task.settings.retry = NewRetryStrategy(0, 1)
		task.zones = *zonesNamed("a", "b")
		task.startFailed(startIn("a", test.machine, test.repeat), test.failed)

		test.want.Machine = "0"
		test.want.Token = "token"
		assert.Equal(t, []provision.Change{test.want}, takeChanges(task), name)
	}
}

func TestAnAttemptIsRepeatedOnceBeforeTheMachineMovesToAnotherZone(t *testing.T) {
	timedOut := &failure{cause: "no", timedOut: true}

	for name, test := range map[string]struct {
		machine     *entry
		repeat      bool
		failed      *failure
		repeatAgain bool
	}{
		"the first call fails": {machine: newEntry(attempted), failed: failureOf(""), repeatAgain: true},
		"the repeat fails":     {machine: newEntry(attempted), repeat: true, failed: failureOf("")},
		"the repeat times out": {machine: newEntry(attempted), repeat: true, failed: timedOut, repeatAgain: true},
		"it has no capacity":   {machine: newEntry(attempted), failed: failureOf(environs.Capacity)},
		"it is throttled": {
			machine: newEntry(attempted), repeat: true, failed: failureOf(environs.Throttled), repeatAgain: true,
		},
		"no other zone is allowed": {
			machine: newEntry(attempted, allowing([]string{"a"})), repeat: true, failed: failureOf(""), repeatAgain: true,
		},
	} {
		task := newIdleTask()
		task.zones = *zonesNamed("a", "b")
		task.startFailed(startIn("a", test.machine, test.repeat), test.failed)

		assert.Equal(t, test.repeatAgain, test.machine.canRepeatAttempt(true), name)
		assert.Equal(t, test.failed.timedOut, test.machine.callTimedOut, name)
	}
}

func TestAPreparedStartIsWithdrawnOnceItIsUnwanted(t *testing.T) {
	void := []provision.Change{provision.Fail{Machine: "0", Token: "token", Void: true}}

	for name, test := range map[string]struct {
		change   func(*task, *entry)
		repeat   bool
		prepared int
		want     []provision.Change
	}{
		"it is wanted":        {change: func(*task, *entry) {}, prepared: 1},
		"the model is paused": {change: func(t *task, _ *entry) { t.settings.Model.Paused = true }, want: void},
		"its machine goes":    {change: func(_ *task, e *entry) { dying(e) }, want: void},
		"its token is old":    {change: func(_ *task, e *entry) { e.Attempt.Token = "next" }, want: void},
		"its machine is gone": {change: func(_ *task, e *entry) { e.removed = true }},
		"a repeat is not void": {
			change: func(_ *task, e *entry) { dying(e) },
			repeat: true,
		},
	} {
		task := newIdleTask()
		e := newEntry(attempted, inPhase(prepared))
		task.starts.prepared = []preparedStart{startIn("", e, test.repeat)}
		test.change(task, e)

		task.withdrawUnwantedStarts()
		assert.Len(t, task.starts.prepared, test.prepared, name)
		assert.Equal(t, test.want, takeChanges(task), name)
	}
}
