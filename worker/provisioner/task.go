package provisioner

import (
	"context"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/deadlines"
	"github.com/croftworks/croft/worker/internal/loop"
)

// inboxSize is how many results of background work can wait for the loop without blocking.
const inboxSize = 256

// A task makes all the decisions for one owner's machines, in one goroutine: its loop.
type task struct {
	// The fields of this first group never change, or are safe for use from any goroutine.
	catacomb  catacomb.Catacomb
	owner     machine.Owner
	ownerTags instance.Tags
	environ   environs.Environ
	backend   Backend
	around    func(context.Context, Call, func() error) error
	logger    loggo.Logger
	gauges    *gauges

	// The loop sets these two before any background work begins. ctx ends when the task does, and
	// pages is nil unless the machines are loaded in pages.
	ctx   context.Context
	pages pagedBackend

	background  sync.WaitGroup
	newSettings chan taskSettings

	// inbox carries functions from background work to the loop, which runs them. That is the only
	// way for such work to touch the fields below, so they need no lock.
	inbox chan func()

	settings taskSettings
	index

	// waiting has the machines that wait for a time, such as that of their next try.
	waiting deadlines.Queue[machine.ID]

	exchange exchange
	starts   starts
	destroys destroys
	sweeps   sweeps

	volumesBeingDestroyed map[instance.VolumeID]bool

	zones      zones
	consoles   consoles
	pacer      pacer
	suspension suspension
}

func newTask(c Config, owner machine.Owner, environ environs.Environ, settings taskSettings, g *gauges) *task {
	t := &task{
		owner:       owner,
		ownerTags:   settings.ownerTags(owner),
		environ:     environ,
		backend:     c.Backend,
		around:      c.Around,
		logger:      c.Logger,
		gauges:      g,
		newSettings: make(chan taskSettings),
		inbox:       make(chan func(), inboxSize),
		settings:    settings,
		index:       newIndex(),
		destroys:    newDestroys(),
		sweeps:      newSweeps(),
		zones:       newZones(),

		volumesBeingDestroyed: map[instance.VolumeID]bool{},
	}
	if t.around == nil {
		t.around = func(_ context.Context, _ Call, proceed func() error) error { return proceed() }
	}
	t.suspension.reset(settings.Model.Suspension != "")
	return t
}

// Kill asks the task to stop.
func (t *task) Kill() { t.catacomb.Kill(nil) }

// Wait returns once the task, and all its background work, has stopped.
func (t *task) Wait() error { return t.catacomb.Wait() }

// loop takes in one event, begins all that the event has made possible, and waits for the next.
func (t *task) loop(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer t.background.Wait()
	defer cancel()
	t.ctx = ctx

	machines, err := t.beginLoad()
	if err != nil {
		return errors.Trace(err)
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-t.catacomb.Dying():
			return t.catacomb.ErrDying()
		case event, ok := <-machines.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			t.machinesChanged(event)
		case settings := <-t.newSettings:
			t.settingsChanged(settings)
		case finish := <-t.inbox:
			finish()
			t.drainInbox()
		case <-timer.C:
		}

		now := time.Now()
		t.dispatch(now)
		timer.Reset(t.nextWakeUp(now).Sub(now))
		t.gauges.setDepths(t.depths())
	}
}

// drainInbox finishes all background work that has ended, so that it shares the next commit.
func (t *task) drainInbox() {
	for len(t.inbox) > 0 {
		finish := <-t.inbox
		finish()
	}
}

// dispatch begins all that can begin now. Destroys come before starts, so that they never queue
// behind them when the cloud throttles calls.
func (t *task) dispatch(now time.Time) {
	for _, id := range t.waiting.Due(now) {
		t.reconsider(t.machines[id])
	}
	t.dispatchListing(now)
	t.dispatchDestroys(now)
	t.dispatchPowerSwitches()
	t.dispatchStarts(now)
	t.prepareStarts(now)
	t.dispatchConsoles(now)
	t.dispatchExchange()
}

// nextWakeUp returns when time alone gives the task something to do.
func (t *task) nextWakeUp(now time.Time) time.Time {
	if t.waiting.Len() > 0 && !t.waiting.Next().After(now) {
		return now
	}

	// A call that is overdue is held up by something other than time. The end of that wakes the
	// loop, so only times in the future count.
	wakeUp := now.Add(t.settings.Model.Config.SweepInterval)
	for _, at := range []time.Time{t.waiting.Next(), t.pacer.next, t.nextSweep(), t.sweeps.backOffEnds, t.consoles.next} {
		if at.After(now) && at.Before(wakeUp) {
			wakeUp = at
		}
	}
	return wakeUp
}

// inBackground runs work in another goroutine. The loop then runs the function that work returns.
func (t *task) inBackground(work func() (finish func())) {
	t.background.Go(func() {
		finish := work()
		// Work that was cut off by the task's end says nothing about the cloud.
		if t.ctx.Err() != nil {
			return
		}
		t.sendToLoop(finish)
	})
}

// sendToLoop has the loop run a function, unless the task ends first.
func (t *task) sendToLoop(fn func()) {
	select {
	case t.inbox <- fn:
	case <-t.ctx.Done():
	}
}

// reconsider decides what a machine needs next, and sets that in motion. It does nothing while an
// operation on the machine is in flight, because the end of each operation calls it again.
func (t *task) reconsider(e *entry) {
	if e.removed || e.inFlight() {
		return
	}
	next, until := decide(e, circumstances{
		retry:         t.settings.retry,
		honoursTokens: t.honoursTokens(),
		listsFail:     t.sweeps.failures > 1,
		now:           time.Now(),
	})

	// A machine that already waits for the right thing keeps its place.
	alreadyQueued := next == stepStart && e.phase == queued
	alreadyAwaitsList := next == stepList && e.phase == awaitingList
	if alreadyQueued || alreadyAwaitsList {
		return
	}

	t.stopWaiting(e)
	e.phase = idle
	switch next {
	case stepNone:
	case stepWait:
		t.waiting.Set(e.ID, until)
	case stepList:
		t.sweeps.awaitList(e)
	case stepStart:
		t.starts.enqueue(e)
	case stepGiveUp:
		t.commitFor(e, provision.Fail{Machine: e.ID, Token: e.Attempt.Token, FailureCount: e.Tries.Failed, Final: true}, nil)
	case stepSwitchPower:
		t.enqueuePowerSwitch(e)
	case stepRelease:
		t.release(e)
	}
}

// stopWaiting ends a machine's wait for a time, for its turn to start, or for a list.
func (t *task) stopWaiting(e *entry) {
	t.waiting.Cancel(e.ID)
	t.starts.dequeue(e)
	delete(t.sweeps.awaiting, e)
}

// honoursTokens reports whether the cloud makes at most one instance for each token, however often
// a start is repeated.
func (t *task) honoursTokens() bool {
	broker, ok := t.environ.(environs.Idempotent)
	return ok && broker.HonoursTokens()
}
