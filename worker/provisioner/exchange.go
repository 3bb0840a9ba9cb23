package provisioner

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

const (
	// maxExchange bounds the changes in one transaction, and the machines that one round trip reads
	// from each queue. So a large backlog holds up nothing else for long.
	maxExchange = 500

	// A call to the backend that fails is repeated after a wait between these two.
	firstBackendBackOff = 20 * time.Millisecond
	maxBackendBackOff   = 2 * time.Second
)

// The exchange is the task's traffic with its backend. Each round trip commits changes, and then
// reads machines. One is in flight at a time, so all that gathers meanwhile shares the next
// transaction.
type exchange struct {
	inFlight bool

	// changesInFlight counts the changes in the round trip that is under way.
	changesInFlight int

	// changes are committed before observations, for which no machine waits.
	changes      []proposal
	observations []proposal

	// changed has the machines to read because they have changed. isChanged has the same as a set.
	changed   []machine.ID
	isChanged map[machine.ID]bool

	// backlog has the machines to read because of a watcher's full event. backlogInFlight is set
	// while the round trip that is under way reads some of them.
	backlog         []machine.ID
	backlogInFlight bool

	// paging is set while pages of machines remain to be read. The next follows the id pagedThrough.
	paging       bool
	pagedThrough machine.ID

	// loadBegun is set by the watcher's first event, or when paging begins. loaded is set, for good,
	// once all the machines that existed then are in the index.
	loadBegun bool
	loaded    bool
}

// A proposal is a change, and what the loop does with its result. Then may be nil.
type proposal struct {
	change provision.Change
	then   func(provision.Result)
}

// A roundTrip is what one exchange sends to the backend.
type roundTrip struct {
	proposals []proposal

	// toRead are the machines whose records are read after the commit.
	toRead []machine.ID

	// readsPage is set if the page that follows the id pageAfter is read last.
	readsPage bool
	pageAfter machine.ID
}

// markChanged has machines read again. Each is read once, however often it is marked.
func (x *exchange) markChanged(ids []machine.ID) {
	if x.isChanged == nil {
		x.isChanged = map[machine.ID]bool{}
	}
	for _, id := range ids {
		if !x.isChanged[id] {
			x.isChanged[id] = true
			x.changed = append(x.changed, id)
		}
	}
}

// setBacklog has all the machines of a full event read.
func (x *exchange) setBacklog(ids []machine.ID) {
	x.loadBegun = true
	x.backlog = ids
	x.updateLoaded()
}

// beginPaging has all machines read, one page in each round trip.
func (x *exchange) beginPaging() {
	x.loadBegun = true
	x.paging = true
}

// notePage takes in that a page's machines are in the index.
func (x *exchange) notePage(page provision.Page) {
	x.pagedThrough = page.Through
	x.paging = !page.IsLast()
	x.updateLoaded()
}

func (x *exchange) updateLoaded() {
	if x.loadBegun && !x.paging && len(x.backlog) == 0 && !x.backlogInFlight {
		x.loaded = true
	}
}

// begin takes the contents of the next round trip from the queues. It reports false if one is in
// flight, or if there is nothing to send.
func (x *exchange) begin() (roundTrip, bool) {
	if x.inFlight {
		return roundTrip{}, false
	}

	proposals := takeFront(&x.changes, maxExchange)
	proposals = append(proposals, takeFront(&x.observations, maxExchange-len(proposals))...)

	changed := takeFront(&x.changed, maxExchange)
	for _, id := range changed {
		delete(x.isChanged, id)
	}
	if len(x.changed) == 0 {
		x.isChanged = nil // A map never shrinks, so it is dropped.
	}

	// The backlog has a share of its own, so that it gets its turn however many machines change.
	backlog := takeFront(&x.backlog, maxExchange)

	x.inFlight = len(proposals) > 0 || len(changed) > 0 || len(backlog) > 0 || x.paging
	x.changesInFlight = len(proposals)
	x.backlogInFlight = len(backlog) > 0
	trip := roundTrip{proposals: proposals, toRead: append(changed, backlog...), readsPage: x.paging, pageAfter: x.pagedThrough}
	return trip, x.inFlight
}

