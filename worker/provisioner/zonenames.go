package provisioner

import (
	"time"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// zonesKnown reports whether starts can be placed: the cloud has no zones, or has named them.
func (t *task) zonesKnown() bool {
	_, hasZones := t.environ.(environs.Zoned)
	return !hasZones || t.zones.namesKnown
}

// requestZones fetches the names of the zones for the starts that wait for them, if the pacer and
// the suspension allow a call.
func (t *task) requestZones(now time.Time) {
	if t.zones.fetching || !t.pacer.allows(now) {
		return
	}
	if !t.suspension.admit(opZones) {
		return
	}
	t.pacer.noteCall(now)
	t.fetchZones()
}

// refreshZones fetches the names again after a sweep, so that a zone which the cloud has gained or
// lost is noticed. Starts go on meanwhile, with the old names.
func (t *task) refreshZones() {
	if t.zones.namesKnown && !t.zones.fetching && !t.suspension.active() {
		t.fetchZones()
	}
}

func (t *task) fetchZones() {
	broker, hasZones := t.environ.(environs.Zoned)
	if !hasZones {
		return
	}

	t.zones.fetching = true
	epoch := t.zones.namesEpoch
	callCloud(t, cloudCall[[]string]{
		operation: opZones,
		do:        broker.Zones,
		then: func(names []string, failed *failure) {
			t.zones.fetching = false
			switch {
			case failed == nil:
				t.zones.setNames(names, epoch, time.Now())
			case !t.zones.namesKnown:
				t.failQueuedStarts(failed)
			}
		},
	})
}

// setNames takes in the answer to a fetch that began in the given epoch.
func (z *zones) setNames(names []string, epoch int, now time.Time) {
	z.names = nil
	for _, name := range names {
		z.names = append(z.names, text.Line(name))
	}
	z.namesKnown = epoch == z.namesEpoch
	z.fetchedAt = now
}

// failQueuedStarts fails the try of every machine that waits for the names of the zones, which
// could not be fetched.
func (t *task) failQueuedStarts(failed *failure) {
	if failed.concernsAllCalls() {
		return // The pacer or the suspension has the fetch tried again.
	}
	if failed.kind == environs.Capacity {
		// A lack of capacity costs no retry, so the machines would try again without end.
		failed.kind = environs.Unclassified
	}
	failed.cause = "cannot list the zones: " + failed.cause

	for t.starts.waiting() > 0 {
		e := t.starts.next()
		t.commitFailedStart(e, provision.Fail{Machine: e.ID, Token: e.Attempt.Token}, failed)
	}
}
