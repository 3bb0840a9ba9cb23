package provisioner

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

const (
	// closingInterval is the pace of the sweeps of a model that is being removed,
	// and the least time between two that the task itself wants early.
	closingInterval = time.Second

	// coveredStep is the most time of sweeps that is held back before it is reported, so that
	// an idle model is not written to at every sweep.
	coveredStep = time.Hour
)

// sweeps schedules the listings of the cloud. One is in flight at a time, and
// serves all who waited when it began.
type sweeps struct {
	busy bool

	// begun numbers the listings.
	begun int

	// last is when the last sweep ended that nobody asked for, and soon asks for
	// the next before its time.
	last time.Time
	soon bool

	// answered is the last of the users' requests that a sweep has followed.
	answered int64

	// lookers wait to learn whether their last call made an instance.
	lookers map[*entry]bool

	// notBefore holds the lookers back after a failure.
	notBefore time.Time
	failures  int
	throttles int
	lastError string

	lastSuccess time.Time
	covered     time.Duration
	reported    time.Duration
	revived     bool
}

// A listing is what is known of a list when it begins.
type listing struct {
	number  int
	request int64
	vacant  bool
	began   time.Time

	// A listing is a sweep if one is due, or a user requested it. Otherwise it only
	// serves the lookers and judges nothing, since many can come moments apart.
	due, requested bool
}

func (t *task) look(e *entry) {
	if t.sweeps.lookers == nil {
		t.sweeps.lookers = map[*entry]bool{}
	}
	e.phase, e.horizon = looking, t.sweeps.begun
	t.sweeps.lookers[e] = true
}

// closing reports whether the model's removal waits only for a sweep.
func (t *task) closing() bool {
	return t.settings.Model.Life != machine.Alive && len(t.machines) == 0 && t.owner == machine.CloudOwner
}

func (t *task) nextSweep() time.Time {
	s := &t.sweeps
	interval := t.settings.Model.Config.SweepInterval
	switch {
	case s.last.IsZero():
		return s.last
	case s.soon || t.closing() || (!s.revived && s.failures > 0):
		return s.last.Add(backOff(closingInterval, interval, s.failures+1))
	}
	return s.last.Add(interval)
}

func (t *task) dispatchSweep(now time.Time) {
	s := &t.sweeps
	if s.busy || !t.exchange.complete() {
		return
	}
	l := listing{
		number: s.begun + 1, request: t.settings.SweepRequest, vacant: t.closing(), began: now,
		due: !now.Before(t.nextSweep()), requested: t.settings.SweepRequest > s.answered,
	}
	wanted := len(s.lookers) > 0 && !now.Before(s.notBefore)
	if (!l.due && !l.requested && !wanted) || !t.pacer.admit(now) {
		return
	}
	s.busy, s.begun, s.soon = true, l.number, s.soon && !l.due
	call(t, opList, launch.Agent{},
		t.ownInstances,
		func(listed stock, failed *failure) {
			s.busy = false
			if failed != nil && failed.kind == environs.Throttled && s.throttles < maxThrottles {
				s.throttles++
				s.soon = s.soon || l.due
				return
			}
			s.throttles = 0
			t.listed(l, listed, failed)
		})
}

// A stock is what the cloud has of the owner's.
type stock struct {
	instances []instance.Instance

	// others are the listed instances of other owners. Only their ids are looked at.
	others []instance.Instance

	// gap is set if some zones did not answer.
	gap *environs.Unlisted
}

// covers reports whether the list would show an instance in a zone.
func (l stock) covers(zone string) bool {
	return l.gap == nil || (zone != "" && !slices.Contains(l.gap.Zones, zone))
}

