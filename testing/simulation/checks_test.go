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
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/testing/simcloud"
)

const (
	oneInstance    = "One instance"
	noLeak         = "No leak"
	noFriendlyFire = "No friendly fire"
	everyWaitEnds  = "Every wait ends"
)

// judgeDestroy checks each destroy as the cloud gets it.
func (w *world) judgeDestroy(ctx context.Context, ids []instance.ID) {
	machines, err := w.ReadMachines(ctx)
	if err != nil {
		return // the controller that made the call is gone
	}
	ledger, _ := w.Model().Ledger(ctx)
	for _, id := range ids {
		in, exists := w.Cloud.Instance(id)
		if !exists || !w.couldKnow(in) {
			continue
		}
		w.judgeLoss(ctx, in, machines)
		w.judgeKeptInside(in)
		var foreign, kept, ordered, forgotten, hunted bool
		var planted time.Time
		w.change(func() {
			foreign = w.foreign[in.Serial]
			kept = w.kept[in.Serial]
			ordered = w.ordered[in.Serial]
			forgotten = w.forgotten[in.Serial]
			hunted = w.huntedStrays
			planted = w.strays[in.Serial]
		})
		for _, loose := range ledger {
			// What could not be destroyed was asked to go, and is only listed as kept.
			kept = kept || (loose.Instance == id && loose.Machine == in.Params.Machine && loose.Kind == harvest.Kept && !wasAskedToGo(loose.Message))
		}
		switch {
		case foreign:
			w.breachf(noFriendlyFire, "%s belongs to another owner", id)
		case ordered:
		case kept && (!forgotten || !hunted):
			w.breachf(noFriendlyFire, "%s was kept", id)
		case !planted.IsZero() && (!hunted || time.Since(planted) < grace):
			w.breachf(noFriendlyFire, "stray %s went before its time", id)
		}
		for _, m := range machines {
			wanted := m.Life != machine.Dead && !m.Removal.Replace
			if wanted && m.Instance.ID == id && m.Attempt.Token == in.Tags.Token() {
				w.breachf(noFriendlyFire, "%s is the instance of machine %s", id, m.ID)
			}
			if wanted && m.Uncertain() && m.Attempt.Token == in.Tags.Token() {
				w.breachf(noFriendlyFire, "%s has the current token of machine %s", id, m.ID)
			}
		}
	}
}

func wasAskedToGo(reason string) bool {
	return strings.Contains(reason, "could not be destroyed") || strings.Contains(reason, "was not there to destroy it")
}

// checkRecords checks what must hold at every moment.
func (w *world) checkRecords() {
	holders := map[instance.ID]machine.ID{}
	for _, m := range w.Machines() {
		if m.Instance.ID == "" {
			continue
		}
		if other, taken := holders[m.Instance.ID]; taken {
			w.breachf(oneInstance, "machines %s and %s have %s", other, m.ID, m.Instance.ID)
		}
		holders[m.Instance.ID] = m.ID
		in, exists := w.Cloud.Instance(m.Instance.ID)
		// Its instance may have vanished, and another have its id by now.
		own := exists && in.Params.Token == m.Attempt.Token
		switch {
		case !w.Cloud.Had(m.Instance.ID, m.Attempt.Token):
			w.breachf(oneInstance, "machine %s has %s, which is not of its current attempt", m.ID, m.Instance.ID)
		case exists && !own && in.ID == simcloud.FirstID(in.Serial):
			w.breachf(oneInstance, "machine %s has %s, which is another owner's", m.ID, in.ID)
		case own && m.Zone != "" && in.Zone != m.Zone:
			w.breachf(oneInstance, "machine %s was placed in zone %s, and is in %s", m.ID, m.Zone, in.Zone)
		}
	}
}

// calm ends the faults and the brakes, and does what the status tells a user to.
func (w *world) calm() {
	w.notef("calm")
	w.setWeather(weather{})
	w.MuteNewAgents(false)
	w.pass(0)
	w.setMaxInstances("")
	w.Set("provision-retry-delay=2s", "num-provision-workers=16")
	w.setPaused(false)
	w.declare("run: one, heal-after: 40s, containers: [{count: 1}]")
	for _, in := range w.Cloud.Instances() {
		w.Cloud.SetPower(in.ID, instance.On)
		w.StartAgent(in.ID)
	}
	// Calls that hang must time out, and lists catch up.
	w.pass(w.provisionTimeout() + w.lag + 80*time.Second)
	for round := 0; round < 5 && !w.atRest(); round++ {
		w.retry(0)
		w.pass(w.lag + 2*time.Minute)
	}
}

func (w *world) atRest() bool {
	return len(w.Loose(harvest.Leftover)) == 0 && !slices.ContainsFunc(w.Machines(), func(m inventory.Machine) bool { return !m.Ready() }) &&
		w.Pool("web").Status == status.PoolReady
}

// checkAtRest checks what must hold once the faults have ended.
func (w *world) checkAtRest() {
	w.checkRecords()
	inPool := 0
	for _, m := range w.Machines() {
		if !m.Ready() {
			w.breachf(everyWaitEnds, "machine %s is %s", m.ID, w.Says(m.ID))
		} else if !w.Exists(m.Instance.ID) {
			w.breachf(oneInstance, "machine %s is ready, and %s does not exist", m.ID, m.Instance.ID)
		}
		if m.Pool != "" {
			inPool++
		}
	}
	summary := w.Summary()
	if want := 2 * summary.Pools[0].Count; inPool != want {
		w.breachf(oneInstance, "the pool has %d machines and containers, not %d", inPool, want)
	}
	if pool := w.Pool("web"); pool.Status != status.PoolReady {
		w.breachf(everyWaitEnds, "the pool is %s: %s", pool.Status, pool.Message)
	}
	if summary.Model.Suspension != "" {
		w.breachf(everyWaitEnds, "the model is still suspended")
	}
	w.checkAccounted()
}

// checkAccounted checks that every instance that Croft started is recorded, or is
// listed, or is inside one that is listed.
func (w *world) checkAccounted() {
	listed := map[int]bool{}
	for _, id := range w.Loose(harvest.Kept) {
		listed[w.serial(id)] = true
	}
	machines := w.Machines()
	w.change(func() {
		for serial := range w.forgotten {
			listed[serial] = true
		}
	})
	delete(listed, 0)
	for _, in := range w.Cloud.Instances() {
		recorded := slices.ContainsFunc(machines, func(m inventory.Machine) bool { return m.Instance.ID == in.ID })
		started := in.Params.Token != ""
		if started && !recorded && !listed[in.Serial] && !listed[w.serial(in.Host)] {
			w.breachf(noLeak, "%s of machine %s is neither recorded nor kept", in.ID, in.Params.Machine)
		}
	}
}

// checkRemovalEnds removes the model, and checks that only what is listed stays.
func (w *world) checkRemovalEnds() {
	w.notef("remove the model")
	w.Must(w.Model().Remove(w.t.Context(), false))
	w.Await(10*time.Minute, "the end of the model's removal", func() bool { return w.Summary().Model.Life == machine.Dead })
	w.checkAccounted()
}
