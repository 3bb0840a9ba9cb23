package simulation_test

import (
	"fmt"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state"
)

const poolBudgets = "Pools keep their budgets"

// declare gives the pool keys, and leaves its count.
func (w *world) declare(keys string) {
	_, err := w.State().Apply(w.t.Context(), w.fleet(keys), state.ApplyOptions{Destroy: true})
	w.tolerate(err)
	w.notef("declare %s: %v", keys, err)
}

func (w *world) redefine(c choice) {
	w.declare(fmt.Sprintf("%s, %s, heal-after: %s, containers: [%s]",
		choose(&c, "run: one", "run: two", "run: deaf", "setup: ok 5s, run: one", "setup: fail", "run: fail 3s", "run: one, on-exit: replace", "max-age: 40s",
			"run: ok, on-exit: replace"),
		choose(&c, "max-surge: 1", "max-surge: 2", "max-surge: 0, max-unavailable: 1", "max-surge: 50%, max-unavailable: 50%"),
		choose(&c, "10s", "40s", "5m"), choose(&c, "{count: 1}", "{count: 1}", "{run: one}", "{run: fail}", "")))
}

func (w *world) roll(choice) {
	w.Must(w.Model().RollPool(w.t.Context(), "web", nil))
	w.notef("roll")
}

// doWork has a machine of the pool begin a job, or end its run.
func (w *world) doWork(c choice) {
	what := choose(&c, "busy", "busy", "idle", "", "failed")
	m := choose(&c, slices.DeleteFunc(w.Machines(), func(m inventory.Machine) bool { return m.Pool == "" || m.Life != machine.Alive })...)
	switch host := w.Host(m.Instance.ID); {
	case m.Instance.ID == "":
	case what == "busy" || what == "idle":
		host.SetBusy(what == "busy")
	default:
		host.End(work.Run, what)
	}
	w.notef("machine %s: %q", m.ID, what)
}

// judgeStep checks a step of the pool against the record that it was planned from.
func (w *world) judgeStep(roster inventory.PoolSnapshot, step inventory.PoolStep) {
	pool, wanted := roster.Pool, roster.Pool.Count
	surge, unavailable := pool.Budget(wanted)
	w.judgeHealing(roster, step)
	hosts := step.Add
	live, cover, serviceable := step.Add, 0, 0
	for i := range roster.Members {
		m := &roster.Members[i]
		if m.ID.Host() != "" {
			continue
		}
		hosts++
		if m.Life != machine.Alive || m.Removal.WrittenOff {
			continue
		}
		removed := slices.ContainsFunc(slices.Concat(step.Remove, step.WriteOff), func(d inventory.PoolRemoval) bool { return d.Machine == m.ID })
		since, up := m.Up()
		trusted := up && (m.Run.Status == "" || roster.Now.Sub(since) >= pool.MinReady)
		old := pool.Outdated(m, roster.Now)
		switch {
		case removed && roster.Paused:
			w.breachf(poolBudgets, "machine %s is removed while the model is paused", m.ID)
		case removed && old && m.Ready() && !m.Run.Final:
			serviceable++
		case !removed && (trusted || (old && (m.Ready() || m.Down()))):
			live, cover = live+1, cover+1
		case !removed:
			live++
		}
	}
	w.noteHosts(hosts)
	if live > wanted+surge && (step.Add > 0 || !roster.Paused) {
		w.breachf(poolBudgets, "a step leaves %d live machines, for a count of %d and a surge of %d", live, wanted, surge)
	}
	if serviceable > 0 && cover < wanted-unavailable {
		w.breachf(poolBudgets, "a step removes an old machine that works, and leaves %d of %d, with %d allowed to be unavailable", cover, wanted, unavailable)
	}
}

// checkBusy checks that no busy machine's run has been stopped before its time.
func (w *world) checkBusy() {
	for _, m := range w.Machines() {
		if m.Pool == "" || m.Instance.ID == "" || m.Life != machine.Dying {
			continue
		}
		if at, busy := w.Host(m.Instance.ID).Stopped(); busy && at.Sub(m.Removal.Since) < busyTimeout {
			w.breachf(poolBudgets, "machine %s was busy, and got SIGTERM after %v", m.ID, at.Sub(m.Removal.Since))
		}
	}
}
