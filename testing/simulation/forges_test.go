package simulation_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/property"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/testing/simforge"
)

// seedsPerForgeSeed is how many of the seeds go to each one of a pool that has a forge, which takes longer.
const seedsPerForgeSeed = 10

// Jobs come at random, while the pool is rolled, resized and redefined, and while the controller, the agents and
// the forge fail.
func TestAForgesJobsAllRunAndLeaveNothing(t *testing.T) {
	forgeTypes := []ci.Type{ci.Gitea, ci.GitHub, ci.GitLab}
	first, last := *firstSeed, max(*lastSeed/seedsPerForgeSeed, uint64(len(forgeTypes)))
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Zones: []string{"a", "b"}}, func(t *testing.T, h *cluster.Harness) {
				w := &forgeWorld{Harness: h, t: t, random: rand.New(rand.NewPCG(seed, 1))}
				w.forge = h.AddForge(forgeTypes[seed%uint64(len(forgeTypes))])
				w.run()
			})
		})
	}
}

// A forgeWorld is the run of one seed.
type forgeWorld struct {
	*cluster.Harness
	t      *testing.T
	random *rand.Rand
	forge  *simforge.Forge

	submitted int

	// hasSilentAgent is set once an agent has been stopped, and isLying while the forge lies.
	hasSilentAgent, isLying bool
}

func (w *forgeWorld) run() {
	w.declare()
	actions := []func(){w.submit, w.submit, w.submit, w.declare, w.roll, w.removeMachine, w.restart, w.setFaults, w.stopAgent}
	for range actionsPerSeed {
		actions[w.random.IntN(len(actions))]()
		pauses := []time.Duration{100 * time.Millisecond, 2 * time.Second, 90 * time.Second}
		w.Pass(time.Duration(w.random.Int64N(int64(pauses[w.random.IntN(len(pauses))]))))
		w.check()
	}

	w.forge.SetFault(simforge.NoFault)
	w.applyPool("max: 4, idle-timeout: 10s", "last")
	w.submit() // GitHub puts a wrong figure right only with its next message.
	w.Await(2*time.Hour, "the end of every job", func() bool {
		w.check()
		return len(w.forge.Jobs(simforge.Succeeded)) == w.submitted
	})

	// The machine of a silent agent may have been last seen busy.
	w.removeWhere(state.RemoveOptions{Force: true, IfPresent: true}, func(m inventory.Machine) bool { return m.Down() })
	w.AwaitReady(time.Hour, 0)
	w.Await(15*time.Minute, "the end of every runner", func() bool { return len(w.forge.Runners()) == 0 })

	_, err := w.Model().RemovePool(w.t.Context(), poolName, nil)
	w.Must(err)
	w.Await(10*time.Minute, "the clean-up", func() bool { return len(w.Summary().CleanUps) == 0 })
	require.Empty(w.t, w.forge.ScaleSets())
}

func (w *forgeWorld) check() {
	require.Empty(w.t, w.forge.Jobs(simforge.CutShort), "no job is cut short\n%s", w.Describe())
	if pool := w.Pool(poolName); pool.Load.Waiting > pool.Load.Idle {
		require.NotEmpty(w.t, pool.Message, "the pool says why jobs wait\n%s", w.Describe())
	}
}

func (w *forgeWorld) applyPool(scale, version string) {
	const template = "pools: {%s: {scale: {%s}, env: {V: %s}, heal-after: 1m, forge: {type: %s, url: %q, credential: forge}}}"
	w.Apply(fmt.Sprintf(template, poolName, scale, version, w.forge.Type, simforge.URL))
}

func (w *forgeWorld) declare() {
	most := 1 + w.random.IntN(5)
	scale := fmt.Sprintf("max: %d, spare: %d, idle-timeout: %ds", most, w.random.IntN(2), w.random.IntN(30))
	w.applyPool(scale, fmt.Sprint(w.random.IntN(2)))
}

func (w *forgeWorld) submit() {
	count := 1 + w.random.IntN(4)
	lengths := []time.Duration{100 * time.Millisecond, 5 * time.Second, 3 * time.Minute}
	w.forge.Submit(count, lengths[w.random.IntN(len(lengths))], poolName)
	w.submitted += count
}

func (w *forgeWorld) roll() {
	w.Must(w.Model().RollPool(w.t.Context(), poolName, nil))
}

func (w *forgeWorld) removeWhere(options state.RemoveOptions, isChosen func(inventory.Machine) bool) {
	for _, m := range w.Machines() {
		if isChosen(m) {
			w.Remove(options, m.ID)
		}
	}
}

func (w *forgeWorld) removeMachine() {
	w.removeWhere(state.RemoveOptions{IfPresent: true}, func(inventory.Machine) bool { return property.Bool(w.random) })
}

func (w *forgeWorld) restart() {
	w.Restart(time.Duration(w.random.IntN(60)) * time.Second)
}

// stopAgent leaves a runner running. If the forge lied as well, nobody could know of that runner's job.
func (w *forgeWorld) stopAgent() {
	if w.hasSilentAgent || w.isLying {
		return
	}
	for _, m := range w.Machines() {
		if m.Serving() {
			w.StopAgent(m.Instance.ID)
			w.hasSilentAgent = true
			return
		}
	}
}

// setFaults has the forge fail some of its calls in one way, or none.
func (w *forgeWorld) setFaults() {
	faults := []simforge.Fault{simforge.NoFault, simforge.Away, simforge.Limited, simforge.LoseAnswer, simforge.Lie}
	fault := faults[w.random.IntN(len(faults))]
	if fault == simforge.Lie && w.hasSilentAgent {
		return
	}
	w.isLying = fault == simforge.Lie

	oneIn := 1 + w.random.IntN(4)
	dice := rand.New(rand.NewPCG(w.random.Uint64(), 0))
	w.forge.SetFaults(func(*http.Request) simforge.Fault {
		if dice.IntN(oneIn) > 0 {
			return simforge.NoFault
		}
		return fault
	})
}
