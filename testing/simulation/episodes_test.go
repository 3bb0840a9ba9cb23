package simulation_test

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// episode plays a fault that lasts, with the work and the commands that make it matter. Faults
// that are drawn call by call hardly ever line up like that by themselves.
func (w *world) episode(e entropy) {
	play := choose(&e,
		w.partition, w.partition,
		w.emptyLists,
		w.freezeController,
		w.runRestoredCopy,
		w.refuseDestroys,
		w.loseStartReplies,
		w.reuseID,
		w.answerLate,
	)
	play(e)
}

// beginJobs has all, half or none of the pool's machines begin a job, and lets their agents say so.
func (w *world) beginJobs(e *entropy) {
	const none = 0
	everyNth := choose(e, 1, 1, 2, none)
	running := w.machinesWhere(func(m inventory.Machine) bool { return isAliveInPool(m) && m.Instance.ID != "" })
	for i, m := range running {
		if everyNth != none && i%everyNth == 0 {
			w.Host(m.Instance.ID).SetBusy(true)
			w.notef("machine %s begins a job", m.ID)
		}
	}
	w.pass(time.Second)
}

// maybeDrain has the pool begin to drain machines, or leaves it alone.
func (w *world) maybeDrain(e *entropy) {
	change := choose(e,
		doNothing,
		doNothing,
		func() { w.rollPool(0) },
		func() { w.scalePoolTo(0) },
		func() { w.scalePoolTo(1) },
	)
	change()
	w.pass(time.Second)
}

func doNothing() {}