// ownInstances sets apart the instances that have all the owner's tags. No other
// instance is ever adopted or destroyed, whatever the broker returns.
func (t *task) ownInstances(ctx context.Context) (own stock, err error) {
	all, err := t.environ.Instances(ctx)
	if own.gap, _ = errors.AsType[*environs.Unlisted](err); err != nil && own.gap == nil {
		return stock{}, err
	}
	own.instances = slices.DeleteFunc(all, func(in instance.Instance) bool {
		foreign := !in.Tags.Has(t.tags)
		if foreign {
			own.others = append(own.others, instance.Instance{ID: in.ID})
		}
		return foreign
	})
	for _, in := range own.instances {
		if err := in.ID.Validate(); err != nil {
			return stock{}, err
		}
	}
	return own, nil
}

func (t *task) listed(l listing, listed stock, failed *failure) {
	s, now := &t.sweeps, time.Now()
	sweep := provision.Sweep{ID: instance.NewToken(), Began: l.began, Request: l.request, Vacant: l.vacant, ReportOnly: l.requested}
	errorBefore := s.lastError
	if failed != nil {
		t.listFailed(failed, now)
		sweep.Error = failed.cause
	} else {
		s.failures, s.lastError = 0, ""
		sweep.Unclaimed = t.compare(l, listed)
		if listed.gap != nil {
			sweep.Partial, sweep.Error = true, t.newFailure(listed.gap, t.settings.SecretValues()).cause
			sweep.UnlistedZones = listed.gap.Zones
			s.lastSuccess = time.Time{}
		}
	}
	for e := range s.lookers {
		// A dead machine does not wait for a cloud that cannot list: its token is
		// retired, so a later sweep finds whatever there is.
		if e.horizon < l.number && (failed == nil || e.Life == machine.Dead || e.Removal.Replace) {
			e.looked = true
			e.vouched = e.Instance.ID != ""
			t.reconsider(e)
		}
	}

	if !l.due && !l.requested {
		// Status must say why the lookers wait, and stop saying it.
		if s.lastError != errorBefore && failed != nil {
			t.commit(provision.Sweep{Error: sweep.Error}, nil)
		}
		s.soon = s.soon || (errorBefore != "" && failed == nil)
		return
	}
	s.answered = l.request
	if l.due {
		s.last = now
		if failed == nil {
			t.refreshZones()
		}
		// This one spared the strays, so it does not stand for the next.
		s.soon = s.soon || (l.requested && t.settings.Model.Config.HarvestMode.DestroysStrays())
	}
	if sweep.Error == "" {
		sweep.Covered = s.cover(now, t.settings.Model.Config.SweepInterval)
	}
	reprieves := t.destroys.reprieves
	// Behind the observations, so that whoever asked for the sweep finds them stored.
	t.exchange.observations = append(t.exchange.observations, proposal{change: sweep, then: func(result provision.Result) {
		if reprieves == t.destroys.reprieves {
			t.harvest(result.Destroy, listed.others)
		} else if len(result.Destroy) > 0 {
			s.soon = true // the answer may be older than the settings
		}
		t.makeRoom()
		t.probe()
	}})
}

func (t *task) listFailed(failed *failure, now time.Time) {
	s := &t.sweeps
	s.failures++
	if s.failures == 1 && failed.kind != environs.Credential {
		t.logger.Warningf("cannot list the instances, and will keep trying: %s", failed.cause)
	}
	interval := t.settings.Model.Config.SweepInterval
	s.lastError, s.lastSuccess = failed.cause, time.Time{}
	s.notBefore = now.Add(backOff(100*time.Millisecond, interval, s.failures))
	if failed.kind == environs.Credential {
		s.notBefore = now.Add(interval)
	}
}

// cover adds up the time between successful sweeps, and returns it in steps. The steps begin
// small and double, because a restart forgets what was held back: however often the process
// restarts, at least half of the time that it covered is reported.
func (s *sweeps) cover(now time.Time, interval time.Duration) time.Duration {
	if !s.lastSuccess.IsZero() {
		s.covered += min(now.Sub(s.lastSuccess), interval)
	}
	s.lastSuccess = now
	if s.covered < min(s.reported, coveredStep) {
		return 0
	}
	covered := s.covered
	s.reported += covered
	s.covered = 0
	return covered
}
