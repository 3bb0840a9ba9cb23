package machiner

import (
	"context"
	"time"

	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/loop"
)

// A workSpec is all that the machiner tells its workload.
type workSpec struct {
	provision.Self

	// kit is the zero value for a machine without scripts.
	kit work.Kit
}

// A workStatus is all that a workload tells its machiner.
type workStatus struct {
	report inventory.Report

	// drained is set once all the scripts of a dying machine have ended.
	drained bool
}

// latest is a channel that keeps only the newest unread value, so its sender never waits.
type latest[T any] chan T

func newLatest[T any]() latest[T] {
	return make(latest[T], 1)
}

// put replaces any unread value. Only one goroutine may put to a channel.
func (l latest[T]) put(value T) {
	select {
	case <-l:
	default:
	}
	l <- value
}

// A workload is the worker that takes a machine through its scripts: setup (setup.go), then run
// (run.go), and teardown when the machine is dying (drain.go).
//
// It works in steps, none of which waits for a script. The host remembers all that must not be
// forgotten, such as which scripts have begun, so a workload can be restarted at any moment.
type workload struct {
	catacomb     catacomb.Catacomb
	host         Host
	inUse        func() bool
	pollInterval time.Duration

	specs    latest[workSpec]
	statuses latest[workStatus]

	spec   workSpec
	status workStatus

	// nextStepAt is when the next step is taken, unless something happens sooner. See stepAgainAt.
	nextStepAt time.Time

	// setupDone is set once the files are in place and setup has succeeded.
	setupDone bool

	// Placing the files, and starting setup or teardown, is tried only once. Each further try would
	// change the machine's record, and that change would bring on the next try.
	triedPlacingFiles bool
	placeFilesErr     error
	startErrs         map[work.Source]error

	restarts restartBackoff

	// handledRunBegun is the time at which the last run began whose end has been handled.
	handledRunBegun time.Time

	// pausedAt is when run was told to stop because the machine is to be halted, or zero if it has not been.
	pausedAt time.Time

	// drainAnnounced is set once the drain file has been made.
	drainAnnounced bool

	// stoppedAt is when a dying machine's scripts were told to stop, or zero if they have not been.
	// stoppedWhileBusy is set if the machine was still busy then.
	stoppedAt        time.Time
	stoppedWhileBusy bool
}

func startWorkload(config Config, spec workSpec) (*workload, error) {
	w := &workload{
		host:         config.Host,
		inUse:        config.InUse,
		pollInterval: config.Poll,
		specs:        newLatest[workSpec](),
		statuses:     newLatest[workStatus](),
		spec:         spec,
		// The status of run goes on from the record, so that its restarts are still counted.
		status:    workStatus{report: inventory.Report{Status: machine.AgentPending, Run: spec.Machine.Run}},
		startErrs: map[work.Source]error{},
	}
	if err := loop.Start(&w.catacomb, w.loop); err != nil {
		return nil, err
	}
	return w, nil
}

// Kill asks the workload to stop. The machine's scripts keep running.
func (w *workload) Kill() { w.catacomb.Kill(nil) }

// Wait returns once the workload has stopped.
func (w *workload) Wait() error { return w.catacomb.Wait() }

func (w *workload) loop(ctx context.Context) error {
	timer := time.NewTimer(option.Never)
	defer timer.Stop()

	var lastSent workStatus
	for {
		w.nextStepAt = time.Now().Add(w.idleInterval())
		w.step(ctx)

		// A step that was cut off by the workload's end may have failed for that reason alone.
		if w.status != lastSent && ctx.Err() == nil {
			lastSent = w.status
			w.statuses.put(w.status)
		}

		timer.Reset(time.Until(w.nextStepAt))
		select {
		case <-w.catacomb.Dying():
			return w.catacomb.ErrDying()
		case w.spec = <-w.specs:
		case <-w.host.Changes():
		case <-timer.C:
		}
	}
}

// idleInterval is the time from one step to the next, if nothing asks for a sooner one.
func (w *workload) idleInterval() time.Duration {
	if w.pollInterval > 0 && w.inPool() {
		return w.pollInterval
	}
	return option.Never
}

// stepAgainAt asks for the next step to be no later than a time.
func (w *workload) stepAgainAt(at time.Time) {
	if at.Before(w.nextStepAt) {
		w.nextStepAt = at
	}
}

// step looks at the scripts, does what is due, and updates the status.
func (w *workload) step(ctx context.Context) {
	if w.setupDone {
		w.advanceRun(ctx)
	} else {
		w.setupDone = w.advanceSetup(ctx) && w.setOwners()
		if w.setupDone {
			w.setAgentStatus(machine.AgentStarted, "")
			// Starting run is left to the next step, so that the report need not wait for it.
			w.stepAgainAt(time.Now())
		}
	}

	// The drain file is made before the busy file is read. So a script that makes its busy file, and
	// then finds no drain file, is sure to be waited for.
	isDying := w.spec.Machine.Life == machine.Dying
	if isDying {
		w.announceDrain()
	}
	w.updateBusy()
	w.status.report.InUse = w.inPool() && w.inUse != nil && w.inUse()
	if isDying {
		w.status.drained = w.advanceDrain(ctx)
	}
}

func (w *workload) updateBusy() {
	report := &w.status.report

	// Work that has ended cannot be busy, whatever file it has left.
	workHasEnded := report.Run.Final || report.Status == machine.AgentFailed
	report.Busy = w.inPool() && !workHasEnded && w.host.Busy()
	if report.Busy || w.spec.Machine.WasBusy {
		report.WasBusy = true
	}
}

func (w *workload) setAgentStatus(status machine.AgentStatus, message string) {
	w.status.report.Status = status
	w.setMessage(message)
}

func (w *workload) setMessage(message string) {
	w.status.report.Message = text.Line(message)
}

func (w *workload) inPool() bool {
	return w.spec.Machine.Pool != ""
}

func (w *workload) isAlive() bool {
	return w.spec.Machine.Life == machine.Alive
}

// hasPassed reports whether a time has come.
func hasPassed(at time.Time) bool {
	return !time.Now().Before(at)
}
