package provisioner

import (
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A suspension holds calls back while the cloud refuses the credential. A cloud
// may refuse one kind of call and take another, so only a call of the kind that
// failed can end it.
type suspension struct {
	refused [operations]bool

	// probes are the kinds of which one call may go, until the next sweep.
	probes [operations]bool

	// since is the last listing that began before a kind was refused. A call that
	// succeeds before the next was already under way, and is no probe.
	since [operations]int
}

// restore sets the state when it is not known which calls failed.
func (s *suspension) restore(suspended bool) {
	*s = suspension{}
	for op := range s.refused {
		s.refused[op] = suspended
	}
}

func (s *suspension) active() bool {
	return s.refused != [operations]bool{}
}

// takeTurn reports whether a call may go, and if so uses up the probe.
func (s *suspension) takeTurn(op operation) bool {
	// Nothing new starts that Croft might be unable to list or destroy.
	if !s.refused[op] && (op != opStart || !s.active()) {
		return true
	}
	probe := s.refused[op] && s.probes[op]
	s.probes[op] = false
	return probe
}

// noteAccess takes in the outcome of a call that was made at a revision of the cloud.
func (t *task) noteAccess(op operation, revision int64, failed *failure) {
	s := &t.suspension
	switch {
	case revision != t.settings.Cloud.Revision:
	case failed != nil && failed.kind == environs.Credential:
		if !s.active() {
			t.logger.Errorf("suspending the model, because the cloud refuses the credential: %s", failed.cause)
			t.commit(provision.Suspend{Revision: revision, Cause: failed.cause}, nil)
		}
		if !s.refused[op] {
			s.refused[op], s.since[op] = true, t.sweeps.begun
			t.withdrawReady()
		}
	case failed == nil && s.refused[op] && s.since[op] < t.sweeps.begun:
		t.acquit(op)
	}
}

func (t *task) acquit(op operation) {
	s := &t.suspension
	was := s.active()
	s.refused[op] = false
	if was && !s.active() {
		t.logger.Infof("resuming the model: the cloud takes the credential again")
		t.commit(provision.Suspend{Revision: t.settings.Cloud.Revision}, nil)
	}
}

// probe allows one call of each kind that failed. A kind for which there is no
// work cannot be probed, and so does not hold the model.
func (t *task) probe() {
	s := &t.suspension
	wantZones := 0
	if _, zoned := t.environ.(environs.Zoned); zoned && !t.zones.known {
		wantZones = t.starts.waiting()
	}
	for op, work := range map[operation]int{
		opStart:   t.starts.waiting() + t.starts.beginning + len(t.starts.ready) + t.starts.running + len(t.sweeps.lookers),
		opZones:   wantZones,
		opRevive:  0,
		opDestroy: len(t.destroys.queue) + t.destroys.running + t.destroys.releasing,
	} {
		s.probes[op] = s.refused[op]
		if s.refused[op] && work == 0 {
			t.acquit(op)
		}
	}
}
