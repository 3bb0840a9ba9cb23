package simulation_test

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/simcloud"
)

// recoveryTime is how long after any fault Croft may still act on what it knew before.
const recoveryTime = 30 * time.Second

// unnoticedFreeze is how much of a freeze the controller may count as time in which it ran.
const unnoticedFreeze = 4 * time.Second

// checkDestroy checks each instance of a destroy, at the moment at which the cloud gets the call.
func (w *world) checkDestroy(ctx context.Context, ids []instance.ID) {
	machines, err := w.ReadMachines(ctx)
	if err != nil {
		return // The controller that made the call is gone.
	}
	keptMachines := w.readKept(ctx)

	for _, id := range ids {
		target, exists := w.Cloud.Instance(id)
		if !exists || !w.couldBeRecognised(target) {
			continue
		}
		w.checkNoWorkIsLost(ctx, target, machines)
		w.checkNoKeptContainerIsLost(target)

		listedAsKept := slices.Contains(keptMachines[id], target.Params.Machine)
		w.checkDestroyIsAllowed(target, listedAsKept)
		w.checkNoMachineNeeds(target, machines)
	}
}

// readKept returns the instances that the ledger lists as kept on purpose, with the machines that
// they are listed for. It returns none if the controller is gone.
func (w *world) readKept(ctx context.Context) map[instance.ID][]machine.ID {
	ledger, err := w.Model().Ledger(ctx)
	if err != nil {
		return nil
	}
	kept := map[instance.ID][]machine.ID{}
	for _, loose := range ledger {
		// An instance that could not be destroyed was meant to go, and is only listed as kept.
		meantToGo := strings.Contains(loose.Message, "could not be destroyed") ||
			strings.Contains(loose.Message, "was not there to destroy it")
		if loose.Kind == harvest.Kept && !meantToGo {
			kept[loose.Instance] = append(kept[loose.Instance], loose.Machine)
		}
	}
	return kept
}

// couldBeRecognised reports whether Croft could have told an instance from an earlier one with the
// same id. A broker destroys by id, so nothing protects an instance that came after the last list.
func (w *world) couldBeRecognised(in simcloud.Instance) bool {
	if !hasReusedID(in) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	hasRecovered := w.faults == noFaults && time.Since(w.faultsEnded) >= recoveryTime
	return hasRecovered && in.Created.Before(time.Now())
}

func hasReusedID(in simcloud.Instance) bool {
	return in.ID != simcloud.FirstID(in.Serial)
}

// checkDestroyIsAllowed checks that the target is not foreign, not kept, and not a stray that
// the harvest mode or its grace protects.
func (w *world) checkDestroyIsAllowed(target simcloud.Instance, listedAsKept bool) {
	w.mu.Lock()
	foreign := w.foreign[target.Serial]
	givenUp := w.givenUp[target.Serial]
	kept := w.kept[target.Serial] || listedAsKept
	forgotten := w.forgotten[target.Serial]
	planted, stray := w.strays[target.Serial]
	straysMayGo := w.everHarvestedStrays
	w.mu.Unlock()

	// A kept instance that a user has told Croft to forget is a stray like any other.
	mayGoAsStray := forgotten && straysMayGo
	switch {
	case foreign:
		w.breachf(noFriendlyFire, "%s belongs to another owner", target.ID)
	case givenUp:
		// A user has asked for this destroy.
	case kept && !mayGoAsStray:
		w.breachf(noFriendlyFire, "%s was kept", target.ID)
	case stray && (!straysMayGo || time.Since(planted) < harvestGrace):
		w.breachf(noFriendlyFire, "stray %s went before its time", target.ID)
	}
}

// checkNoMachineNeeds checks that the target is not the instance of a machine's current attempt.
func (w *world) checkNoMachineNeeds(target simcloud.Instance, machines []inventory.Machine) {
	for _, m := range machines {
		needsInstance := m.Life != machine.Dead && !m.Removal.Replace
		if !needsInstance || m.Attempt.Token != target.Tags.Token() {
			continue
		}
		if m.Instance.ID == target.ID {
			w.breachf(noFriendlyFire, "%s is the instance of machine %s", target.ID, m.ID)
		}
		if m.Uncertain() {
			w.breachf(noFriendlyFire, "%s has the current token of machine %s", target.ID, m.ID)
		}
	}
}

