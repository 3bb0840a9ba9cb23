package simulation_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// An episode is a fault that lasts, with the work and the commands that make it matter. Faults
// that are drawn call by call hardly ever line up like that by themselves.
func (w *world) episode(c choice) {
	episode := choose(&c,
		w.partition, w.partition, w.blindList, w.freeze, w.restoreBeside, w.refuseDestroys, w.loseStarts, w.reuseID, w.answerLate)
	episode(c)
}

// poolMachines returns the pool's machines and containers that are alive and have an instance.
func (w *world) poolMachines() []inventory.Machine {
	return slices.DeleteFunc(w.Machines(), func(m inventory.Machine) bool {
		return m.Pool == "" || m.Life != machine.Alive || m.Instance.ID == ""
	})
}

// beginJobs has none, some or all of the pool's machines begin a job, and lets their agents say so.
func (w *world) beginJobs(c *choice) {
	every := choose(c, 1, 1, 2, 0)
	for i, m := range w.poolMachines() {
		if every > 0 && i%every == 0 {
			w.Host(m.Instance.ID).SetBusy(true)
			w.notef("machine %s begins a job", m.ID)
		}
	}
	w.pass(time.Second)
}

// maybeShrink has the pool begin to drain machines, or leaves it alone.
func (w *world) maybeShrink(c *choice) {
	choose(c, func(choice) {}, func(choice) {}, w.roll, func(choice) { w.scaleTo(0) }, func(choice) { w.scaleTo(1) })(0)
	w.pass(time.Second)
}

// cutOff stops the agents of some or all instances, and returns what lets them back.
func (w *world) cutOff(c *choice) (reconnect func()) {
	every := choose(c, 1, 1, 2, 3)
	var away []instance.ID
	for i, in := range w.Cloud.Instances() {
		if i%every == 0 {
			away = append(away, in.ID)
			w.StopAgent(in.ID)
		}
	}
	w.notef("cut off %v", away)
	return func() {
		w.notef("the network is back")
		for _, id := range away {
			w.StartAgent(id)
		}
	}
}

// during changes the weather for as long as something takes.
func (w *world) during(change func(*weather), something func()) {
	before := w.forecast()
	next := before
	change(&next)
	w.setWeather(next)
	something()
	w.setWeather(before)
}

func (w *world) partition(c choice) {
	w.beginJobs(&c)
	w.maybeShrink(&c)
	reconnect := w.cutOff(&c)
	w.pass(choose(&c, 10*time.Second, stopTimeout+10*time.Second, busyTimeout+time.Minute))
	reconnect()
}

// blindList has the cloud list nothing for two sweeps, and then the agents be away for a while.
func (w *world) blindList(c choice) {
	w.beginJobs(&c)
	w.during(func(now *weather) { now.listsEmpty = true }, func() {
		w.pass(2 * sweepInterval)
		reconnect := w.cutOff(&c)
		w.pass(choose(&c, 10*time.Second, 3*sweepInterval))
		reconnect()
	})
}

// freeze stops the controller while agents are away, and lets them back before it wakes.
func (w *world) freeze(c choice) {
	w.beginJobs(&c)
	w.maybeShrink(&c)
	reconnect := w.cutOff(&c)
	w.pass(6 * time.Second)
	lasts := choose(&c, time.Minute, 6*time.Minute)
	w.notef("the controller is frozen for %v", lasts)
	w.noteAbsence(lasts)
	w.Freeze(lasts, choose(&c, reconnect, func() {}))
	w.pass(10 * time.Second)
	reconnect()
}

// restoreBeside runs a restored copy beside the original, and has a user try to tidy it up.
func (w *world) restoreBeside(c choice) {
	w.beginJobs(&c)
	w.maybeShrink(&c)
	w.notef("a restored copy starts")
	restored := w.RestoreCopy()
	w.pass(busyTimeout + time.Minute)
	ctx := w.t.Context()
	if m := choose(&c, restored.Machines()...); m.ID != "" {
		_, err := restored.Model().RemoveMachines(ctx, []machine.ID{m.ID}, state.RemoveOptions{Force: true})
		w.tolerate(err)
	}
	_, err := restored.Model().RetryMachines(ctx, nil, state.RetryOptions{})
	w.tolerate(err)
	if kept := restored.Loose(harvest.Kept); len(kept) > 0 {
		w.tolerate(restored.Model().DestroyLoose(ctx, kept))
	}
	w.pass(sweepInterval)
	restored.Crash()
	w.notef("the restored copy stops")
}

// refuseDestroys has a single-use pool do jobs on a cloud that destroys nothing.
func (w *world) refuseDestroys(c choice) {
	w.declare("run: job 2s, on-exit: replace")
	w.during(func(now *weather) { now.destroysFail = true }, func() { w.pass(choose(&c, 30*time.Second, 2*time.Minute)) })
	w.declare("run: one, containers: [{count: 1}]")
}

