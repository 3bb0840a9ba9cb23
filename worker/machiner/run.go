package machiner

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

const (
	// A run that has stayed up for steady is no longer failing.
	steady = 10 * time.Second

	firstPause, longestPause = 250 * time.Millisecond, time.Minute
)

// restarts paces the starts of run.
type restarts struct {
	// seen is when the start began whose end has been noted.
	seen  time.Time
	pause time.Duration
	next  time.Time
}

// after notes the end of a run that lasted so long.
func (r *restarts) after(lasted time.Duration) {
	if r.pause = min(2*r.pause, longestPause); r.pause == 0 || lasted >= steady {
		r.pause = firstPause
	}
	r.next = time.Now().Add(r.pause)
}

// serve keeps run running, or sees it to its one end.
func (w *workload) serve(ctx context.Context) {
	run := &w.report.Run
	if w.kit.Run == "" || run.Final {
		return
	}
	p := w.host.Look(work.Run)
	if ended := !p.Ended.IsZero(); ended && (!p.Begun.Equal(w.restarts.seen) || (w.Instructions.OnExit == work.Replace && w.stopped.IsZero())) {
		w.noteEnd(p)
	}
	if !p.Running() && !run.Final && !w.leaving() && w.reached(w.restarts.next) {
		w.startRun(ctx, p.Begun.IsZero())
		return
	}
	if p.Running() {
		if run.Status = machine.RunRunning; run.Message != "" && w.reached(p.Begun.Add(steady)) {
			run.Message = ""
		}
	}
}

func (w *workload) noteEnd(p work.Progress) {
	run := &w.report.Run
	w.restarts.seen, run.Final = p.Begun, w.Instructions.OnExit == work.Replace
	w.restarts.after(p.Ended.Sub(p.Begun))
	w.report.WasBusy = w.report.WasBusy || p.WasBusy
	switch {
	case !w.stopped.IsZero():
		run.Status, run.Final = machine.RunStopped, false
	case p.Lost && !run.Final:
		run.Status, w.restarts.next = machine.RunPending, time.Now() // a reboot is no fault of its own
	case p.Failure != "":
		run.Status, run.Message = machine.RunFailed, explain(work.Run, p)
	default:
		run.Status, run.Message = machine.RunExited, ""
	}
}

func (w *workload) startRun(ctx context.Context, first bool) {
	run, failure := &w.report.Run, w.kit.Withheld
	if failure == "" {
		var err error
		if first && w.kit.User != "" {
			err = w.host.Admit(w.kit.User, w.kit.Files)
		}
		if err == nil {
			err = w.host.Start(ctx, w.launch(work.Run, w.kit.Run))
		}
		if err != nil {
			failure = err.Error()
		}
	}
	if failure != "" {
		run.Status, run.Message, run.Final = machine.RunFailed, text.Line("cannot start run: "+failure), w.Instructions.OnExit == work.Replace
		w.restarts.after(0)
		w.reached(w.restarts.next)
		return
	}
	if !first {
		run.Restarts++
	}
	run.Status, w.again = machine.RunRunning, time.Now()
}

// drain ends the scripts of a dying machine, once nothing holds it, and reports whether they all have.
func (w *workload) drain(ctx context.Context) bool {
	if w.stopped.IsZero() {
		if held := w.report.Busy || w.Instructions.HostBusy; (held && w.Instructions.Patience > 0) || w.Containers > 0 {
			return false
		}
		w.stopped = time.Now()
		w.cutShort = w.report.Busy
		w.host.Stop(work.Setup)
		w.host.Stop(work.Run)
	}
	for _, source := range []work.Source{work.Setup, work.Run} {
		if w.Instructions.Scripted && w.host.Look(source).Running() && !w.killAt(w.stopped.Add(w.Instructions.DrainTimeout), source) {
			w.sayDraining("waiting for " + string(source) + " to end, for at most drain-timeout")
			return false
		}
	}
	if w.report.Run.Status == machine.RunRunning {
		w.report.Run.Status = machine.RunStopped
	}
	if w.Instructions.Teardown == "" || (!w.setUp && w.host.Look(work.Setup).Begun.IsZero()) {
		if w.cutShort {
			w.sayDraining("its work has been ended")
		}
		return true
	}
	ended, failure := w.runOnce(ctx, work.Teardown, w.Instructions.Teardown, w.Instructions.DrainTimeout)
	if w.say(w.report.Status, failure); !ended {
		w.sayDraining("teardown is running")
	}
	return ended
}

// sayDraining says what a drain is doing. A job that is cut short must not read like one that has finished.
func (w *workload) sayDraining(message string) {
	if w.cutShort {
		message = "it was still busy at busy-timeout; " + message
	}
	w.say(w.report.Status, message)
}
