package provisioner

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A matching sorts the owner's listed instances by who has a claim on them.
type matching struct {
	// held are those that a machine has recorded.
	held map[*entry]*instance.Instance

	// reused are the machines whose instance id is listed with another token.
	reused []*entry

	// unfinished are the machines whose token is listed, on an instance that cannot be adopted yet.
	unfinished map[*entry]bool

	// adopted have the current token of a machine without an instance.
	adopted map[*entry]instance.Instance

	// unclaimed go to the backend, which knows what was kept and which tokens are retired.
	unclaimed []provision.ListedInstance
}

// match compares a list with the machines. It is pure.
func match(x *index, listed []instance.Instance, honoursTokens bool, lost func(*entry) bool) matching {
	m := matching{
		held:       make(map[*entry]*instance.Instance, len(x.byInstance)),
		unfinished: map[*entry]bool{},
		adopted:    map[*entry]instance.Instance{},
	}
	for i, in := range listed {
		switch e := x.byInstance[in.ID]; {
		case e == nil:
		case e.owns(in):
			m.held[e] = &listed[i]
		default:
			m.reused = append(m.reused, e)
		}
	}
	var byToken map[instance.Token]*entry
	for _, in := range listed {
		sighting := provision.ListedInstance{Instance: in.ID, Token: in.Tags.Token()}
		if e := x.byInstance[in.ID]; e != nil && e.owns(in) {
			// By the time that the backend judges, it may be among the kept.
			if e.Life != machine.Alive {
				m.unclaimed = append(m.unclaimed, sighting)
			}
			continue
		}
		if byToken == nil {
			byToken = x.byToken()
		}
		e := byToken[sighting.Token]
		_, twin := m.held[e]
		switch {
		case e == nil || twin:
			m.unclaimed = append(m.unclaimed, sighting)
		case e.busy():
			// Its start is in flight.
		case e.Instance.ID != "" && !lost(e):
			// The list lacks the recorded instance, but may only be lagging.
		case in.Power == instance.On || e.Life == machine.Dead || (e.joined && e.spent):
			m.adopted[e] = in
		case in.Power == instance.Off && (e.phase != queued || !e.repeatable(honoursTokens)):
			// Otherwise the call that it is queued for also boots it.
			m.adopted[e] = in
		default:
			m.unfinished[e] = true
		}
	}
	return m
}

// owns reports whether a listed instance that has the machine's instance id is the machine's.
func (e *entry) owns(in instance.Instance) bool {
	return in.Tags.Token() == e.Attempt.Token
}

// lost reports whether a recorded instance has been absent for too long to be lag.
// Another with its token then takes its place.
func (t *task) lost(e *entry) bool {
	// An agent that is connected keeps it from being missing, but may be on the other.
	longGone := e.Instance.Absences >= inventory.AbsencesForMissing && time.Since(e.absentSince) >= t.settings.Model.Config.AgentStartTimeout
	return e.Life == machine.Alive && !e.Removal.Replace && (e.Instance.Status == instance.Missing || longGone)
}

func (x *index) byToken() map[instance.Token]*entry {
	tokens := make(map[instance.Token]*entry, len(x.machines))
	for _, e := range x.machines {
		if e.Attempt.Token != "" {
			tokens[e.Attempt.Token] = e
		}
	}
	return tokens
}

// observation returns what a sweep must store about a recorded instance, if
// anything differs from the record.
func observation(m *excerpt, listed *instance.Instance) (provision.Observe, bool) {
	was := m.Instance
	if listed == nil {
		return provision.Observe{Machine: m.ID, Instance: instance.Instance{ID: was.ID}, Absences: was.Absences + 1},
			was.Absences < inventory.AbsencesForMissing
	}
	seen := provision.Tidy(*listed)
	if seen.Power != instance.On || (was.Status == instance.Running && was.Message != "") {
		seen.Note = ""
	}
	return provision.Observe{Machine: m.ID, Instance: seen},
		!was.Listed || was.Absences > 0 || seen.Note != "" || (seen.Power == instance.On) != (was.Status == instance.Running) ||
			(seen.Zone != "" && seen.Zone != was.Zone) || (len(seen.Addresses) > 0 && !slices.Equal(seen.Addresses, was.Addresses))
}

// compare acts on a list, and returns the instances on which no machine has a claim.
func (t *task) compare(l listing, listed stock) []provision.ListedInstance {
	m := match(&t.index, listed.instances, t.honoursTokens(), t.lost)
	for e, in := range m.adopted {
		t.logger.Infof("machine %s: adopting instance %s, which has its token", e.ID, in.ID)
		t.waits.Cancel(e.ID)
		t.starts.leave(e)
		delete(t.sweeps.lookers, e)
		t.record(e, provision.Record{Token: e.Attempt.Token, Instance: in, Listed: true})
	}
	for _, in := range listed.others {
		if e := t.byInstance[in.ID]; e != nil {
			m.reused = append(m.reused, e)
		}
	}
	for _, e := range m.reused {
		e.reused = e.phase == looking && e.horizon < l.number
	}
	if !l.due && !l.requested {
		t.voidAttempts(maps.Keys(t.sweeps.lookers), l, listed, m)
		return nil
	}
	t.voidAttempts(maps.Values(t.machines), l, listed, m)
	_, revives := t.environ.(environs.Reviver)
	revives = revives && !t.sweeps.revived && !t.settings.Model.Paused
	t.sweeps.revived = t.sweeps.revived || !t.settings.Model.Paused
	for _, e := range t.byInstance {
		if e.horizon >= l.number || e.phase != idle || e.Instance.Status == instance.Destroying {
			continue
		}
		seen, isListed := m.held[e]
		if !isListed && !listed.covers(e.zone()) {
			continue
		}
		if revives && isListed && seen.Power != instance.On && e.Life != machine.Dead {
			t.revive(e)
		} else if change, differs := observation(&e.excerpt, seen); differs {
			t.exchange.observations = append(t.exchange.observations, proposal{change: change})
		}
	}
	return m.unclaimed
}

// voidAttempts gives up the attempts that a list lacks, once it has had time to show them. They
// then no longer count as spending, so no limit stalls for ever.
func (t *task) voidAttempts(entries iter.Seq[*entry], l listing, listed stock, m matching) {
	broker, ok := t.environ.(environs.Consistent)
	consistent := ok && broker.ListsAreConsistent()
	lagHorizon := l.began.Add(-t.settings.Model.Config.ProvisionTimeout)
	for e := range entries {
		if !e.Uncertain() || e.busy() || e.joined || m.unfinished[e] || !listed.covers(e.zone()) {
			continue
		}
		// A call that an earlier process made, or that was abandoned, may still be at work.
		ended := e.horizon < l.number && !e.inherited && !e.abandoned
		if e.lastCall.After(lagHorizon) && (!consistent || !ended) {
			continue
		}
		t.waits.Cancel(e.ID)
		t.starts.leave(e)
		delete(t.sweeps.lookers, e)
		t.commitFor(e, provision.Fail{Machine: e.ID, Token: e.Attempt.Token, Void: true}, nil)
	}
}
