package provisioner

import (
	"context"
	"maps"
	"slices"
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
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// settings are what the task follows.
type settings struct {
	provision.Settings
	workers int
	retry   RetryStrategy
}

// A task provisions for one owner. Only its loop touches the fields below inbox.
type task struct {
	catacomb catacomb.Catacomb
	owner    machine.Owner
	tags     instance.Tags
	environ  environs.Environ
	backend  Backend
	around   func(context.Context, Call, func() error) error
	logger   loggo.Logger
	gauges   *gauges

	configured chan settings
	background sync.WaitGroup

	// inbox has what the loop must do about work that ended in the background.
	inbox chan func()

	ctx      context.Context
	settings settings

	index
	waits      deadlines.Queue[machine.ID]
	exchange   exchange
	starts     starts
	destroys   destroys
	sweeps     sweeps
	zones      zones
	pacer      pacer
	suspension suspension
}

func startTask(c Config, owner machine.Owner, environ environs.Environ, s settings, g *gauges) (*task, error) {
	t := &task{
		owner: owner, tags: provision.OwnerTags(s.ControllerUUID, s.Model.UUID, owner),
		environ: environ, backend: c.Backend, around: c.Around, logger: c.Logger, gauges: g, settings: s,
		configured: make(chan settings), inbox: make(chan func(), 256), index: newIndex(),
	}
	if t.around == nil {
		t.around = func(_ context.Context, _ Call, proceed func() error) error { return proceed() }
	}
	t.suspension.restore(s.Model.Suspension != "")
	return t, loop.Start(&t.catacomb, t.loop)
}

func (t *task) Kill()       { t.catacomb.Kill(nil) }
func (t *task) Wait() error { return t.catacomb.Wait() }

// configure hands the task new settings. No work in flight is dropped.
func (t *task) configure(s settings) {
	select {
	case t.configured <- s:
	case <-t.catacomb.Dying():
	}
}

func (t *task) loop(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer t.background.Wait()
	defer cancel()
	t.ctx = ctx

	machines, err := t.backend.WatchMachines(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot watch machines")
	}
	if err := t.catacomb.Add(machines); err != nil {
		return errors.Trace(err)
	}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-t.catacomb.Dying():
			return t.catacomb.ErrDying()
		case event, ok := <-machines.Changes():
			if !ok {
				return loop.ErrWatcherClosed
			}
			t.machinesChanged(event)
		case s := <-t.configured:
			t.settingsChanged(s)
		case finish := <-t.inbox:
			// All that has ended shares the next commit.
			finish()
			for len(t.inbox) > 0 {
				(<-t.inbox)()
			}
		case <-alarm.C:
		}
		now := time.Now()
		t.act(now)
		alarm.Reset(t.nextAlarm(now).Sub(now))
		t.gauges.update(t)
	}
}

// act begins all that can begin now. Destroys come before starts, so that they
// never queue behind them for the cloud's attention.
func (t *task) act(now time.Time) {
	for _, id := range t.waits.Due(now) {
		t.reconsider(t.machines[id])
	}
	t.dispatchSweep(now)
	t.dispatchDestroys(now)
	t.dispatchRevivals()
	t.dispatchStarts(now)
	t.prepareStarts(now)
	t.dispatchExchange()
}

// nextAlarm returns when time alone gives the task something to do. What is
// overdue waits for something else, which will wake the loop itself.
func (t *task) nextAlarm(now time.Time) time.Time {
	alarm := now.Add(t.settings.Model.Config.SweepInterval)
	for _, at := range []time.Time{t.waits.Next(), t.pacer.next, t.nextSweep(), t.sweeps.notBefore} {
		if at.After(now) && at.Before(alarm) {
			alarm = at
		}
	}
	if wait := t.waits.Next(); !wait.IsZero() && !wait.After(now) {
		return now
	}
	return alarm
}

// spawn runs work in the background. The loop then runs what it returns.
func (t *task) spawn(work func() (finish func())) {
	t.background.Go(func() {
		finish := work()
		// What was cut off by the task's end says nothing about the cloud.
		if t.ctx.Err() != nil {
			return
		}
		select {
		case t.inbox <- finish:
		case <-t.ctx.Done():
		}
	})
}

func (t *task) machinesChanged(event watcher.Event[machine.ID]) {
	x := &t.exchange
	if !event.Full {
		x.reload(event.Keys...)
		return
	}
	// Those that it lacks are read too, to learn that they are gone.
	lacking := maps.Clone(t.machines)
	for _, id := range event.Keys {
		delete(lacking, id)
	}
	x.watching, x.backlog = true, slices.AppendSeq(event.Keys, maps.Keys(lacking))
}

func (t *task) settingsChanged(s settings) {
	was := t.settings
	t.settings = s
	t.makeRoom()
	if s.Cloud.Revision != was.Cloud.Revision {
		t.suspension.restore(s.Model.Suspension != "")
		t.zones.forget()
		t.sweeps.notBefore, t.sweeps.failures = time.Time{}, 0
		t.sweeps.soon = t.sweeps.soon || t.sweeps.lastError != ""
	}
	// The first sweep after a pause boots the instances that the pause has left off.
	resumed := was.Model.Paused && !s.Model.Paused
	if s.Model.Life != was.Model.Life || (resumed && !t.sweeps.revived) {
		t.sweeps.soon = true
	}
	if s.Model.Paused != was.Model.Paused || !sameValues(was, s) {
		t.reprieve()
	}
	if !sameValues(was, s) || s.Cloud.Revision != was.Cloud.Revision {
		t.settingsEpoch++
		t.withdrawReady()
		for _, e := range t.machines {
			e.notBefore = time.Time{}
			t.reconsider(e)
		}
	}
}
