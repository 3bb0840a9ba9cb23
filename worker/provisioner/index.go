package provisioner

import (
	"cmp"
	"context"
	"maps"
	"time"
	"unique"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// A phase is the one thing that the task is doing about a machine.
type phase uint8

const (
	idle       phase = iota // nothing, or waiting for a time on the agenda
	looking                 // waiting for a list, to learn what its last call did
	queued                  // waiting for its turn to start
	committing              // waiting for the backend's answer
	ready                   // its attempt is committed, and waits for a worker
	starting                // a worker is starting its instance
	reviving                // a worker is booting its instance again
	destroying              // its instance is queued for a destroy, or in one
)

// An excerpt is what the task needs of a machine's record. With many machines, these
// are most of a controller's memory.
type excerpt struct {
	ID       machine.ID
	Pool     string
	Life     machine.Life
	Attempt  inventory.Attempt
	Tries    inventory.Tries
	Instance recorded

	// wishes is nil for a machine that may go anywhere.
	wishes *wishes

	Removal removal
	joined  bool

	// stopped is set once its agent has finished its part of a removal.
	stopped bool
}

type removal struct{ Force, Keep, Replace bool }

type recorded struct {
	ID            instance.ID
	Status        instance.Status
	Message, Zone string
	Addresses     []string
	Absences      int
	Listed, Wake  bool
}

type wishes struct{ zones, instanceTypes []string }

func excerptOf(m *inventory.Machine) excerpt {
	in := &m.Instance
	x := excerpt{
		ID: m.ID, Pool: m.Pool, Life: m.Life, Attempt: m.Attempt, Tries: m.Tries, joined: m.Agent.Joined,
		Instance: recorded{ID: in.ID, Status: in.Status, Message: in.Message, Zone: in.Zone, Addresses: in.Addresses, Absences: in.Absences, Listed: in.Listed, Wake: in.Wake},
		Removal:  removal{Force: m.Removal.Force, Keep: m.Removal.Keep, Replace: m.Removal.Replace},
	}
	x.stopped = m.Agent.Status == machine.AgentStopped
	share(&x.Pool, &x.Attempt.Zone, &x.Attempt.InstanceType, &x.Instance.Zone)
	share(&x.Life)
	share(&x.Instance.Status)
	if m.Zone != "" {
		x.wishes = &wishes{zones: []string{m.Zone}, instanceTypes: m.Constraints.InstanceTypes}
	} else if len(m.Constraints.Zones)+len(m.Constraints.InstanceTypes) > 0 {
		x.wishes = &wishes{zones: m.Constraints.Zones, instanceTypes: m.Constraints.InstanceTypes}
	}
	return x
}

// share has equal strings take memory, and the collector's time, only once.
func share[S ~string](all ...*S) {
	for _, s := range all {
		if *s != "" {
			*s = S(unique.Make(string(*s)).Value())
		}
	}
}

// Uncertain reports whether an instance may exist that is not recorded.
func (x *excerpt) Uncertain() bool { return x.Attempt.Token != "" && x.Instance.ID == "" }

func (x *excerpt) wants() wishes { return *cmp.Or(x.wishes, &wishes{}) }

// An entry is a machine's record, and what only the task knows about it.
type entry struct {
	excerpt
	phase phase

	// gone is set if the record was removed while the task was busy with it.
	gone bool

	// looked is set once a list has lacked the token since its last call, and
	// spent once the token is not to be used again.
	looked, spent bool

	// moving is set if its next attempt is to be in another zone, though the last could be repeated.
	moving bool

	// inherited is set if the last call was an earlier task's, which may have been cut off.
	inherited bool

	// abandoned is set if a call with its token has outlasted provision-timeout.
	abandoned bool

	// contested is set if its start has returned an id that another machine has.
	contested bool

	// vouched is set while the instance id is known to name the machine's own instance, and reused
	// while the latest list shows that it names another.
	vouched, reused bool

	// lastCall is when its last start ended, or when the task learned of that start.
	lastCall time.Time

	// failedIn is nil until a start has failed in a zone. The latest such zone is last.
	failedIn *[]string

	// cancel ends the call in flight.
	cancel context.CancelFunc

	// horizon is the number of the last list that began too early to say
	// anything about the machine.
	horizon int

	// refused is nil until a choice has had no capacity in this try.
	refused *refusals

	// counted is the zone in whose population the machine counts.
	counted string

	// absentSince is when this task learned that sweeps lack its instance.
	absentSince time.Time

	destroyFailures int

	// notBefore holds back its next destroy, or an attempt that the backend has held.
	notBefore time.Time
}

// The index holds the owner's machines.
type index struct {
	machines   map[machine.ID]*entry
	byInstance map[instance.ID]*entry

	// settingsEpoch counts the changes of settings that outdate start parameters.
	settingsEpoch int
}

func newIndex() index {
	return index{machines: map[machine.ID]*entry{}, byInstance: map[instance.ID]*entry{}}
}

func sameValues(a, b settings) bool {
	return maps.Equal(a.Model.Values, b.Model.Values)
}

// learn takes in a machine's record, or nil if it is gone. Records arrive in the
// order in which they were read, because there is one exchange at a time.
func (t *task) learn(id machine.ID, record *inventory.Machine) {
	e := t.machines[id]
	if record == nil {
		if e != nil {
			t.forget(e)
		}
		return
	}
	known := e != nil
	if !known {
		e = &entry{horizon: t.sweeps.begun}
		t.machines[id] = e
	}
	if e.Attempt.Token != record.Attempt.Token {
		e.beginAttempt(!known && record.Uncertain())
		if record.Attempt.Token == "" {
			t.makeRoom()
		}
	}
	if e.Instance.ID != record.Instance.ID {
		t.unindex(e)
		e.failedIn = nil
		e.horizon, e.destroyFailures = t.sweeps.begun, 0
		if record.Instance.ID != "" {
			t.byInstance[record.Instance.ID] = e
		}
	}
	now := excerptOf(record)
	if e.Removal != now.Removal || e.Life != now.Life {
		e.notBefore = time.Time{}
		// An agent that has only just stopped has shown that the instance is the machine's.
		e.vouched = known && now.stopped && !e.stopped
		e.reused = false
	}
	if e.Tries.Failed != record.Tries.Failed {
		e.refused = nil
	}
	if e.Instance.Absences == 0 && record.Instance.Absences > 0 {
		e.absentSince = time.Now()
	}
	e.excerpt = now
	if e.phase != committing {
		t.zones.count(e, e.zone())
	}
	if e.phase == starting && e.Life != machine.Alive {
		e.cancel()
	}
	t.reconsider(e)
}

// beginAttempt forgets what was known of the last attempt.
func (e *entry) beginAttempt(inherited bool) {
	e.looked = false
	e.spent = false
	e.moving = false
	e.contested = false
	e.abandoned = false
	e.inherited = inherited
	e.lastCall = time.Now()
	e.notBefore = time.Time{}
}

// unindex drops a machine's claim on its instance id, unless another machine has taken the id.
func (t *task) unindex(e *entry) {
	if t.byInstance[e.Instance.ID] == e {
		delete(t.byInstance, e.Instance.ID)
	}
}

func (t *task) forget(e *entry) {
	e.gone = true
	if e.cancel != nil {
		e.cancel()
	}
	delete(t.machines, e.ID)
	t.unindex(e)
	delete(t.sweeps.lookers, e)
	t.waits.Cancel(e.ID)
	t.zones.count(e, "")
	t.starts.leave(e)
	t.makeRoom()
	// Its last call may have made an instance that the list did not yet show.
	t.sweeps.soon = t.sweeps.soon || e.Uncertain()
}

// busy reports whether an operation on the machine is under way.
func (e *entry) busy() bool {
	return e.phase != idle && e.phase != looking && e.phase != queued
}

func (e *entry) zone() string {
	if e.Instance.Zone != "" {
		return e.Instance.Zone
	}
	return e.Attempt.Zone
}
