package simulation_test

import (
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// checkPoolStep checks a step of the pool against the snapshot that it was planned from.
func (w *world) checkPoolStep(snapshot inventory.PoolSnapshot, step inventory.PoolStep) {
	w.checkHealingHasWaited(snapshot, step)

	outcome := outcomeOf(snapshot, step)
	w.poolFacts.noteSize(outcome.size)

	if snapshot.Paused && len(outcome.removed) > 0 {
		w.breachf(poolBudgets, "machines %v are removed while the model is paused", outcome.removed)
	}

	// A paused pool cannot shed the machines that it has too many, but it must not add to them.
	count := snapshot.Pool.Count
	surge, unavailable := snapshot.Pool.Budget(count)
	if outcome.alive > count+surge && (step.Add > 0 || !snapshot.Paused) {
		w.breachf(poolBudgets, "a step leaves %d live machines, for a count of %d and a surge of %d",
			outcome.alive, count, surge)
	}
	if outcome.removesWorkingOld && outcome.available < count-unavailable {
		w.breachf(poolBudgets, "a step removes an old machine that works, and leaves %d of %d; %d may be unavailable",
			outcome.available, count, unavailable)
	}
}

// A stepOutcome is what a step makes of a pool's machines. It leaves their containers out.
type stepOutcome struct {
	// size counts all machines, also those that are on their way out.
	size int

	// alive counts the machines that are alive after the step, and not written off.
	alive int

	// available counts the alive machines that a roll may rely on: those that have been up for
	// min-ready, and old ones that are ready or only down.
	available int

	// removed has the alive machines that the step removes or writes off.
	removed []machine.ID

	// removesWorkingOld is set if one of the removed machines is outdated, and still works.
	removesWorkingOld bool
}

func outcomeOf(snapshot inventory.PoolSnapshot, step inventory.PoolStep) stepOutcome {
	outcome := stepOutcome{size: step.Add, alive: step.Add}
	removals := slices.Concat(step.Remove, step.WriteOff)
	for i := range snapshot.Members {
		m := &snapshot.Members[i]
		if m.ID.Host() != "" {
			continue
		}
		outcome.size++
		if m.Life != machine.Alive || m.Removal.WrittenOff {
			continue
		}

		isOld := snapshot.Pool.Outdated(m, snapshot.Now)
		isRemoved := slices.ContainsFunc(removals, func(r inventory.PoolRemoval) bool { return r.Machine == m.ID })
		if isRemoved {
			outcome.removed = append(outcome.removed, m.ID)
			if isOld && m.Ready() && !m.Run.Final {
				outcome.removesWorkingOld = true
			}
			continue
		}
		outcome.alive++

		upSince, isUp := m.Up()
		hasNoRun := m.Run.Status == ""
		isTrusted := isUp && (hasNoRun || snapshot.Now.Sub(upSince) >= snapshot.Pool.MinReady)
		if isTrusted || (isOld && (m.Ready() || m.Down())) {
			outcome.available++
		}
	}
	return outcome
}

// checkHealingHasWaited checks that a machine is replaced for being down only once the controller
// has run for heal-after since then.
func (w *world) checkHealingHasWaited(snapshot inventory.PoolSnapshot, step inventory.PoolStep) {
	for _, m := range snapshot.Members {
		if !slices.Contains(step.Remove, inventory.PoolRemoval{Machine: m.ID, Reason: "its agent is down"}) {
			continue
		}
		down := w.poolFacts.uptimeSince(m.Agent.Since)
		if down+unnoticedFreeze < snapshot.Pool.HealAfter {
			w.breachf(noWorkLost, "machine %s is replaced when the controller has seen it down for %v", m.ID, down)
		}
	}
}

// checkBusyMachinesKeepRunning checks that no busy machine's run was stopped before busy-timeout.
func (w *world) checkBusyMachinesKeepRunning() {
	for _, m := range w.Machines() {
		if m.Pool == "" || m.Instance.ID == "" || m.Life != machine.Dying {
			continue
		}
		stopped, wasBusy := w.Host(m.Instance.ID).Stopped()
		waited := stopped.Sub(m.Removal.Since)
		if wasBusy && waited < busyTimeout {
			w.breachf(poolBudgets, "machine %s was busy, and got SIGTERM after %v", m.ID, waited)
		}
	}
}
