package provisioner

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/provision"
)

const (
	// attemptsPerWorker is how many attempts are under way for each worker: one in the cloud, and
	// one committed ahead. Workers that began together end together, so each needs its own.
	attemptsPerWorker = 2

	// minHoldBack is the least wait of a machine whose further attempt the backend has held.
	minHoldBack = time.Second
)

// prepareStarts has the attempts of queued machines committed a little ahead of the workers, so
// that a worker never waits for the disk.
func (t *task) prepareStarts(now time.Time) {
	if t.settings.Model.Paused || t.starts.waiting() == 0 {
		return
	}
	if !t.zonesKnown() {
		t.requestZones(now)
		return
	}
	if len(t.zones.names) > 1 && !t.populationKnown() {
		return // Which zone is the emptiest cannot be told yet.
	}

	for t.starts.waiting() > 0 && t.starts.underWay() < attemptsPerWorker*t.settings.workers {
		// The last machine may have wanted a zone that was not among the names.
		if !t.zonesKnown() {
			t.requestZones(now)
			return
		}
		if !t.suspension.admit(opStart) {
			return
		}
		t.prepareStart(t.starts.next(), now)
	}
}

// prepareStart proposes a machine's next attempt: its last one again, or a new one.
func (t *task) prepareStart(e *entry, now time.Time) {
	if e.canRepeatAttempt(t.honoursTokens()) {
		t.commitAttempt(e, e.Attempt)
		return
	}

	chosen, err := t.zones.choose(e, now)
	if err != nil {
		t.noPlacement(e, err, now)
		return
	}
	t.commitAttempt(e, inventory.Attempt{
		Token:        instance.NewToken(),
		Zone:         chosen.zone,
		InstanceType: chosen.instanceType,
	})
}

// noPlacement deals with a machine that wants only zones which are not among the cloud's. It fails
// for good, unless the cloud may have gained one of them since it was asked.
func (t *task) noPlacement(e *entry, cause error, now time.Time) {
	if t.zones.namesMayBeStale(now) {
		t.zones.forgetNames()
		t.starts.enqueue(e)
		return
	}
	t.commitFor(e, provision.Fail{
		Machine:      e.ID,
		Token:        e.Attempt.Token,
		Cause:        cause.Error(),
		FailureCount: e.Tries.Failed + 1,
		Final:        true,
	}, nil)
}

// commitAttempt proposes an attempt to the backend. If that accepts it, it waits for a worker.
func (t *task) commitAttempt(e *entry, attempt inventory.Attempt) {
	repeat := attempt.Token == e.Attempt.Token

	// The machine counts in its zone at once, so that the next machine is placed elsewhere.
	t.zones.count(e, attempt.Zone)

	// These may change before the backend answers.
	roomEpoch := t.starts.roomEpoch
	paramsEpoch := t.starts.paramsEpoch
	isProbe := t.suspension.active()

	t.starts.committing++
	change := provision.Begin{Machine: e.ID, Previous: e.Attempt.Token, Attempt: attempt}
	change.EarlierCallsEnded = repeat && t.listsAreConsistent() && !e.callTimedOut
	t.commitFor(e, change, func(result provision.Result) {
		t.starts.committing--
		switch {
		case result.Params != nil:
			start := preparedStart{entry: e, params: *result.Params, repeat: repeat}
			outdated := paramsEpoch != t.starts.paramsEpoch
			suspendedSince := t.suspension.active() && !isProbe
			if outdated || suspendedSince {
				t.withdrawStart(start)
				return
			}
			e.phase = prepared
			t.starts.prepared = append(t.starts.prepared, start)
		case result.Held && e.uncertain():
			t.holdBack(e)
		case result.Held:
			t.starts.noteHeld(roomEpoch)
		case repeat:
			e.tokenSpent = true // The backend refuses a repeat whose parameters have changed.
		}
	})
}

// holdBack has a machine wait whose last attempt may have made an instance, and that may not make
// another yet. After the wait it checks a list again, or repeats that attempt if the cloud allows.
func (t *task) holdBack(e *entry) {
	wait := max(t.settings.Model.Config.RetryDelay, minHoldBack)
	e.notBefore = time.Now().Add(wait)
	e.listChecked = false
	e.changingZone = false
}

// withdrawPreparedStarts gives up all the attempts that no worker has taken.
func (t *task) withdrawPreparedStarts() {
	for _, start := range takeAll(&t.starts.prepared) {
		t.withdrawStart(start)
	}
}

// withdrawStart gives up an attempt that was committed, and for which the cloud was not called.
func (t *task) withdrawStart(start preparedStart) {
	e := start.entry
	e.phase = idle
	if e.removed {
		return
	}
	if start.repeat {
		// An earlier call with the token may have made an instance, so the attempt is not void.
		t.reconsider(e)
		return
	}
	t.commitFor(e, provision.Fail{Machine: e.ID, Token: start.params.Token, Void: true}, nil)
}
