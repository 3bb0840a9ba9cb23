package simulation_test

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/status"
)

// checkRecords checks what must hold at every moment: a machine's instance is its own, and no
// other machine's.
func (w *world) checkRecords() {
	holders := map[instance.ID]machine.ID{}
	for _, m := range w.Machines() {
		id := m.Instance.ID
		if id == "" {
			continue
		}
		if other, taken := holders[id]; taken {
			w.breachf(oneInstance, "machines %s and %s have %s", other, m.ID, id)
		}
		holders[id] = m.ID

		// The machine's instance may have vanished, and another may have its id by now.
		in, exists := w.Cloud.Instance(id)
		isOwn := exists && in.Params.Token == m.Attempt.Token
		switch {
		case !w.Cloud.Had(id, m.Attempt.Token):
			w.breachf(oneInstance, "machine %s has %s, which is not of its current attempt", m.ID, id)
		case exists && !isOwn && !hasReusedID(in):
			w.breachf(oneInstance, "machine %s has %s, which is another owner's", m.ID, id)
		case isOwn && m.Zone != "" && in.Zone != m.Zone:
			w.breachf(oneInstance, "machine %s was placed in zone %s, and is in %s", m.ID, m.Zone, in.Zone)
		}
	}
}

// endFaultsAndRepair ends the faults, the limit and the pause, and then does what the status tells
// a user to do: it powers instances on, and retries machines that have failed.
func (w *world) endFaultsAndRepair() {
	w.notef("the faults end")
	w.setFaults(noFaults)
	w.MuteNewAgents(false)
	w.pass(0)

	w.setMaxInstances("")
	w.Set("provision-retry-delay=2s", "num-provision-workers=16")
	w.setPaused(false)
	w.declarePool("run: one, heal-after: 40s, containers: [{count: 1}]")
	for _, in := range w.Cloud.Instances() {
		w.Cloud.SetPower(in.ID, instance.On)
		w.StartAgent(in.ID)
	}

	// Calls that hang must time out, and the lists must catch up.
	w.pass(w.provisionTimeout() + w.listLag + 80*time.Second)

	const mostRetries = 5
	for range mostRetries {
		if w.isAtRest() {
			return
		}
		w.retry(0)
		w.pass(w.listLag + 2*time.Minute)
	}
}

func (w *world) isAtRest() bool {
	if len(w.Loose(harvest.Leftover)) > 0 {
		return false
	}
	unready := w.machinesWhere(func(m inventory.Machine) bool { return !m.Ready() })
	return len(unready) == 0 && w.Pool(poolName).Status == status.PoolReady
}

// checkZoneCounts checks that the stored counts of the zones have followed every change of a machine.
func (w *world) checkZoneCounts() {
	actual := map[provision.PoolZone]int{}
	for _, m := range w.Machines() {
		if m.Owner() == machine.CloudOwner && m.Instance.Zone != "" {
			actual[provision.PoolZone{Pool: m.Pool, Zone: m.Instance.Zone}]++
		}
	}
	outline, err := w.Model().Provisioner(machine.CloudOwner).Outline(context.Background())
	w.Must(err)
	if !maps.Equal(outline.Population, actual) {
		w.breachf(oneInstance, "the zones are counted as %v, and have %v", outline.Population, actual)
	}
}

// checkAtRest checks what must hold once the faults have ended.
func (w *world) checkAtRest() {
	w.checkRecords()
	w.checkZoneCounts()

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

	// Each machine of the pool has one container.
	summary := w.Summary()
	if want := 2 * summary.Pools[0].Count; inPool != want {
		w.breachf(oneInstance, "the pool has %d machines and containers, not %d", inPool, want)
	}
	if pool := w.Pool(poolName); pool.Status != status.PoolReady {
		w.breachf(everyWaitEnds, "the pool is %s: %s", pool.Status, pool.Message)
	}
	if summary.Model.Suspension != "" {
		w.breachf(everyWaitEnds, "the model is still suspended")
	}
	w.checkNoLeak()
}

// checkNoLeak checks that every instance that Croft started is a machine's, or is known to the
// user as kept or forgotten, or is a container inside such an instance.
func (w *world) checkNoLeak() {
	knownToUser := serialSet{}
	for _, id := range w.Loose(harvest.Kept) {
		knownToUser[w.serialOf(id)] = true
	}
	w.withLock(func() { maps.Copy(knownToUser, w.forgotten) })
	delete(knownToUser, 0) // The serial 0 stands for no instance, and must excuse nothing.

	machines := w.Machines()
	for _, in := range w.Cloud.Instances() {
		isPlanted := in.Params.Token == ""
		isRecorded := slices.ContainsFunc(machines, func(m inventory.Machine) bool { return m.Instance.ID == in.ID })
		isKnownToUser := knownToUser[in.Serial] || knownToUser[w.serialOf(in.Host)]
		if !isPlanted && !isRecorded && !isKnownToUser {
			w.breachf(noLeak, "%s of machine %s is neither recorded nor kept", in.ID, in.Params.Machine)
		}
	}
}

// checkModelRemovalEnds removes the model, and checks that only what the user knows of stays.
func (w *world) checkModelRemovalEnds() {
	w.notef("remove the model")
	const force = false
	require.NoError(w.t, w.Model().Remove(w.t.Context(), force))
	w.Await(10*time.Minute, "the end of the model's removal", func() bool {
		return w.Summary().Model.Life == machine.Dead
	})
	w.checkNoLeak()
}