// cutOff keeps the agents of some or all instances away, until reconnect is called.
func (w *world) cutOff(e *entropy) (reconnect func()) {
	everyNth := choose(e, 1, 1, 2, 3)
	var away []instance.ID
	for i, in := range w.Cloud.Instances() {
		if i%everyNth == 0 {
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

// withFaults puts other faults in force for as long as play takes.
func (w *world) withFaults(faults faultSettings, play func()) {
	before := w.currentFaults()
	w.setFaults(faults)
	play()
	w.setFaults(before)
}

// partition cuts agents off: briefly, or for longer than one of the timeouts of a removal.
func (w *world) partition(e entropy) {
	w.beginJobs(&e)
	w.maybeDrain(&e)
	reconnect := w.cutOff(&e)
	w.pass(choose(&e, 10*time.Second, agentStopTimeout+10*time.Second, busyTimeout+time.Minute))
	reconnect()
}

// emptyLists has the cloud list nothing for two sweeps, and then the agents be away for a while.
func (w *world) emptyLists(e entropy) {
	w.beginJobs(&e)

	faults := w.currentFaults()
	faults.listsAreEmpty = true
	w.withFaults(faults, func() {
		w.pass(2 * sweepInterval)
		reconnect := w.cutOff(&e)
		w.pass(choose(&e, 10*time.Second, 3*sweepInterval))
		reconnect()
	})
}

// freezeController freezes the controller while agents are away. The agents come back either
// during the freeze or soon after it.
func (w *world) freezeController(e entropy) {
	w.beginJobs(&e)
	w.maybeDrain(&e)
	reconnect := w.cutOff(&e)
	w.pass(6 * time.Second)

	lasts := choose(&e, time.Minute, 6*time.Minute)
	meanwhile := choose(&e, reconnect, doNothing)
	w.notef("the controller is frozen for %v", lasts)
	w.noteAbsence(lasts)
	w.Freeze(lasts, meanwhile)

	w.pass(10 * time.Second)
	reconnect()
}

// runRestoredCopy runs a restored copy beside the original, and has a user try to tidy the copy
// up. onCloudCall checks that the copy changes nothing in the cloud.
func (w *world) runRestoredCopy(e entropy) {
	w.beginJobs(&e)
	w.maybeDrain(&e)
	w.notef("a restored copy starts")
	restored := w.RestoreCopy()
	w.pass(busyTimeout + time.Minute)

	ctx := w.t.Context()
	if m := choose(&e, restored.Machines()...); m.ID != "" {
		_, err := restored.Model().RemoveMachines(ctx, []machine.ID{m.ID}, state.RemoveOptions{Force: true})
		w.allowRefusal(err)
	}
	_, err := restored.Model().RetryMachines(ctx, nil, state.RetryOptions{})
	w.allowRefusal(err)
	if kept := restored.Loose(harvest.Kept); len(kept) > 0 {
		w.allowRefusal(restored.Model().DestroyLoose(ctx, kept))
	}

	w.pass(sweepInterval)
	restored.Crash()
	w.notef("the restored copy stops")
}

// refuseDestroys has a single-use pool do jobs on a cloud that destroys nothing.
func (w *world) refuseDestroys(e entropy) {
	w.declarePool("run: job 2s, on-exit: replace")

	faults := w.currentFaults()
	faults.destroysFail = true
	w.withFaults(faults, func() {
		w.pass(choose(&e, 30*time.Second, 2*time.Minute))
	})

	w.declarePool("run: one, containers: [{count: 1}]")
}

// loseStartReplies has every start make an instance, whose agent stays away, and then fail.
func (w *world) loseStartReplies(e entropy) {
	w.setMaxInstances(choose(&e, "4", "6"))
	w.MuteNewAgents(true)

	faults := w.currentFaults()
	faults.startRepliesAreLost = true
	w.withFaults(faults, func() {
		w.addMachines(e)
		w.pass(30 * time.Second)
	})

	w.MuteNewAgents(false)
}

// reuseID has a machine's instance vanish, another instance be made, which may get the same id,
// and the first machine be removed.
func (w *world) reuseID(e entropy) {
	hosts := w.machinesWhere(func(m inventory.Machine) bool { return m.ID.Host() == "" && m.Instance.ID != "" })
	m := choose(&e, hosts...)
	if m.ID == "" {
		return
	}

	w.withFaults(noFaults, func() {
		w.pass(recoveryTime)
		w.Cloud.Vanish(m.Instance.ID)
		w.notef("%s vanishes", m.Instance.ID)

		makeInstance := choose(&e, w.addMachines, w.plantInstance)
		makeInstance(e)
		w.pass(choose(&e, time.Second, 5*time.Second, time.Minute))

		w.removeMachine(m.ID, state.RemoveOptions{Force: choose(&e, true, false)})
		w.pass(agentStopTimeout + time.Second)
	})
}

// answerLate has Croft ask a user to confirm a command, lets the model grow, and only then says
// yes. The yes must cover no more than the question showed.
func (w *world) answerLate(e entropy) {
	ask := choose(&e, w.askToApply, w.askToScaleDown, w.askToRemove)
	sayYes := ask(&e)

	grow := choose(&e, func(entropy) { w.scalePoolTo(largestCount) }, w.addContainer)
	grow(e)
	w.pass(choose(&e, 0, 10*time.Second))

	sayYes()
}

func (w *world) askToApply(*entropy) (sayYes func()) {
	smaller := w.fleetWithPool("count: 1, run: one, containers: [{count: 1}]")
	shown, err := w.State().Apply(w.t.Context(), smaller, state.ApplyOptions{DryRun: true})
	w.allowRefusal(err)
	losses := fleet.Losses(shown.Changes)

	return func() {
		applied, err := w.State().Apply(w.t.Context(), smaller, state.ApplyOptions{Destroy: losses != "", Shown: losses})
		w.allowRefusal(err)
		w.notef("a late answer to an apply: committed: %v", applied.Committed)

		for _, change := range applied.Changes {
			wasShown := slices.ContainsFunc(shown.Changes, func(planned fleet.Change) bool {
				return slices.Equal(planned.Details, change.Details)
			})
			if applied.Committed && change.Destroys && !wasShown {
				w.breachf(noWorkLost, "an apply did what its question had not shown: %v", change.Details)
			}
		}
	}
}

func (w *world) askToScaleDown(*entropy) (sayYes func()) {
	shownCount := int32(w.Summary().Pools[0].Count)

	return func() {
		const wantedCount = 1
		actualCount := w.Summary().Pools[0].Count
		err := w.Model().ScalePool(w.t.Context(), poolName, wantedCount, &shownCount)
		w.notef("a late answer to a scale-down from %d: %v", shownCount, err)

		if err == nil && actualCount > max(wantedCount, int(shownCount)) {
			w.breachf(noWorkLost, "a question about a pool of %d scaled down one of %d", shownCount, actualCount)
		}
		w.allowRefusalOrChange(err)
	}
}

func (w *world) askToRemove(e *entropy) (sayYes func()) {
	id := choose(e, w.Machines()...).ID
	shown, err := w.Model().RemoveMachines(w.t.Context(), []machine.ID{id}, state.RemoveOptions{DryRun: true})
	w.allowRefusal(err)
	if err != nil {
		return doNothing
	}

	return func() {
		removals := w.removeMachine(id, state.RemoveOptions{Shown: &state.Shown{Removals: shown}})
		for _, removal := range removals {
			wasShown := slices.ContainsFunc(shown, func(planned state.Removal) bool {
				return planned.Machine == removal.Machine
			})
			if !wasShown {
				w.breachf(noWorkLost, "machine %s was removed by a question that had not named it", removal.Machine)
			}
		}
	}
}
