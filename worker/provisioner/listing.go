package provisioner

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A cloudList is the cloud's answer to a listing.
type cloudList struct {
	// own are the instances that have all the owner's tags. No other instance is ever adopted or
	// destroyed, whatever the broker returns.
	own []instance.Instance

	// foreign has the ids of the other instances. One of them may have inherited an id from an
	// instance of the owner's that has vanished.
	foreign []instance.ID

	// unlisted is nil unless some zones did not answer.
	unlisted *environs.Unlisted

	// endReasons has the cloud's reasons, not yet masked, for recorded instances that have ended.
	endReasons map[instance.ID]string
}

// covers reports whether the list would show an instance that is in the given zone. An instance
// whose zone is not known could be in one that did not answer.
func (l cloudList) covers(zone string) bool {
	if l.unlisted == nil {
		return true
	}
	return zone != "" && !slices.Contains(l.unlisted.Zones, zone)
}

// listCloud lists the cloud, and sets the owner's instances apart. It asks why those of the
// expected instances have ended that the list lacks. It runs in the background.
func (t *task) listCloud(ctx context.Context, expected map[instance.ID]bool) (cloudList, error) {
	all, err := t.environ.Instances(ctx)
	unlisted, _ := errors.AsType[*environs.Unlisted](err)
	if err != nil && unlisted == nil {
		return cloudList{}, err
	}

	list := cloudList{own: all, unlisted: unlisted}
	for _, listed := range all {
		if !listed.Tags.Has(t.ownerTags) {
			list.foreign = append(list.foreign, listed.ID)
			continue
		}
		if err := listed.ID.Validate(); err != nil {
			return cloudList{}, err
		}
	}

	// A list can be large, so it is copied only if something must be left out.
	if len(list.foreign) > 0 {
		isForeign := func(listed instance.Instance) bool { return !listed.Tags.Has(t.ownerTags) }
		list.own = slices.DeleteFunc(slices.Clone(all), isForeign)
	}
	list.endReasons = t.fetchEndReasons(ctx, expected, list.own)
	return list, nil
}

// closing reports whether the model's removal waits only for a sweep.
func (t *task) closing() bool {
	return t.settings.Model.Life != machine.Alive && len(t.machines) == 0 && t.owner == machine.CloudOwner
}

// nextSweep returns when the next scheduled sweep is due.
func (t *task) nextSweep() time.Time {
	return t.sweeps.next(t.settings.Model.Config.SweepInterval, t.closing())
}

// dispatchListing lists the cloud if a sweep is due or requested, or if machines wait for a list.
func (t *task) dispatchListing(now time.Time) {
	// Until all machines are in the index, their instances would pass for unclaimed.
	if !t.exchange.loaded {
		return
	}
	if t.sweeps.inFlight || !t.pacer.allows(now) {
		return
	}

	l := listing{
		number:    t.sweeps.listingsBegun + 1,
		began:     now,
		request:   t.settings.SweepRequest,
		closing:   t.closing(),
		scheduled: !now.Before(t.nextSweep()),
		requested: t.settings.SweepRequest > t.sweeps.answeredRequest,
	}
	if !l.isSweep() && !t.sweeps.listAwaited(now) {
		return
	}

	t.pacer.noteCall(now)
	t.sweeps.noteBegun(l)
	if l.isSweep() {
		t.destroyUnwantedVolumes()
	}
	expected := t.expectedInstances(l)
	callCloud(t, cloudCall[cloudList]{
		operation: opList,
		do:        func(ctx context.Context) (cloudList, error) { return t.listCloud(ctx, expected) },
		then: func(list cloudList, failed *failure) {
			again := t.sweeps.noteEnded(l, failed)
			switch {
			case again:
			case failed != nil:
				t.listingFailed(l, failed)
			default:
				t.listingSucceeded(l, list)
			}
		},
	})
}

// listingFailed backs off, and tells the backend why the cloud cannot be listed.
func (t *task) listingFailed(l listing, failed *failure) {
	isNewError := failed.cause != t.sweeps.lastError
	t.sweeps.noteFailure(failed, t.settings.Model.Config.SweepInterval, time.Now())

	// The suspension logs a refused credential.
	if t.sweeps.failures == 1 && !failed.is(environs.Credential) {
		t.logger.Warningf("cannot list the instances, and will keep trying: %s", failed.cause)
	}

	// A removal does not wait for a cloud that cannot list. It retires the machine's token, so a
	// later sweep finds any instance that there is.
	for e := range t.sweeps.awaiting {
		if e.isCoveredBy(l) && e.instanceMustGo() {
			t.endWaitForList(e)
		}
	}

	if l.isSweep() {
		t.finishSweep(l, provision.Sweep{Error: failed.cause}, nil)
	} else if isNewError {
		// Status must say why machines are waiting.
		t.commit(provision.Sweep{Error: failed.cause}, nil)
	}
}

// listingSucceeded acts on a list, and lets the machines go on that were waiting for it.
func (t *task) listingSucceeded(l listing, list cloudList) {
	wasFailing := t.sweeps.lastError != ""
	t.sweeps.noteSuccess()

	report := provision.Sweep{Unclaimed: t.compare(l, list)}
	if list.unlisted != nil {
		report.Partial = true
		report.Error = newFailure(list.unlisted, t.owner, t.settings.SecretValues()).cause
		report.UnlistedZones = list.unlisted.Zones
		t.sweeps.cover.interrupt()
	}

	for e := range t.sweeps.awaiting {
		if e.isCoveredBy(l) {
			t.endWaitForList(e)
		}
	}

	if l.scheduled {
		t.refreshZones()
	}
	if l.isSweep() {
		t.finishSweep(l, report, list.foreign)
	} else if wasFailing {
		// Status still shows the error, and only a sweep clears it.
		t.sweeps.hurry()
	}
}

func (t *task) endWaitForList(e *entry) {
	e.listChecked = true
	e.idChecked = e.Instance.ID != ""
	t.reconsider(e)
}

// finishSweep completes the report of a sweep and sends it. It then has the instances destroyed
// that the backend names. Foreign are the listed ids of instances that are not the owner's.
func (t *task) finishSweep(l listing, report provision.Sweep, foreign []instance.ID) {
	now := time.Now()
	modelConfig := t.settings.Model.Config

	t.sweeps.answeredRequest = l.request
	if l.scheduled {
		t.sweeps.lastScheduled = now
	}
	// A requested sweep destroys no strays, so it cannot stand for the sweep that was due.
	if l.scheduled && l.requested && modelConfig.HarvestMode.DestroysStrays() {
		t.sweeps.hurry()
	}

	report.ID = instance.NewToken()
	report.Began = l.began
	report.Request = l.request
	report.ModelWasEmpty = l.closing
	report.ReportOnly = l.requested
	if report.Error == "" {
		report.TimeSwept = t.sweeps.cover.add(now, modelConfig.SweepInterval)
	}

	// The report goes behind the sweep's observations, so that whoever asked for the sweep finds
	// them stored.
	epoch := t.destroys.epoch
	t.commitObservation(report, func(result provision.Result) {
		if epoch == t.destroys.epoch {
			t.harvest(result.Destroy, foreign)
		} else if len(result.Destroy) > 0 {
			t.sweeps.hurry() // The answer may be older than the settings, so the backend is asked anew.
		}
		t.starts.noteRoomMade()
		t.allowProbes()
	})
}
