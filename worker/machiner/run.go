package machiner

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

const (
	// stableUptime is how long run must stay up to count as no longer failing.
	stableUptime = 10 * time.Second

	firstRestartDelay = 250 * time.Millisecond
	maxRestartDelay   = time.Minute
)

// restartBackoff paces the starts of run. The zero value allows a start at once.
type restartBackoff struct {
	delay     time.Duration
	notBefore time.Time
}

// noteEnd delays the next start. The delay doubles for as long as run does not reach stableUptime.
func (b *restartBackoff) noteEnd(uptime time.Duration) {
	if b.delay == 0 || uptime >= stableUptime {
		b.delay = firstRestartDelay
	} else {
		b.delay = min(2*b.delay, maxRestartDelay)
	}
	b.notBefore = time.Now().Add(b.delay)
}

// isSingleUse reports whether run may start only once, after which the machine is replaced.
func (w *workload) isSingleUse() bool {
	return w.spec.Instructions.OnExit == work.Replace
}

// advanceRun keeps the script run running or, on a single-use machine, sees it to its one end.
func (w *workload) advanceRun(ctx context.Context) {
	run := &w.status.report.Run
	if w.spec.kit.Run == "" || run.Final {
		return
	}

	progress := w.host.Progress(work.Run)
	if w.spec.Instructions.PoweringOff || !w.pausedAt.IsZero() {
		w.advancePause(progress)
		return
	}
	if progress.Running() {
		w.noteRunIsUp(progress)
		return
	}
	if w.endNeedsHandling(progress) {
		w.handleRunEnd(progress)
	}

	if run.Final || !w.isAlive() || w.spec.Instructions.AwaitsBoot {
		return
	}
	if !hasPassed(w.restarts.notBefore) {
		w.stepAgainAt(w.restarts.notBefore)
		return
	}
	isFirstStart := progress.Begun.IsZero()
	w.startRun(ctx, isFirstStart)
}

// advancePause ends run as a drain would, for a machine that is to be halted. That end is no failure. If the halt
// is called off, run starts again.
func (w *workload) advancePause(progress work.Progress) {
	if progress.Running() {
		if w.pausedAt.IsZero() {
			w.pausedAt = time.Now()
			w.host.Stop(work.Run)
		}
		w.enforceDeadline(work.Run, w.pausedAt.Add(w.spec.Instructions.DrainTimeout))
		return
	}

	w.pausedAt = time.Time{}
	w.handledRunBegun = progress.Begun
	w.status.report.Run.Status = machine.RunStopped
	if !w.spec.Instructions.PoweringOff {
		w.stepAgainAt(time.Now())
	}
}

// noteRunIsUp clears the message about run's last failure once run has been up for stableUptime.
func (w *workload) noteRunIsUp(progress work.Progress) {
	run := &w.status.report.Run
	run.Status = machine.RunRunning
	if run.Message == "" {
		return
	}

	stableAt := progress.Begun.Add(stableUptime)
	if hasPassed(stableAt) {
		run.Message = ""
	} else {
		w.stepAgainAt(stableAt)
	}
}

// endNeedsHandling reports whether run has ended in a way that the status does not show yet.
func (w *workload) endNeedsHandling(progress work.Progress) bool {
	if progress.Ended.IsZero() {
		return false
	}
	wasPaused := w.status.report.Run.Status == machine.RunStopped
	isNewEnd := !progress.Begun.Equal(w.handledRunBegun) && !wasPaused

	// If on-exit changes to replace while run waits for its restart, the last end becomes final.
	becomesFinal := w.isSingleUse() && w.stoppedAt.IsZero()
	return isNewEnd || becomesFinal
}

func (w *workload) handleRunEnd(progress work.Progress) {
	w.handledRunBegun = progress.Begun
	w.restarts.noteEnd(progress.Ended.Sub(progress.Begun))
	if progress.WasBusy {
		w.status.report.WasBusy = true
	}

	run := &w.status.report.Run
	wasStopped := !w.stoppedAt.IsZero()
	run.Final = w.isSingleUse() && !wasStopped
	switch {
	case wasStopped:
		run.Status = machine.RunStopped
	case progress.Lost && !run.Final:
		// A reboot is no fault of the script, so the script starts again at once.
		run.Status = machine.RunPending
		w.restarts.notBefore = time.Now()
	case progress.Failure != "":
		run.Status = machine.RunFailed
		run.Message = describeFailure(work.Run, progress)
	default:
		run.Status = machine.RunExited
		run.Message = ""
	}
}

// startRun starts run. A start that fails counts as a run that has failed at once.
func (w *workload) startRun(ctx context.Context, isFirstStart bool) {
	run := &w.status.report.Run
	if err := w.launchRun(ctx, isFirstStart); err != nil {
		run.Status = machine.RunFailed
		run.Message = text.Line("cannot start run: " + err.Error())
		run.Final = w.isSingleUse()
		w.restarts.noteEnd(0)
		w.stepAgainAt(w.restarts.notBefore)
		return
	}

	run.Status = machine.RunRunning
	if !isFirstStart {
		run.Restarts++
	}
	// The next step sees run up, and sets the time at which its last failure is forgotten.
	w.stepAgainAt(time.Now())
}

func (w *workload) launchRun(ctx context.Context, isFirstStart bool) error {
	kit := w.spec.kit
	if kit.Withheld != "" {
		return errors.New(kit.Withheld)
	}
	if isFirstStart && kit.User != "" {
		if err := w.host.GrantAccess(kit.User, kit.Files); err != nil {
			return err
		}
	}
	return w.host.Start(ctx, w.newLaunch(work.Run, kit.Run))
}
