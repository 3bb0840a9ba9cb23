// Package simulation_test mixes random user actions with random faults, on the real
// state and workers in virtual time, and checks the guarantees.
package simulation_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

var (
	seeds   = flag.Uint64("seeds", defaultSeeds, "how many seeds to run, from 1")
	oneSeed = flag.Uint64("seed", 0, "the one seed to run")
)

const (
	steps = 24
	grace = 40 * time.Second
)

var zones = []string{"a", "b", "c"}

func TestGuaranteesHoldUnderFaults(t *testing.T) {
	first, last := uint64(1), *seeds
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			cloud := simcloud.Config{
				Zones: zones, HonoursTokens: random.IntN(2) == 0,
				Latency: pick(random, 0, 300*time.Millisecond, 4*time.Second), Lag: pick(random, 0, 3*time.Second, 25*time.Second),
			}
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) { newWorld(t, h, seed, random).run() })
		})
	}
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// A world is one run of the simulation.
type world struct {
	*cluster.Harness
	t    *testing.T
	seed uint64

	// random draws the actions. Faults are drawn by draw, from the seed and the
	// number of the call, so that neither shifts the other.
	random *rand.Rand

	mu       sync.Mutex
	diary    []string
	draws    map[string]uint64
	weather  weather
	breached bool

	// What the user did, against which destroys are judged.
	foreign, kept, ordered, forgotten map[instance.ID]bool
	strays                            map[instance.ID]time.Time
	huntedStrays                      bool

	// records are each machine's Records so far, to be delivered again too late.
	records map[machine.ID][]provision.Change
}

func newWorld(t *testing.T, h *cluster.Harness, seed uint64, random *rand.Rand) *world {
	return &world{
		Harness: h, t: t, seed: seed, random: random, draws: map[string]uint64{},
		foreign: map[instance.ID]bool{}, kept: map[instance.ID]bool{}, ordered: map[instance.ID]bool{}, forgotten: map[instance.ID]bool{},
		strays: map[instance.ID]time.Time{}, records: map[machine.ID][]provision.Change{},
	}
}

func (w *world) change(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

func (w *world) notef(format string, args ...any) {
	w.change(func() { w.diary = append(w.diary, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...)) })
}

// breachf fails the test, from any goroutine.
func (w *world) breachf(guarantee, format string, args ...any) {
	w.notef("BREACH")
	w.change(func() {
		if !w.breached {
			w.breached = true
			w.t.Errorf("%s: %s", guarantee, fmt.Sprintf(format, args...))
		}
	})
}

func (w *world) run() {
	defer time.Sleep(time.Minute) // for the calls that were abandoned
	defer w.Cloud.SetFault(nil)
	defer func() {
		if w.t.Failed() {
			w.change(func() {
				w.t.Logf("replay it with: go test ./testing/simulation -seed=%d\n%s", w.seed, strings.Join(w.diary, "\n"))
			})
			w.t.Log(w.Describe())
		}
	}()
	w.Set("sweep-interval=20s", "provision-timeout=20s", "provision-retry-delay=2s", "provision-retry-count=3",
		"agent-start-timeout=1m", "agent-stop-timeout=20s", "harvest-grace="+grace.String())
	w.WitnessPools(w.judgeStep)
	w.declare("count: 2, run: one, containers: [{count: 1}]")
	w.Cloud.SetFault(w.cloudFault)
	w.SetCommitFault(w.commitFault)
	for range steps {
		w.act()
		w.pass(pick(w.random, 0, 100*time.Millisecond, time.Second, 3*time.Second, 20*time.Second))
		w.checkRecords()
		w.checkBusy()
		if w.t.Failed() {
			return
		}
	}
	w.calm()
	w.checkAtRest()
	if !w.t.Failed() {
		w.checkRemovalEnds()
	}
}

// pass lets time pass, and has the controller running at the end of it.
func (w *world) pass(d time.Duration) {
	for w.Pass(d); w.Controller().Crashed(); w.Pass(0) {
		away := time.Duration(w.draw("away")*30) * time.Second
		w.notef("the controller starts again after %v", away)
		w.Restart(away)
	}
}
