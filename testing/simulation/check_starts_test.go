package simulation_test

import (
	"slices"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/testing/simcloud"
)

// These are the bounds of docs/explanation/guarantees.md on a pool's instances, for the largest pool.
const (
	knownInstancesBound = 2*largestCount + largestSurge
	allInstancesBound   = knownInstancesBound + 10*(largestCount+largestSurge)
)

// noteProposed notes the limit under which each attempt is proposed, and the attempts whose start
// has answered with an instance.
func (w *world) noteProposed(changes []provision.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, change := range changes {
		switch change := change.(type) {
		case provision.Begin:
			token := change.Attempt.Token
			w.attemptLimits[token] = max(w.attemptLimits[token], w.maxInstances)

			// A machine that asks to leave a bad zone has done its part. If a bound on spending refuses
			// that new attempt, repeating the old one is all that it can do.
			if !slices.Contains(w.zoneFailures[change.Machine], change.Attempt.Zone) {
				delete(w.zoneFailures, change.Machine)
			}
		case provision.Record:
			if !change.Listed {
				w.answered[change.Token] = true
			}
		}
	}
}

// noteLie notes the instances of a call that the cloud only pretended to carry out. They count
// for no bound from then on, since Croft cannot know that it pays for them.
func (w *world) noteLie(call simcloud.Call) {
	instances := w.Cloud.Instances()

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, in := range instances {
		if call.Verb == simcloud.List || slices.Contains(call.IDs, in.ID) {
			w.liedAbout[in.Serial] = true
		}
	}
}

// checkSpend checks the cloud's instances against the bounds, just after a start has made one.
func (w *world) checkSpend(start simcloud.Call) {
	if start.Params.Machine.Host() != "" {
		return // Containers count for no bound.
	}
	instances := w.Cloud.Instances()

	w.mu.Lock()
	limit := w.attemptLimits[start.Params.Token]
	paid := w.countPaidLocked(instances)
	w.mu.Unlock()

	switch {
	case paid.inModel > limit:
		w.breachf(boundedSpend, "the model has %d instances, and max-instances is %d", paid.inModel, limit)
	case paid.knownInPool > knownInstancesBound:
		w.breachf(boundedSpend, "the pool has %d instances that Croft knows of, and its bound is %d",
			paid.knownInPool, knownInstancesBound)
	case paid.inPool > allInstancesBound:
		w.breachf(boundedSpend, "the pool has %d instances", paid.inPool)
	}
}

// paidInstances counts the instances that the bounds apply to. Each count is part of the one above.
type paidInstances struct {
	inModel     int
	inPool      int
	knownInPool int
}

func (w *world) countPaidLocked(instances []simcloud.Instance) paidInstances {
	var paid paidInstances
	for _, in := range instances {
		isPlanted := in.Params.Token == ""
		isContainer := in.Host != ""
		if isPlanted || isContainer || w.liedAbout[in.Serial] || w.forgotten[in.Serial] {
			continue
		}
		paid.inModel++

		mayBeKept := w.mayBeKept[in.Params.Machine] || w.everKeptRemoved
		if in.Params.Pool == "" || mayBeKept {
			continue
		}
		paid.inPool++

		if w.answered[in.Params.Token] {
			paid.knownInPool++
		}
	}
	return paid
}

// checkZoneChoice checks that a machine which could go elsewhere does not keep trying a bad zone.
func (w *world) checkZoneChoice(start simcloud.Call, failsForBadZone bool) {
	const tooMany = 4
	if inARow := w.noteZoneTry(start, failsForBadZone); inARow >= tooMany {
		w.breachf(everyWaitEnds, "machine %s has tried zone %s %d times in a row, though it fails",
			start.Params.Machine, start.Params.Zone, inARow)
	}
}

// noteZoneTry notes a start, and returns how many times in a row its machine has now failed in
// that zone. A machine that is pinned to a zone, or under max-instances, is not held to the rule.
func (w *world) noteZoneTry(start simcloud.Call, failsForBadZone bool) int {
	w.mu.Lock()
	defer w.mu.Unlock()

	id := start.Params.Machine
	if !failsForBadZone || w.pinnedToZone[id] || w.maxInstances != noLimit {
		delete(w.zoneFailures, id)
		return 0
	}
	w.zoneFailures[id] = append(w.zoneFailures[id], start.Params.Zone)

	inARow := 0
	for _, zone := range slices.Backward(w.zoneFailures[id]) {
		if zone != start.Params.Zone {
			break
		}
		inARow++
	}
	return inARow
}
