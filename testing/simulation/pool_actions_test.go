package simulation_test

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state"
)

// poolName is the name of the model's only pool.
const poolName = "web"

// The pool is never given a larger count or max-surge than these.
const (
	largestCount = 3
	largestSurge = 2
)

// fleetWithPool returns a fleet whose pool has the given YAML keys, beside those that it always has.
func (w *world) fleetWithPool(keys string) fleet.Fleet {
	const template = "model: default\npools: {%s: {min-ready: 5s, busy-timeout: %v, teardown: ok 1s, %s}}"
	parsed, err := fleet.Parse("fleet.yaml", fmt.Appendf(nil, template, poolName, busyTimeout, keys), nil)
	require.NoError(w.t, err)
	return parsed
}

// declarePool applies a definition of the pool. The count stays as it is unless keys has one.
func (w *world) declarePool(keys string) {
	_, err := w.State().Apply(w.t.Context(), w.fleetWithPool(keys), state.ApplyOptions{Destroy: true})
	w.allowRefusal(err)
	w.notef("declare %s: %v", keys, err)
}

// redefinePool gives the pool a random definition. cluster.Host says what each script does.
func (w *world) redefinePool(e entropy) {
	workload := choose(&e,
		"run: one",
		"run: two",
		"run: deaf",
		"setup: ok 5s, run: one",
		"setup: fail",
		"run: fail 3s",
		"run: one, on-exit: replace",
		"max-age: 40s",
		"run: ok, on-exit: replace",
	)
	budget := choose(&e,
		"max-surge: 1",
		"max-surge: 2",
		"max-surge: 0, max-unavailable: 1",
		"max-surge: 50%, max-unavailable: 50%",
	)
	healAfter := choose(&e, "10s", "40s", "5m")
	containers := choose(&e, "{count: 1}", "{count: 1}", "{run: one}", "{run: fail}", "")
	w.declarePool(fmt.Sprintf("%s, %s, heal-after: %s, containers: [%s]", workload, budget, healAfter, containers))
}

func (w *world) scalePool(e entropy) {
	w.scalePoolTo(choose(&e, 0, 1, 2, largestCount))
}

func (w *world) scalePoolTo(count int) {
	require.NoError(w.t, w.Model().ScalePool(w.t.Context(), poolName, count, nil))
	w.notef("scale to %d", count)
}

func (w *world) rollPool(entropy) {
	require.NoError(w.t, w.Model().RollPool(w.t.Context(), poolName, nil))
	w.notef("roll")
}

// A workEvent is something that happens to the work on a machine.
type workEvent string

const (
	jobBegins workEvent = "a job begins"
	jobEnds   workEvent = "a job ends"
	runExits  workEvent = "run exits"
	runFails  workEvent = "run fails"
)

// doWork has a machine of the pool begin or end a job, or has its run script end.
func (w *world) doWork(e entropy) {
	event := choose(&e, jobBegins, jobBegins, jobEnds, runExits, runFails)
	m := choose(&e, w.machinesWhere(isAliveInPool)...)
	if m.Instance.ID == "" {
		return
	}

	host := w.Host(m.Instance.ID)
	switch event {
	case jobBegins:
		host.SetBusy(true)
	case jobEnds:
		host.SetBusy(false)
	case runExits:
		host.End(work.Run, "")
	case runFails:
		host.End(work.Run, "failed")
	}
	w.notef("machine %s: %s", m.ID, event)
}

func isAliveInPool(m inventory.Machine) bool {
	return m.Pool != "" && m.Life == machine.Alive
}
