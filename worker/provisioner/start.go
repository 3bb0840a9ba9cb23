package provisioner

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// triesWithWarnings is how many of a machine's failed tries may be logged as warnings. Later ones
// are logged for debugging only, until the machine is given up.
const triesWithWarnings = 3

// dispatchStarts hands prepared attempts to the free workers.
func (t *task) dispatchStarts(now time.Time) {
	t.withdrawUnwantedStarts()

	for len(t.starts.prepared) > 0 && t.starts.running < t.settings.workers && t.pacer.allows(now) {
		t.pacer.noteCall(now)
		t.startInstance(takeFront(&t.starts.prepared, 1)[0])
	}
}

// withdrawUnwantedStarts gives up the prepared attempts that must no longer start. So the removal
// of a machine does not wait for a free worker.
func (t *task) withdrawUnwantedStarts() {
	wanted := t.starts.prepared[:0]
	for _, start := range t.starts.prepared {
		e := start.entry
		isCurrent := !e.removed && e.Life == machine.Alive && e.Attempt.Token == start.params.Token
		if isCurrent && !t.settings.Model.Paused {
			wanted = append(wanted, start)
		} else {
			t.withdrawStart(start)
		}
	}
	t.starts.prepared = wanted
}

// startInstance calls the cloud for a prepared attempt.
func (t *task) startInstance(start preparedStart) {
	e := start.entry
	e.phase = starting
	t.starts.running++
	t.logger.Debugf("machine %s: starting an instance with token %s", e.ID, start.params.Token)

	progress := t.newProgressRelay(e, start.params)
	e.cancelCall = callCloud(t, cloudCall[instance.Instance]{
		operation: opStart,
		agent:     start.params.Agent,
		do: func(ctx context.Context) (instance.Instance, error) {
			return checkedStart(environs.WithProgress(ctx, progress.report), t.environ, start.params)
		},
		then: func(started instance.Instance, failed *failure) {
			t.startEnded(start, started, failed)
		},
	})
}

// checkedStart starts an instance, with a check of the request before and of the answer after.
func checkedStart(ctx context.Context, broker environs.InstanceBroker, params launch.Params) (instance.Instance, error) {
	// An instance on which no agent could run would only cost money.
	if arch := params.Constraints.Arch; arch != "" {
		if err := params.Agent.Controller.Serves(launch.Platform{Arch: arch}); err != nil {
			return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
		}
	}

	started, err := broker.StartInstance(ctx, params)
	if err != nil {
		return instance.Instance{}, err
	}
	if err := started.ID.Validate(); err != nil {
		return instance.Instance{}, err
	}
	return started, nil
}

// startEnded takes in the cloud's answer to a start.
func (t *task) startEnded(start preparedStart, started instance.Instance, failed *failure) {
	t.starts.running--

	e := start.entry
	e.phase = idle
	e.cancelCall = nil
	e.lastCall = time.Now()
	e.callInherited = false
	e.listChecked = false
	e.lastStaleListing = t.sweeps.listingsBegun

	switch {
	case e.removed:
		// The machine's token is retired, so a sweep destroys any instance that the call made.
		t.sweeps.hurry()
	case failed == nil:
		t.zones.noteSuccess(start.params.Zone)
		t.recordInstance(e, provision.Record{Token: start.params.Token, Instance: started})
	default:
		t.startFailed(start, failed)
	}
}

// recordInstance proposes that an instance is a machine's. The caller sets the change's Token,
// Instance and Listed.
func (t *task) recordInstance(e *entry, change provision.Record) {
	change.Machine = e.ID
	change.Instance = provision.Tidy(change.Instance)
	change.Replaces = e.Instance.ID

	t.commitFor(e, change, func(provision.Result) {
		id := change.Instance.ID
		if !e.removed && e.Instance.ID == id {
			t.logger.Infof("machine %s: its instance is %s", e.ID, id)
			return
		}
		t.logger.Warningf("machine %s: instance %s was not recorded, and is left to a sweep", e.ID, id)

		// If the attempt is still current, the backend refused because another machine has the id.
		e.idContested = e.uncertain() && e.Attempt.Token == change.Token
		if change.Listed {
			e.listChecked = true // Another list would say the same.
		} else {
			t.sweeps.hurry()
		}
	})
}

// startFailed learns from a failed start where the machine should go next, and stores the failure.
func (t *task) startFailed(start preparedStart, failed *failure) {
	e := start.entry
	if failed.timedOut {
		e.callTimedOut = true
	}

	// That a repeated call made nothing says nothing about the calls before it.
	void := failed.nothingCreated && !start.repeat
	change := provision.Fail{Machine: e.ID, Token: start.params.Token, Void: void}
	if e.Life != machine.Alive {
		// The task has cancelled the call itself, so there is no cause to store.
		t.commitFor(e, change, nil)
		return
	}

	tried := placement{zone: start.params.Zone, instanceType: start.params.InstanceType}
	switch {
	case failed.is(environs.Capacity):
		e.tokenSpent = true
		failed = t.zones.noteNoCapacity(e, tried, failed.cause, time.Now())
	case failed.costsRetry():
		t.zones.noteFailure(e, tried.zone, time.Now())
		// One repeat is the surest way to learn what a call did, so the machine moves on only after
		// that. It stays after a timeout, because the cloud may still be working on the call.
		e.changingZone = start.repeat && !failed.timedOut && t.zones.hasOtherZone(e, tried.zone)
	}
	t.commitFailedStart(e, change, failed)
}

// commitFailedStart completes a change with a failure's cause and with what it costs the machine.
// It then logs and commits the change.
func (t *task) commitFailedStart(e *entry, change provision.Fail, failed *failure) {
	change.Cause = failed.cause
	change.FailureCount = e.Tries.Failed
	if failed.costsRetry() {
		change.FailureCount++
		change.Final = failed.is(environs.Permanent) || t.settings.retry.Exhausted(change.FailureCount)
	}

	isNews := failed.cause != e.Instance.Message && e.Tries.Failed < triesWithWarnings
	switch {
	case change.Final:
		t.logger.Errorf("machine %s: cannot start instance: %s; giving up", e.ID, failed.cause)
	case failed.costsRetry() && isNews:
		t.logger.Warningf("machine %s: cannot start instance: %s; will try again", e.ID, failed.cause)
	default:
		t.logger.Debugf("machine %s: cannot start instance: %s; will try again", e.ID, failed.cause)
	}

	t.commitFor(e, change, nil)
}
