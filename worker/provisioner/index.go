package provisioner

import (
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/watcher"
)

// The index holds the entries of the owner's machines.
type index struct {
	machines map[machine.ID]*entry

	// byInstance has the machines that have an instance on record, by the instance's id.
	byInstance map[instance.ID]*entry
}

func newIndex() index {
	return index{
		machines:   map[machine.ID]*entry{},
		byInstance: map[instance.ID]*entry{},
	}
}

// byToken returns the machines that have an attempt, by its token.
func (x *index) byToken() map[instance.Token]*entry {
	entries := make(map[instance.Token]*entry, len(x.machines))
	for _, e := range x.machines {
		if e.Attempt.Token != "" {
			entries[e.Attempt.Token] = e
		}
	}
	return entries
}

// dropInstance ends a machine's hold on an instance id, unless another machine has taken the id.
func (x *index) dropInstance(e *entry, id instance.ID) {
	if x.byInstance[id] == e {
		delete(x.byInstance, id)
	}
}

// machinesChanged has the machines that a watcher's event names read from the backend.
func (t *task) machinesChanged(event watcher.Event[machine.ID]) {
	if !event.Full {
		t.exchange.markChanged(event.Keys)
		return
	}

	// A full event names every machine that exists. The other machines of the index are read too,
	// to learn that they are gone.
	unnamed := maps.Clone(t.machines)
	for _, id := range event.Keys {
		delete(unnamed, id)
	}
	t.exchange.setBacklog(slices.AppendSeq(event.Keys, maps.Keys(unnamed)))
}

// updateIndex takes in a machine's record, or nil if the machine is gone. Records arrive in the
// order in which they were read, because there is one exchange at a time.
func (t *task) updateIndex(id machine.ID, record *inventory.Machine) {
	e, known := t.machines[id]
	if record == nil {
		if known {
			t.removeFromIndex(e)
		}
		return
	}
	if !known {
		e = &entry{lastStaleListing: t.sweeps.listingsBegun}
		t.machines[id] = e
	}

	oldToken := e.Attempt.Token
	oldInstance := e.Instance.ID
	e.setRecord(record, !known, time.Now())
	if !known {
		t.zones.noteRead(e)
	}

	if oldToken != "" && e.Attempt.Token == "" {
		t.starts.noteRoomMade() // The attempt no longer counts against max-instances.
	}
	if e.Instance.ID != oldInstance {
		t.dropInstance(e, oldInstance)
		if e.Instance.ID != "" {
			t.byInstance[e.Instance.ID] = e
		}
		e.lastStaleListing = t.sweeps.listingsBegun
	}

	// While an attempt is being committed, the machine counts in that attempt's zone, which the
	// record may not show yet.
	if e.phase != committing {
		t.zones.count(e, e.zone())
	}

	// A start that is cancelled may leave its instance halted. If the agent has joined, the removal
	// would then wait for it in vain, so that start goes on until the machine is dead.
	awaitsAgent := e.Life == machine.Dying && e.agentJoined
	if e.phase == starting && e.Life != machine.Alive && !awaitsAgent {
		e.cancelCall()
	}
	t.reconsider(e)
}

// removeFromIndex forgets a machine whose record is gone, and cancels its start or boot.
func (t *task) removeFromIndex(e *entry) {
	e.removed = true
	if e.cancelCall != nil {
		e.cancelCall()
	}

	delete(t.machines, e.ID)
	t.dropInstance(e, e.Instance.ID)
	t.stopWaiting(e)
	t.zones.count(e, "")
	t.starts.noteRoomMade()

	if e.uncertain() {
		// The machine's last call may have made an instance that no list has shown yet.
		t.sweeps.hurry()
	}
}
