package provisioner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// starts is the way of a machine from its turn to its instance.
type starts struct {
	// repeats have an attempt already. The backend may let them go on while it holds the fresh.
	fresh, repeats queue

	// full is set when the backend held an attempt back, and cleared by whatever
	// may have made room.
	full bool
	room int // counts those events

	beginning int
	ready     []launching
	revivals  []*entry
	running   int
}

// launching is an attempt that is committed.
type launching struct {
	entry  *entry
	params launch.Params

	// repeat is set if the cloud may have seen the token before.
	repeat bool
}

func (s *starts) enqueue(e *entry) {
	e.phase = queued
	if e.Uncertain() {
		s.repeats.push(e)
	} else {
		s.fresh.push(e)
	}
}

func (s *starts) leave(e *entry) {
	s.fresh.remove(e)
	s.repeats.remove(e)
}

func (s *starts) waiting() int {
	if s.full {
		return s.repeats.len()
	}
	return s.fresh.len() + s.repeats.len()
}

func (s *starts) next() *entry {
	if s.full || s.repeats.tiers[0].turns.Len() > 0 || s.fresh.tiers[0].turns.Len() == 0 {
		if e := s.repeats.pop(); e != nil || s.full {
			return e
		}
	}
	return s.fresh.pop()
}

func (t *task) makeRoom() {
	t.starts.full = false
	t.starts.room++
}

// prepareStarts commits attempts a little ahead of the workers, so that a worker
// never waits for the disk.
func (t *task) prepareStarts(now time.Time) {
	s := &t.starts
	if t.settings.Model.Paused || s.waiting() == 0 || !t.knowZones(now) {
		return
	}
	// Which zone is the emptiest is not known until all machines are.
	if len(t.zones.names) > 1 && !t.exchange.complete() {
		return
	}
	// Workers that began together end together, so each has its next attempt waiting.
	for s.waiting() > 0 && s.running+len(s.ready)+s.beginning < 2*t.settings.workers && t.knowZones(now) && t.suspension.takeTurn(opStart) {
		t.begin(s.next(), now)
	}
}

func (t *task) begin(e *entry, now time.Time) {
	attempt, repeat := e.Attempt, e.repeatable(t.honoursTokens())
	if !repeat {
		chosen, err := t.zones.choose(e, now)
		if err != nil && t.zones.recheck(now) {
			t.starts.enqueue(e)
			return
		}
		if err != nil {
			t.commitFor(e, provision.Fail{Machine: e.ID, Token: e.Attempt.Token, Cause: err.Error(), Failed: e.Tries.Failed + 1, Final: true}, nil)
			return
		}
		attempt = inventory.Attempt{Token: instance.NewToken(), Zone: chosen.zone, InstanceType: chosen.instanceType}
	}
	t.zones.count(e, attempt.Zone)
	t.starts.beginning++
	room, epoch, probe := t.starts.room, t.settingsEpoch, t.suspension.active()
	t.commitFor(e, provision.Begin{Machine: e.ID, Previous: e.Attempt.Token, Attempt: attempt}, func(result provision.Result) {
		t.starts.beginning--
		switch {
		case result.Params != nil:
			e.phase = ready
			l := launching{entry: e, params: *result.Params, repeat: repeat}
			if epoch != t.settingsEpoch || (t.suspension.active() && !probe) {
				t.withdraw(l)
			} else {
				t.starts.ready = append(t.starts.ready, l)
			}
		case result.Held && e.Uncertain():
			t.holdBack(e)
		case result.Held:
			t.starts.full = t.starts.full || room == t.starts.room
		case repeat:
			e.spent = true // its parameters have changed
		}
	})
}

// holdBack has a machine wait whose last attempt may have made an instance, and that may not
// make another. It then looks again, and repeats that attempt if the cloud allows.
func (t *task) holdBack(e *entry) {
	e.notBefore = time.Now().Add(max(t.settings.Model.Config.RetryDelay, time.Second))
	e.looked = false
	e.moving = false
}

// withdrawReady gives up the attempts that no worker has taken. Their parameters
// are out of date, or they must not start.
func (t *task) withdrawReady() {
	for _, l := range take(&t.starts.ready, len(t.starts.ready)) {
		t.withdraw(l)
	}
}

func (t *task) withdraw(l launching) {
	e := l.entry
	e.phase = idle
	if l.repeat || e.gone {
		t.reconsider(e)
		return
	}
	t.commitFor(e, provision.Fail{Machine: e.ID, Token: l.params.Token, Void: true}, nil)
}