// checkNoKeptContainerIsLost checks that no kept container ends with its host, unless a user has
// let go of the container or of the host.
func (w *world) checkNoKeptContainerIsLost(host simcloud.Instance) {
	for _, container := range w.Cloud.Instances() {
		if container.Host != host.ID {
			continue
		}
		w.mu.Lock()
		kept := w.kept[container.Serial]
		containerMayGo := w.givenUp[container.Serial] || w.forgotten[container.Serial]
		hostMayGo := w.givenUp[host.Serial] || w.forgotten[host.Serial]
		w.mu.Unlock()

		if kept && !containerMayGo && !hostMayGo {
			w.breachf(noFriendlyFire, "the kept container %s ends with its host, %s", container.ID, host.ID)
		}
	}
}

// checkNoWorkIsLost checks that the destroy of a machine's instance cuts no work short.
func (w *world) checkNoWorkIsLost(ctx context.Context, target simcloud.Instance, machines []inventory.Machine) {
	i := slices.IndexFunc(machines, func(m inventory.Machine) bool {
		return m.Attempt.Token == target.Tags.Token() && m.Instance.ID == target.ID
	})
	if i < 0 {
		return
	}
	m := machines[i]

	if m.Removal.Unasked && w.wasPausedBeforeNow() {
		w.breachf(noWorkLost, "the instance of machine %s is destroyed unasked while the model is paused", m.ID)
	}
	if m.Removal.Force || m.Removal.Replace || target.Power != instance.On {
		return
	}
	if w.wasEverPoweredOff() {
		return // A list that lags can show an instance as off, which runs again.
	}

	w.checkBusyTimeoutHasPassed(m, machines)

	endedBySilence := m.Agent.Joined && m.Agent.Status != machine.AgentStopped
	if m.Removal.Unasked && m.ID.Host() == "" && endedBySilence {
		w.checkFewEndBySilence(ctx, m.ID)
	}
}

// checkBusyTimeoutHasPassed checks that a removed machine has had its busy-timeout, if the machine
// or one of its containers was last seen busy and still is.
func (w *world) checkBusyTimeoutHasPassed(removed inventory.Machine, machines []inventory.Machine) {
	waited := w.poolFacts.uptimeSince(removed.Removal.Since) + unnoticedFreeze
	if waited >= busyTimeout {
		return
	}
	for _, m := range machines {
		isItsContainer := m.ID.Host() == removed.ID && m.Life != machine.Dead
		if m.ID != removed.ID && !isItsContainer {
			continue
		}
		if m.Busy && w.Host(m.Instance.ID).Busy() {
			w.breachf(noWorkLost, "machine %s was last seen busy, still is, and is destroyed after %v", m.ID, waited)
		}
	}
}

// checkFewEndBySilence checks that silence has not ended many of the pool's machines at about the
// same time as one machine.
func (w *world) checkFewEndBySilence(ctx context.Context, id machine.ID) {
	history, err := w.Model().History(ctx, id)
	if err != nil {
		return // The controller that made the call is gone.
	}
	i := slices.IndexFunc(history, func(event inventory.Event) bool { return event.Status == string(machine.Dead) })
	if i < 0 {
		return
	}
	ended := history[i].Time

	endedTogether := 0
	w.withLock(func() {
		w.silentEnds[id] = ended
		for _, other := range w.silentEnds {
			if other.Sub(ended).Abs() < agentStopTimeout/2 {
				endedTogether++
			}
		}
	})

	// Each round may end max-unhealthy machines, and the end of one round can be close to the
	// beginning of the next.
	if endedTogether >= 2*w.poolFacts.maxUnhealthy() {
		w.breachf(noWorkLost, "silence has ended %d machines at once, with machine %s", endedTogether, id)
	}
}

func (w *world) wasEverPoweredOff() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.everPoweredOff
}

// wasPausedBeforeNow reports whether the model is paused, and was so before this instant.
func (w *world) wasPausedBeforeNow() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.pausedSince.IsZero() && w.pausedSince.Before(time.Now())
}
