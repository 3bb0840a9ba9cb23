package simulation_test

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/simcloud"
)

const noWorkLost = "No work lost on doubt"

// An absence is a time in which the controller did not run.
type absence struct{ from, to time.Time }

// noteAbsence notes one that begins now.
func (w *world) noteAbsence(lasts time.Duration) {
	away := absence{from: time.Now(), to: time.Now().Add(lasts)}
	w.change(func() { w.stormEnded = away.to })
	w.stepMu.Lock()
	defer w.stepMu.Unlock()
	w.absences = append(w.absences, away)
}

// uptime returns how long the controller has run between a time and now.
func (w *world) uptime(since time.Time) time.Duration {
	w.stepMu.Lock()
	defer w.stepMu.Unlock()
	ran := time.Since(since)
	for _, away := range w.absences {
		if away.to.After(since) {
			ran -= min(away.to.Sub(since), away.to.Sub(away.from))
		}
	}
	return ran
}

// noteHosts notes how many machines the pool has, and returns the most that it has ever had.
func (w *world) noteHosts(count int) int {
	w.stepMu.Lock()
	defer w.stepMu.Unlock()
	w.mostHosts = max(w.mostHosts, count)
	return w.mostHosts
}

// unnoticed is how much of a freeze may count as running time.
const unnoticed = 4 * time.Second

// judgeLoss checks that the destroy of a machine's instance cuts no work short.
func (w *world) judgeLoss(ctx context.Context, doomed simcloud.Instance, machines []inventory.Machine) {
	i := slices.IndexFunc(machines, func(m inventory.Machine) bool {
		return m.Attempt.Token == doomed.Tags.Token() && m.Instance.ID == doomed.ID
	})
	if i < 0 {
		return
	}
	m := &machines[i]
	if m.Removal.Unasked && w.pausedBefore() {
		w.breachf(noWorkLost, "the instance of machine %s is destroyed unasked while the model is paused", m.ID)
	}
	if m.Removal.Force || m.Removal.Replace || doomed.Power != instance.On {
		return
	}

	waited := w.uptime(m.Removal.Since) + unnoticed
	for _, member := range machines {
		inside := member.ID.Host() == m.ID && member.Life != machine.Dead
		working := member.Busy && w.Host(member.Instance.ID).Busy()
		if (member.ID == m.ID || inside) && working && waited < busyTimeout && !w.wasEverOff() {
			w.breachf(noWorkLost, "machine %s was last seen busy, still is, and is destroyed after %v", member.ID, waited)
		}
	}
	if m.Removal.Unasked && m.ID.Host() == "" && m.Agent.Joined && m.Agent.Status != machine.AgentStopped && !w.wasEverOff() {
		w.judgeSilentEnd(ctx, m.ID)
	}
}

// wasEverOff reports whether a list that lags can show an instance off which is not.
func (w *world) wasEverOff() (off bool) {
	w.change(func() { off = w.everOff })
	return off
}

// pausedBefore reports whether the model is paused, and was so before this instant.
func (w *world) pausedBefore() (paused bool) {
	w.change(func() { paused = !w.pausedSince.IsZero() && w.pausedSince.Before(time.Now()) })
	return paused
}

// judgeSilentEnd checks that silence has not ended many of the pool's machines at once.
func (w *world) judgeSilentEnd(ctx context.Context, id machine.ID) {
	history, err := w.Model().History(ctx, id)
	i := slices.IndexFunc(history, func(e inventory.Event) bool { return e.Status == string(machine.Dead) })
	if err != nil || i < 0 {
		return
	}
	ended, together := history[i].Time, 0
	limit := max(1, w.noteHosts(0)*4/10) // max-unhealthy
	w.change(func() {
		w.silentEnds[id] = ended
		for _, other := range w.silentEnds {
			if other.Sub(ended).Abs() < stopTimeout/2 {
				together++
			}
		}
	})
	// The end of one round and the beginning of the next can be close together.
	if together > 2*limit-1 {
		w.breachf(noWorkLost, "silence has ended %d machines at once, with machine %s", together, id)
	}
}

// judgeHealing checks that a machine that is down has had heal-after, of the controller's time.
func (w *world) judgeHealing(roster inventory.PoolSnapshot, step inventory.PoolStep) {
	for i := range roster.Members {
		m := &roster.Members[i]
		healed := slices.Contains(step.Remove, inventory.PoolRemoval{Machine: m.ID, Reason: "its agent is down"})
		if down := w.uptime(m.Agent.Since); healed && down+unnoticed < roster.Pool.HealAfter {
			w.breachf(noWorkLost, "machine %s is replaced when the controller has seen it down for %v", m.ID, down)
		}
	}
}

// judgeKeptInside checks that no kept container ends with its host, unless a user gave it up.
func (w *world) judgeKeptInside(host simcloud.Instance) {
	for _, in := range w.Cloud.Instances() {
		if in.Host != host.ID {
			continue
		}
		var lost bool
		w.change(func() {
			lost = w.kept[in.Serial] && !w.ordered[in.Serial] && !w.forgotten[in.Serial] && !w.ordered[host.Serial] && !w.forgotten[host.Serial]
		})
		if lost {
			w.breachf(noFriendlyFire, "the kept container %s ends with its host, %s", in.ID, host.ID)
		}
	}
}
