package machiner

import (
	"context"
	"maps"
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

// A brief is all that a workload is told.
type brief struct {
	provision.Self
	kit work.Kit
}

// A standing is all that a workload tells.
type standing struct {
	report inventory.Report

	// drained is set once a dying machine's scripts have all ended.
	drained bool
}

// A workload runs a machine's scripts in their order. What it must not forget is the
// host's to remember, so it can be restarted at any moment.
type workload struct {
	catacomb  catacomb.Catacomb
	host      Host
	briefs    chan brief
	standings chan standing

	brief
	standing
	placed, setUp bool

	// Neither of these is tried again: each try would change the record, and so bring the next.
	misplaced   error
	unstartable map[work.Source]error

	restarts restarts

	// stopped is when the scripts were told to stop, and cutShort is set if the machine was busy then.
	stopped  time.Time
	cutShort bool

	// again is when the step under way wants another.
	again time.Time
}

func startWorkload(host Host, poll time.Duration, first brief) (*workload, error) {
	w := &workload{host: host, brief: first, briefs: make(chan brief, 1), standings: make(chan standing, 1), unstartable: map[work.Source]error{}}
	w.report = inventory.Report{Status: machine.AgentPending, Run: first.Machine.Run}
	return w, loop.Start(&w.catacomb, func(ctx context.Context) error {
		alarm := time.NewTimer(option.Never)
		defer alarm.Stop()
		for told := (standing{}); ; alarm.Stop() {
			if w.again = time.Now().Add(option.Never); poll > 0 && w.Machine.Pool != "" {
				w.again = time.Now().Add(poll)
			}
			if w.step(ctx); w.standing != told && ctx.Err() == nil {
				told = w.standing
				offer(w.standings, told)
			}
			alarm.Reset(time.Until(w.again))
			select {
			case <-w.catacomb.Dying():
				return w.catacomb.ErrDying()
			case w.brief = <-w.briefs:
			case <-host.Changes():
			case <-alarm.C:
			}
		}
	})
}

func (w *workload) Kill()       { w.catacomb.Kill(nil) }
func (w *workload) Wait() error { return w.catacomb.Wait() }

func (w *workload) step(ctx context.Context) {
	if w.setUp {
		w.serve(ctx)
	} else if w.setUp = w.prepare(ctx); w.setUp {
		w.say(machine.AgentStarted, "")
		w.again = time.Now() // that is told first, and run is started meanwhile
	}
	// Work that has ended cannot be busy, whatever file it has left.
	w.report.Busy = w.Machine.Pool != "" && !w.report.Run.Final && w.report.Status != machine.AgentFailed && w.host.Busy()
	w.report.WasBusy = w.report.WasBusy || w.report.Busy || w.Machine.WasBusy
	if w.Machine.Life == machine.Dying {
		w.drained = w.drain(ctx)
	}
}

func (w *workload) leaving() bool { return w.Machine.Life != machine.Alive }

func (w *workload) say(status machine.AgentStatus, message string) {
	w.report.Status, w.report.Message = status, text.Line(message)
}

// reached reports whether a time has come, and otherwise asks for a step then.
func (w *workload) reached(at time.Time) bool {
	if time.Now().Before(at) && at.Before(w.again) {
		w.again = at
	}
	return !time.Now().Before(at)
}

func (w *workload) launch(source work.Source, script work.Script) work.Launch {
	l := work.Launch{
		Source: source, Script: script, Env: w.Machine.Environment(w.Instructions.Model, w.kit.Recipe), Once: true,
		Secrets: w.kit.Masked,
	}
	if source == work.Run {
		l.User, l.Once = w.kit.User, w.Instructions.OnExit == work.Replace
		maps.Copy(l.Env, w.kit.Secrets)
	} else {
		maps.Copy(l.Env, w.kit.SetupSecrets)
	}
	return l
}

// runOnce takes a script that runs once a step further. It reports whether that has
// ended, and how it failed.
func (w *workload) runOnce(ctx context.Context, source work.Source, script work.Script, limit time.Duration) (ended bool, failure string) {
	p := w.host.Look(source)
	if p.Begun.IsZero() {
		if w.unstartable[source] == nil {
			w.unstartable[source] = w.host.Start(ctx, w.launch(source, script))
		}
		if err := w.unstartable[source]; err != nil {
			return true, "cannot start " + string(source) + ": " + err.Error()
		}
		p = w.host.Look(source)
	}
	if p.Running() && !w.killAt(p.Begun.Add(limit), source) {
		return false, ""
	}
	if p.Running() || (p.Failure != "" && !p.Lost && p.Ended.Sub(p.Begun) >= limit) {
		p.Failure = "did not end within " + option.FormatDuration(limit)
	}
	return true, explain(source, p)
}

// killAt kills a script once a time has come. It reports whether to give up on its end,
// which a hung mount can hold off for ever.
func (w *workload) killAt(at time.Time, source work.Source) bool {
	const patience = 10 * time.Second
	if w.reached(at) {
		w.host.Kill(source)
	}
	return w.reached(at.Add(patience))
}

// explain says how a script failed, if it did.
func explain(source work.Source, p work.Progress) string {
	switch {
	case p.Failure == "":
		return ""
	case p.LastLines == "":
		return text.Line(string(source) + " " + p.Failure)
	}
	return text.Line(string(source) + " " + p.Failure + ": " + p.LastLines)
}

// prepare reports whether the files are in place and setup has succeeded.
func (w *workload) prepare(ctx context.Context) bool {
	if !w.Instructions.Scripted {
		return true
	}
	begun := !w.host.Look(work.Setup).Begun.IsZero()
	if w.leaving() && !begun {
		return w.kit.Setup == ""
	}
	if !w.placed {
		w.placed, w.misplaced = true, w.host.Place(w.kit.Files)
	}
	switch {
	case w.misplaced != nil:
		w.say(machine.AgentFailed, w.misplaced.Error())
		return false
	case w.kit.Setup == "":
		return true
	case w.kit.Withheld != "" && !begun:
		w.say(machine.AgentFailed, w.kit.Withheld)
		return false
	}
	ended, failure := w.runOnce(ctx, work.Setup, w.kit.Setup, w.Instructions.SetupTimeout)
	switch {
	case !ended:
		w.say(machine.AgentPending, "setup is running")
	case failure != "":
		w.say(machine.AgentFailed, failure)
	}
	return ended && failure == ""
}
