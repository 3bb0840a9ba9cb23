package provisioner

import (
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A suspension holds calls back while the cloud refuses the credential. After each sweep, one call
// of each refused kind goes out as a probe.
//
// A cloud may refuse one kind of call and accept another. So each kind is refused by itself, and
// the model is suspended for as long as any kind is. Lists are never held back.
type suspension struct {
	refused map[Operation]refusal
}

// A refusal is the state of one kind of call that the cloud refuses.
type refusal struct {
	// mayProbe is set while one call may go out.
	mayProbe bool

	// listingsBegun is how many listings had begun when the cloud first refused. A call that
	// succeeds before the next listing was under way already, and so proves nothing.
	listingsBegun int
}

// reset sets the suspension from the model's record. That does not say which kind of call failed,
// so in a suspended model all kinds count as refused.
func (s *suspension) reset(suspended bool) {
	s.refused = map[Operation]refusal{}
	if suspended {
		for _, op := range allOperations {
			s.refused[op] = refusal{}
		}
	}
}

// active reports whether the model is suspended.
func (s *suspension) active() bool {
	return len(s.refused) > 0
}

func (s *suspension) refuses(op Operation) bool {
	_, refused := s.refused[op]
	return refused
}

// admit reports whether a call may go out now. If the call is the probe, admit uses the probe up.
func (s *suspension) admit(op Operation) bool {
	state, refused := s.refused[op]
	if !refused {
		// No instance is started that Croft might be unable to list or to destroy.
		return op != opStart || !s.active()
	}
	if !state.mayProbe {
		return false
	}
	state.mayProbe = false
	s.refused[op] = state
	return true
}

// updateSuspension takes in the outcome of a call, which was made at the given revision of the
// cloud's record.
func (t *task) updateSuspension(op Operation, revision int64, failed *failure) {
	if revision != t.settings.Cloud.Revision {
		return // The call says nothing about the credential that the cloud has now.
	}

	state, refused := t.suspension.refused[op]
	switch {
	case !refused && failed.is(environs.Credential):
		t.beginRefusal(op, failed.cause)
	case refused && failed == nil && state.listingsBegun < t.sweeps.listingsBegun:
		t.endRefusal(op)
	}
}

// beginRefusal holds back one kind of call, and suspends the model if it is the first.
func (t *task) beginRefusal(op Operation, cause string) {
	if !t.suspension.active() {
		t.logger.Errorf("suspending the model, because the cloud refuses the credential: %s", cause)
		t.commit(provision.Suspend{Revision: t.settings.Cloud.Revision, Cause: cause}, nil)
	}
	t.suspension.refused[op] = refusal{listingsBegun: t.sweeps.listingsBegun}
	t.withdrawPreparedStarts()
}

// endRefusal lets a refused kind of call go out again, and resumes the model if it was the last.
func (t *task) endRefusal(op Operation) {
	delete(t.suspension.refused, op)
	if !t.suspension.active() {
		t.logger.Infof("resuming the model: the cloud takes the credential again")
		t.commit(provision.Suspend{Revision: t.settings.Cloud.Revision}, nil)
	}
}

// allowProbes lets one call of each refused kind go out. A kind for which there is no work cannot
// be probed. Its refusal is ended, so that it does not keep the model suspended for ever.
func (t *task) allowProbes() {
	for op, state := range t.suspension.refused {
		if !t.hasWorkFor(op) {
			t.endRefusal(op)
			continue
		}
		state.mayProbe = true
		t.suspension.refused[op] = state
	}
}

// hasWorkFor reports whether a call of the given kind is waiting or under way.
func (t *task) hasWorkFor(op Operation) bool {
	switch op {
	case opStart:
		return t.starts.waiting() > 0 || t.starts.underWay() > 0 || len(t.sweeps.awaiting) > 0
	case opZones:
		return t.starts.waiting() > 0 && !t.zonesKnown()
	case opDestroy:
		return t.destroys.releasing > 0 || len(t.destroys.queue) > 0 || t.destroys.running > 0
	case opList:
		return true // The next sweep is always to come.
	default:
		return false // A boot is tried only once, so none waits.
	}
}
