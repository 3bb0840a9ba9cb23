package machiner

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// announceDrain lets a dying machine's scripts know that it is to go. If that fails, as on a full disk,
// the next step tries again. The removal does not wait for that, since it might then never end.
func (w *workload) announceDrain() {
	if w.spec.Instructions.Scripted && !w.drainAnnounced {
		w.drainAnnounced = w.host.AnnounceDrain() == nil
	}
}

// advanceDrain takes a dying machine a step towards its end, and reports whether all its scripts
// have ended. In this order, it:
//
//  1. waits while the machine is busy or has containers;
//  2. sends setup and run SIGTERM, and SIGKILL after drain-timeout;
//  3. runs teardown, for at most drain-timeout.
func (w *workload) advanceDrain(ctx context.Context) (drained bool) {
	if w.stoppedAt.IsZero() {
		if w.mustWaitBeforeStopping() {
			return false
		}
		w.stopScripts()
	}

	for _, source := range []work.Source{work.Setup, work.Run} {
		ended := w.advanceStop(source)
		if !ended {
			w.setDrainMessage("waiting for " + string(source) + " to end, for at most drain-timeout")
			return false
		}
	}
	if run := &w.status.report.Run; run.Status == machine.RunRunning {
		run.Status = machine.RunStopped
	}

	return w.advanceTeardown(ctx)
}

// mustWaitBeforeStopping reports whether a dying machine's scripts must be left running for now.
// The controller alone ends the wait for a busy machine, by sending a BusyTimeLeft of zero.
func (w *workload) mustWaitBeforeStopping() bool {
	instructions := w.spec.Instructions
	runnerIsUp := instructions.AwaitsRunner && w.host.Progress(work.Run).Running()
	isBusy := w.status.report.Busy || instructions.HostBusy || runnerIsUp
	return (isBusy && instructions.BusyTimeLeft > 0) || w.spec.Containers > 0
}

func (w *workload) stopScripts() {
	w.stoppedAt = time.Now()
	w.stoppedWhileBusy = w.status.report.Busy
	w.host.Stop(work.Setup)
	w.host.Stop(work.Run)
}

// advanceStop kills a script that has outlasted its SIGTERM by drain-timeout. It reports whether
// the script has ended, or has been given up on.
func (w *workload) advanceStop(source work.Source) (ended bool) {
	if !w.spec.Instructions.Scripted || !w.host.Progress(source).Running() {
		return true
	}
	return w.enforceDeadline(source, w.stoppedAt.Add(w.spec.Instructions.DrainTimeout))
}

// advanceTeardown takes teardown a step further, and reports whether it has ended or is not needed.
// A teardown that fails is reported, but holds nothing up.
func (w *workload) advanceTeardown(ctx context.Context) (ended bool) {
	if !w.needsTeardown() {
		if w.stoppedWhileBusy {
			w.setDrainMessage("its work has been ended")
		}
		return true
	}

	instructions := w.spec.Instructions
	ended, failure := w.advanceOneShot(ctx, work.Teardown, instructions.Teardown, instructions.DrainTimeout)
	if !ended {
		w.setDrainMessage("teardown is running")
		return false
	}
	w.setMessage(failure)
	return true
}

// needsTeardown is false for a machine whose setup never began, since there is nothing to undo.
func (w *workload) needsTeardown() bool {
	if w.spec.Instructions.Teardown == "" {
		return false
	}
	return w.setupDone || w.hasBegun(work.Setup)
}

// setDrainMessage says what the drain is doing. If the drain has cut a job short, the message says
// so, because that must not read like a job that has finished.
func (w *workload) setDrainMessage(message string) {
	if w.stoppedWhileBusy {
		message = inventory.CutShortPrefix + message
	}
	w.setMessage(message)
}