// end takes in that the round trip in flight has been answered.
func (x *exchange) end() {
	x.inFlight = false
	x.changesInFlight = 0
	x.backlogInFlight = false
	x.updateLoaded()
}

// commit proposes a change. Then, if not nil, gets the result once the index has the record.
func (t *task) commit(change provision.Change, then func(provision.Result)) {
	t.exchange.changes = append(t.exchange.changes, proposal{change: change, then: then})
}

// commitObservation is like commit, for a change that may wait until no others do.
func (t *task) commitObservation(change provision.Change, then func(provision.Result)) {
	t.exchange.observations = append(t.exchange.observations, proposal{change: change, then: then})
}

// commitFor is like commit, for a change that is a machine's one operation in flight. Then may
// begin the machine's next operation. If it does not, the machine is reconsidered.
func (t *task) commitFor(e *entry, change provision.Change, then func(provision.Result)) {
	e.phase = committing
	t.commit(change, func(result provision.Result) {
		e.phase = idle
		if then != nil {
			then(result)
		}
		if !e.removed {
			t.zones.count(e, e.zone())
			t.reconsider(e)
		}
	})
}

// dispatchExchange begins a round trip, if there is anything to send and none is in flight.
func (t *task) dispatchExchange() {
	trip, ok := t.exchange.begin()
	if !ok {
		return
	}
	t.inBackground(func() func() {
		results := t.sendChanges(trip.proposals)
		records := t.readMachines(trip.toRead)
		page := t.readPage(trip)
		return func() {
			t.exchange.end()
			t.applyResults(trip.proposals, results)
			t.applyRecords(trip.toRead, records)
			if page != nil {
				t.applyPage(*page)
			}
		}
	})
}

// sendChanges has the backend commit changes. It runs in the background.
func (t *task) sendChanges(proposals []proposal) []provision.Result {
	if len(proposals) == 0 {
		return nil
	}
	changes := make([]provision.Change, len(proposals))
	for i, p := range proposals {
		changes[i] = p.change
	}
	return retryBackend(t, func() ([]provision.Result, error) {
		return t.backend.Commit(t.ctx, changes)
	})
}

// readMachines reads records from the backend. It runs in the background.
func (t *task) readMachines(ids []machine.ID) []inventory.Machine {
	if len(ids) == 0 {
		return nil
	}
	return retryBackend(t, func() ([]inventory.Machine, error) {
		return t.backend.Machines(t.ctx, ids)
	})
}

// retryBackend repeats a call to the backend until it succeeds. A write that fails is never a
// reason to do anything else. If the task ends first it returns nothing, and the loop never sees that.
func retryBackend[T any](t *task, call func() (T, error)) T {
	defer t.gauges.setBackendError("")

	var nothing T
	var lastLogged string
	for failures := 1; t.ctx.Err() == nil; failures++ {
		answer, err := call()
		if err == nil {
			return answer
		}
		if t.ctx.Err() != nil {
			return nothing
		}

		if errors.Is(err, provision.ErrFenced) || errors.Is(err, provision.ErrLeaseLost) {
			// Another provisioner has taken over. The wait keeps the loop from getting an answer.
			t.catacomb.Kill(err)
			<-t.ctx.Done()
			return nothing
		}

		t.gauges.setBackendError(err.Error())
		if err.Error() != lastLogged {
			lastLogged = err.Error()
			t.logger.Warningf("cannot reach the record of machines, and will keep trying: %v", err)
		}
		select {
		case <-time.After(backOff(firstBackendBackOff, maxBackendBackOff, failures)):
		case <-t.ctx.Done():
		}
	}
	return nothing
}

// applyResults puts the record from each result into the index, and hands the result on.
func (t *task) applyResults(proposals []proposal, results []provision.Result) {
	for i, p := range proposals {
		if id := p.change.Target(); id != "" {
			t.updateIndex(id, results[i].Machine)
		}
		if p.then != nil {
			p.then(results[i])
		}
	}
}

// applyRecords puts records into the index. A machine that was asked for and not found is gone.
func (t *task) applyRecords(asked []machine.ID, records []inventory.Machine) {
	found := make(map[machine.ID]*inventory.Machine, len(records))
	for i := range records {
		found[records[i].ID] = &records[i]
	}
	for _, id := range asked {
		t.updateIndex(id, found[id])
	}
}
