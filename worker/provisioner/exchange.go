package provisioner

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

// maxExchange bounds one transaction and one read, so that a large backlog holds
// up nothing else for long.
const maxExchange = 500

// The exchange is the task's traffic with its backend. There is one round trip at
// a time, so whatever gathers meanwhile shares the next transaction.
type exchange struct {
	busy bool

	// sent counts the changes of the round trip that is under way.
	sent int

	// changes come before observations, which no machine waits for.
	changes      []proposal
	observations []proposal

	stale   []machine.ID
	isStale map[machine.ID]bool

	// backlog are the machines of a full event. Those that have changed since go first.
	// catchingUp is set while the exchange in flight has some of them.
	backlog    []machine.ID
	catchingUp bool

	// watching is set by the watcher's first event, and loaded once all that it
	// named is in the index.
	watching, loaded bool
}

// A proposal is a change, and what to do with its result.
type proposal struct {
	change provision.Change
	then   func(provision.Result)
}

func (x *exchange) reload(ids ...machine.ID) {
	if x.isStale == nil {
		x.isStale = map[machine.ID]bool{}
	}
	for _, id := range ids {
		if !x.isStale[id] {
			x.isStale[id] = true
			x.stale = append(x.stale, id)
		}
	}
}

func (t *task) commit(change provision.Change, then func(provision.Result)) {
	t.exchange.changes = append(t.exchange.changes, proposal{change: change, then: then})
}

// commitFor commits a change as a machine's one operation. When the result is in
// the index, then may begin another; otherwise the machine is reconsidered.
func (t *task) commitFor(e *entry, change provision.Change, then func(provision.Result)) {
	e.phase = committing
	t.commit(change, func(result provision.Result) {
		e.phase = idle
		if then != nil {
			then(result)
		}
		if !e.gone {
			t.zones.count(e, e.zone())
			t.reconsider(e)
		}
	})
}

func take[T any](queue *[]T, most int) []T {
	n := min(len(*queue), most)
	taken := (*queue)[:n:n]
	*queue = (*queue)[n:]
	if len(*queue) == 0 {
		*queue = nil
	}
	return taken
}

func (t *task) dispatchExchange() {
	x := &t.exchange
	if x.busy {
		return
	}
	proposals := take(&x.changes, maxExchange)
	proposals = append(proposals, take(&x.observations, maxExchange-len(proposals))...)
	ids := take(&x.stale, maxExchange)
	for _, id := range ids {
		delete(x.isStale, id)
	}
	if x.stale == nil {
		x.isStale = nil
	}
	// However many change, the backlog gets its turn.
	x.catchingUp = len(x.backlog) > 0
	ids = append(ids, take(&x.backlog, maxExchange)...)
	x.busy, x.sent = len(proposals)+len(ids) > 0, len(proposals)
	if !x.busy {
		return
	}
	changes := make([]provision.Change, len(proposals))
	for i, p := range proposals {
		changes[i] = p.change
	}
	t.spawn(func() func() {
		var results []provision.Result
		var records []inventory.Machine
		if len(changes) > 0 {
			t.persist(func() (err error) { results, err = t.backend.Commit(t.ctx, changes); return err })
		}
		if len(ids) > 0 {
			t.persist(func() (err error) { records, err = t.backend.Machines(t.ctx, ids); return err })
		}
		return func() {
			x.busy, x.sent, x.catchingUp = false, 0, false
			t.settle(proposals, results)
			t.load(ids, records)
		}
	})
}

// persist repeats a call to the backend until it succeeds or the task ends. A
// write that fails is never a reason to do anything else.
func (t *task) persist(call func() error) {
	var reported string
	defer t.gauges.setBackendError("")
	for failures := 1; t.ctx.Err() == nil; failures++ {
		err := call()
		if err == nil || t.ctx.Err() != nil {
			return
		}
		if errors.Is(err, provision.ErrFenced) || errors.Is(err, provision.ErrLeaseLost) {
			t.catacomb.Kill(err)
			<-t.ctx.Done()
			return
		}
		t.gauges.setBackendError(err.Error())
		if err.Error() != reported {
			reported = err.Error()
			t.logger.Warningf("cannot reach the record of machines, and will keep trying: %v", err)
		}
		select {
		case <-time.After(backOff(20*time.Millisecond, 2*time.Second, failures)):
		case <-t.ctx.Done():
		}
	}
}

func (t *task) settle(proposals []proposal, results []provision.Result) {
	for i, p := range proposals {
		if id := p.change.Target(); id != "" {
			t.learn(id, results[i].Machine)
		}
		if p.then != nil {
			p.then(results[i])
		}
	}
}

func (t *task) load(ids []machine.ID, records []inventory.Machine) {
	found := make(map[machine.ID]*inventory.Machine, len(records))
	for i := range records {
		found[records[i].ID] = &records[i]
	}
	for _, id := range ids {
		t.learn(id, found[id])
	}
}

// complete reports whether the index has had every machine of the first event.
func (x *exchange) complete() bool {
	x.loaded = x.loaded || (x.watching && !x.catchingUp && len(x.backlog) == 0)
	return x.loaded
}
