package provisioner

import (
	"context"
	"strings"
	"time"

	"github.com/croftworks/croft/core/inventory"
)

// A phase is the one thing that the task is doing about a machine.
type phase uint8

const (
	// In these three phases nothing is in flight, and the task may change its mind.
	idle         phase = iota // It needs nothing, or waits for a time.
	awaitingList              // It waits for a list of the cloud.
	queued                    // It waits for its turn to start.

	// In these phases an operation is in flight, which must end before the next is decided.
	committing     // It waits for the backend's answer.
	prepared       // Its attempt is committed, and waits for a worker.
	starting       // The cloud is starting its instance.
	switchingPower // Its instance is queued for a boot or a halt, or is in one.
	destroying     // Its instance is queued for a destroy, or is being destroyed.
)

// An entry is a machine in the task's index: its record, and what only the task knows about it.
// That knowledge is not stored. The next task begins without it, and assumes the worst.
type entry struct {
	machineRecord
	phase phase

	// removed is set once the machine's record is gone. An operation that was in flight at the time
	// may still hold the entry.
	removed bool

	// listChecked is set once a list has been made since the machine's last call, and has yielded
	// no instance for it.
	listChecked bool

	// tokenSpent is set once the attempt must not be repeated, because its placement has no
	// capacity or its parameters have changed.
	tokenSpent bool

	// changingZone is set if the next attempt is to be in another zone, though the last could be
	// repeated.
	changingZone bool

	// callInherited is set if an earlier task made the last call, which may have been cut off.
	callInherited bool

	// callTimedOut is set if a call with the current token has outlasted provision-timeout. The
	// cloud may still be working on it.
	callTimedOut bool

	// idContested is set if the start returned an instance id that another machine has on record.
	idContested bool

	// idChecked is set while the instance id needs no check by a list before a destroy: a list has
	// just been made, or the agent has only just stopped.
	idChecked bool

	// idReused is set while the latest list shows that the instance id names another instance.
	idReused bool

	// haltFailures counts the halts in a row that have failed.
	haltFailures uint16

	// lastCall is when the last start ended, or when the task learned of the attempt.
	lastCall time.Time

	// cancelCall ends the start or boot that is in flight. It is nil if there is none.
	cancelCall context.CancelFunc

	// lastStaleListing is the number of the last listing that began too early to say anything about
	// the machine.
	lastStaleListing int

	// absentSince is when this task learned that sweeps lack the machine's instance.
	absentSince time.Time

	// destroyFailures counts the failed destroys of the current instance.
	destroyFailures int

	// notBefore holds back the next destroy or halt after a failure, or an attempt that the backend has
	// held.
	notBefore time.Time

	// failedZones has the zones in which a start has failed, the latest last.
	failedZones []string

	// refusals is nil until a placement has had no capacity in the current try.
	refusals *refusals

	// countedZone is the zone in whose population the machine is counted, if any.
	countedZone string
}

// inFlight reports whether an operation on the machine is under way.
func (e *entry) inFlight() bool {
	return e.phase != idle && e.phase != awaitingList && e.phase != queued
}

// canRepeatAttempt reports whether calling again with the same token is both safe and worthwhile.
func (e *entry) canRepeatAttempt(honoursTokens bool) bool {
	worthwhile := !e.tokenSpent && !e.changingZone && !e.idContested
	return honoursTokens && e.uncertain() && worthwhile
}

// idMayBeReused reports whether the instance may have vanished unnoticed, and its id have passed
// to another instance.
func (e *entry) idMayBeReused() bool {
	if e.Instance.ID == "" || e.idChecked || e.idReused {
		return false
	}
	// An id that has the token in it can belong to no other instance.
	return !strings.Contains(string(e.Instance.ID), string(e.Attempt.Token))
}

// isCoveredBy reports whether a listing began late enough to say something about the machine.
func (e *entry) isCoveredBy(l listing) bool {
	return l.number > e.lastStaleListing
}

// setRecord replaces the machine's record, and forgets what was known only of the old record.
// IsNew is set if the entry had no record yet.
func (e *entry) setRecord(m *inventory.Machine, isNew bool, now time.Time) {
	old := e.machineRecord
	e.machineRecord = newMachineRecord(m)

	if e.Attempt.Token != old.Attempt.Token {
		e.listChecked = false
		e.tokenSpent = false
		e.changingZone = false
		e.idContested = false
		e.callTimedOut = false
		e.callInherited = isNew && e.uncertain()
		e.lastCall = now
		e.notBefore = time.Time{}
	}

	if e.Instance.ID != old.Instance.ID {
		e.failedZones = nil
		e.destroyFailures = 0
	}

	if e.Removal != old.Removal || e.Life != old.Life {
		e.notBefore = time.Time{}
		// An agent that has only just stopped has shown that the instance is still the machine's.
		e.idChecked = !isNew && e.agentStopped && !old.agentStopped
		e.idReused = false
	}

	if e.Tries.Failed != old.Tries.Failed {
		e.refusals = nil // A new try may use every placement again.
	}

	if old.Instance.Absences == 0 && e.Instance.Absences > 0 {
		e.absentSince = now
	}
}