// loseStarts has every start make an instance, whose agent is slow, and then fail.
func (w *world) loseStarts(c choice) {
	w.setMaxInstances(choose(&c, "4", "6"))
	w.MuteNewAgents(true)
	w.during(func(now *weather) { now.startsLost = true }, func() {
		w.add(c)
		w.pass(30 * time.Second)
	})
	w.MuteNewAgents(false)
}

// reuseID has an instance vanish, another be started, and the first one's machine be removed.
func (w *world) reuseID(c choice) {
	hosts := slices.DeleteFunc(w.Machines(), func(m inventory.Machine) bool { return m.ID.Host() != "" || m.Instance.ID == "" })
	m := choose(&c, hosts...)
	if m.ID == "" {
		return
	}
	w.during(func(now *weather) { *now = weather{} }, func() {
		w.pass(calmFor)
		w.Cloud.Vanish(m.Instance.ID)
		w.notef("%s vanishes", m.Instance.ID)
		choose(&c, w.add, w.plant)(c)
		w.pass(choose(&c, time.Second, 5*time.Second, time.Minute))
		w.removeMachine(m.ID, state.RemoveOptions{Force: choose(&c, true, false)})
		w.pass(stopTimeout + time.Second)
	})
}

// answerLate asks a question, lets the model change, and only then says yes.
func (w *world) answerLate(c choice) {
	answer := choose(&c, w.askToApply, w.askToScale, w.askToRemove)(&c)
	choose(&c, func(choice) { w.scaleTo(mostCount) }, w.addContainer)(c)
	w.pass(choose(&c, 0, 10*time.Second))
	answer()
}

func (w *world) askToApply(*choice) (answer func()) {
	f := w.fleet("count: 1, run: one, containers: [{count: 1}]")
	shown, err := w.State().Apply(w.t.Context(), f, state.ApplyOptions{DryRun: true})
	w.tolerate(err)
	losses := fleet.Losses(shown.Changes)
	return func() {
		applied, err := w.State().Apply(w.t.Context(), f, state.ApplyOptions{Destroy: losses != "", Shown: losses})
		w.tolerate(err)
		w.notef("a late answer to an apply: committed: %v", applied.Committed)
		for _, change := range applied.Changes {
			wasShown := slices.ContainsFunc(shown.Changes, func(c fleet.Change) bool { return slices.Equal(c.Details, change.Details) })
			if applied.Committed && change.Destroys && !wasShown {
				w.breachf(noWorkLost, "an apply did what its question had not shown: %v", change.Details)
			}
		}
	}
}

func (w *world) askToScale(*choice) (answer func()) {
	shown := int32(w.Summary().Pools[0].Count)
	return func() {
		before := w.Summary().Pools[0].Count
		err := w.Model().ScalePool(w.t.Context(), "web", 1, &shown)
		w.notef("a late answer to a scale-down from %d: %v", shown, err)
		if err == nil && before > max(1, int(shown)) {
			w.breachf(noWorkLost, "a question about a pool of %d scaled down one of %d", shown, before)
		}
		w.tolerateChanged(err)
	}
}

func (w *world) askToRemove(c *choice) (answer func()) {
	ids := []machine.ID{choose(c, w.Machines()...).ID}
	shown, err := w.Model().RemoveMachines(w.t.Context(), ids, state.RemoveOptions{DryRun: true})
	if w.tolerate(err); err != nil {
		return func() {}
	}
	return func() {
		for _, r := range w.removeMachine(ids[0], state.RemoveOptions{Shown: &state.Shown{Removals: shown}}) {
			if !slices.ContainsFunc(shown, func(s state.Removal) bool { return s.Machine == r.Machine }) {
				w.breachf(noWorkLost, "machine %s was removed by a question that had not named it", r.Machine)
			}
		}
	}
}

func (w *world) tolerateChanged(err error) {
	if !errors.Is(err, state.ErrChanged) {
		w.tolerate(err)
	}
}

func (w *world) powerOff(c choice) {
	if id := choose(&c, w.Machines()...).Instance.ID; id != "" {
		w.notef("%s is powered off", id)
		w.change(func() { w.everOff = true })
		w.PowerOff(id)
	}
}

func (w *world) fleet(keys string) fleet.Fleet {
	file := fmt.Sprintf("model: default\npools: {web: {min-ready: 5s, busy-timeout: %v, teardown: ok 1s, %s}}", busyTimeout, keys)
	f, err := fleet.Parse("fleet.yaml", []byte(file), nil)
	w.Must(err)
	return f
}
