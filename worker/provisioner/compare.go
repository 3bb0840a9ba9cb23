package provisioner

import (
	"maps"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// compare acts on how a list differs from the machines' records. It returns the instances that
// no machine holds or can adopt.
func (t *task) compare(l listing, list cloudList) []provision.ListedInstance {
	rules := matcher{
		listing:       l,
		list:          list,
		now:           time.Now(),
		honoursTokens: t.honoursTokens(),
		consistent:    t.listsAreConsistent(),
		maxListLag:    t.settings.Model.Config.ProvisionTimeout,
		lostAfter:     t.settings.Model.Config.AgentStartTimeout,
	}
	found := rules.match(&t.index)

	for e, listed := range found.adoptable {
		t.logger.Infof("machine %s: adopting instance %s, which has its token", e.ID, listed.ID)
		t.stopWaiting(e)
		t.recordInstance(e, provision.Record{Token: e.Attempt.Token, Instance: listed, Listed: true})
	}

	// Only a machine that has waited for this very list acts on the finding, and does so at once.
	for _, e := range found.reused {
		e.idReused = e.phase == awaitingList && e.isCoveredBy(l)
	}

	t.voidAttempts(rules, found)
	if l.isSweep() {
		t.observeInstances(l, list, found)
	}
	return found.unclaimed
}

// listsAreConsistent reports whether the cloud's lists never lag behind its answers to starts.
func (t *task) listsAreConsistent() bool {
	broker, ok := t.environ.(environs.Consistent)
	return ok && broker.ListsAreConsistent()
}

// voidAttempts gives up the attempts that the list shows to have made no instance. They then no
// longer count as spending, so that no limit stalls for ever.
func (t *task) voidAttempts(rules matcher, found matching) {
	// Listings between sweeps can be frequent, so they look only at the machines that asked.
	candidates := maps.Keys(t.sweeps.awaiting)
	if rules.listing.isSweep() {
		candidates = maps.Values(t.machines)
	}

	for e := range candidates {
		if rules.attemptIsVoid(e, found) {
			t.stopWaiting(e)
			t.commitFor(e, provision.Fail{Machine: e.ID, Token: e.Attempt.Token, Void: true}, nil)
		}
	}
}

// observeInstances stores what a sweep has seen of the recorded instances. The task's first sweep
// outside a pause also has those booted that it finds off.
func (t *task) observeInstances(l listing, list cloudList, found matching) {
	_, cloudCanBoot := t.environ.(environs.Reviver)
	isFirstSweep := !t.sweeps.hasQueuedBoots && !t.settings.Model.Paused
	if isFirstSweep {
		t.sweeps.hasQueuedBoots = true
	}

	for _, e := range t.byInstance {
		if !e.isCoveredBy(l) || e.phase != idle || e.Instance.Status == instance.Destroying {
			continue
		}
		listed := found.held[e]
		if listed == nil && !list.covers(e.zone()) {
			continue // The instance's zone did not answer, so its absence says nothing.
		}

		needsBoot := listed != nil && listed.Power != instance.On && e.Life != machine.Dead && !e.Instance.KeepOff
		if needsBoot && isFirstSweep && cloudCanBoot {
			t.enqueuePowerSwitch(e)
			continue
		}
		change, differs := observe(&e.machineRecord, listed)
		if !differs {
			continue
		}
		if reason, hasEnded := list.endReasons[e.Instance.ID]; hasEnded {
			change.Instance.Note = launch.Scrub(reason, t.settings.SecretValues()...)
		}
		t.commitObservation(change, nil)
	}
}