func (t *task) dispatchStarts(now time.Time) {
	s := &t.starts
	// A machine that is removed does not wait for a worker to learn of it.
	s.ready = slices.DeleteFunc(s.ready, func(l launching) bool {
		e := l.entry
		unwanted := t.settings.Model.Paused || e.gone || e.Life != machine.Alive || e.Attempt.Token != l.params.Token
		if unwanted {
			t.withdraw(l)
		}
		return unwanted
	})
	for len(s.ready) > 0 && s.running < t.settings.workers && t.pacer.admit(now) {
		t.start(take(&s.ready, 1)[0])
	}
}

func (t *task) start(l launching) {
	e := l.entry
	e.phase = starting
	t.starts.running++
	t.logger.Debugf("machine %s: starting an instance with token %s", e.ID, l.params.Token)
	progress := t.hearProgress(e, l.params)
	e.cancel = call(t, opStart, l.params.Agent,
		func(ctx context.Context) (instance.Instance, error) {
			if err := checkAgent(l.params); err != nil {
				return instance.Instance{}, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: err}
			}
			started, err := t.environ.StartInstance(environs.WithProgress(ctx, progress), l.params)
			if err == nil {
				err = started.ID.Validate()
			}
			return started, err
		},
		func(started instance.Instance, failed *failure) {
			t.starts.running--
			e.phase, e.cancel, e.looked, e.horizon = idle, nil, false, t.sweeps.begun
			e.inherited = false
			e.lastCall = time.Now()
			switch {
			case e.gone:
				t.sweeps.soon = true // its token is retired
			case failed == nil:
				t.zones.succeed(l.params.Zone)
				t.record(e, provision.Record{Token: l.params.Token, Instance: started})
			default:
				t.startFailed(l, failed)
			}
		})
}

// checkAgent spares the price of an instance on which no agent could run.
func checkAgent(params launch.Params) error {
	if params.Constraints.Arch == "" {
		return nil
	}
	return params.Agent.Controller.Serves(launch.Platform{Arch: params.Constraints.Arch})
}

func (t *task) record(e *entry, change provision.Record) {
	change.Machine = e.ID
	change.Instance = provision.Tidy(change.Instance)
	change.Replaces = e.Instance.ID
	id := change.Instance.ID
	t.commitFor(e, change, func(provision.Result) {
		if !e.gone && e.Instance.ID == id {
			t.logger.Infof("machine %s: its instance is %s", e.ID, id)
			return
		}
		t.logger.Warningf("machine %s: instance %s was not recorded, and is left to a sweep", e.ID, id)
		e.contested = e.Uncertain() && e.Attempt.Token == change.Token
		if change.Listed {
			e.looked = true // another list would say the same
			return
		}
		t.sweeps.soon = true
	})
}

func (t *task) startFailed(l launching, failed *failure) {
	e := l.entry
	e.abandoned = e.abandoned || failed.timedOut
	// A refusal of a repeated call says nothing of the calls before it.
	change := provision.Fail{Machine: e.ID, Token: l.params.Token, Void: failed.nothingCreated && !l.repeat}
	if e.Life != machine.Alive {
		t.commitFor(e, change, nil)
		return
	}
	switch failed.kind {
	case environs.Capacity:
		e.spent = true
		failed = t.zones.refuse(e, choice{zone: l.params.Zone, instanceType: l.params.InstanceType}, failed, time.Now())
	case environs.Unclassified, environs.Permanent:
		elsewhere := t.zones.fail(e, l.params.Zone, time.Now())
		// One repeat is the surest way to learn what a call did. A call that timed out may still be at work.
		e.moving = elsewhere && l.repeat && !failed.timedOut
	case environs.Throttled, environs.Credential:
	}
	t.charge(e, failed, &change)
	t.commitFor(e, change, nil)
}

// charge fills in what a failure costs a machine.
func (t *task) charge(e *entry, failed *failure, change *provision.Fail) {
	change.Cause, change.Failed = failed.cause, e.Tries.Failed
	if failed.kind == environs.Unclassified || failed.kind == environs.Permanent {
		change.Failed++
		change.Final = failed.kind == environs.Permanent || t.settings.retry.Exhausted(change.Failed)
	}
	line := fmt.Sprintf("machine %s: cannot start instance: %s", e.ID, failed.cause)
	switch {
	case change.Final:
		t.logger.Errorf("%s; giving up", line)
	case change.Failed > e.Tries.Failed && (failed.cause != e.Instance.Message && e.Tries.Failed < 3):
		t.logger.Warningf("%s; will try again", line)
	default:
		t.logger.Debugf("%s; will try again", line)
	}
}
