// Package simulation_test mixes random user actions with random faults, on the real
// state and workers in virtual time, and checks the guarantees.
package simulation_test

import (
	"flag"
	"fmt"
	"math"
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
	seeds   = flag.Uint64("seeds", defaultSeeds, "the last seed to run")
	from    = flag.Uint64("from", 1, "the first seed to run")
	oneSeed = flag.Uint64("seed", 0, "the one seed to run")
)

const (
	steps = 24

	grace         = 40 * time.Second
	sweepInterval = 20 * time.Second
	stopTimeout   = 20 * time.Second
	busyTimeout   = 2 * time.Minute
)

var zones = []string{"a", "b", "c"}

func TestGuaranteesHoldUnderFaults(t *testing.T) {
	first, last := *from, *seeds
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			cloud := simcloud.Config{
				Zones: zones, HonoursTokens: random.IntN(2) == 0,
				Latency: pick(random, 0, 300*time.Millisecond, 4*time.Second),
				Lag:     pick(random, 0, 0, 3*time.Second, 25*time.Second, 3*time.Minute),
				Boots:   random.IntN(2) == 0,
			}
			// A cloud does not give an id away while its lists still show the earlier instance.
			cloud.ReusesIDs = random.IntN(2) == 0 && cloud.Lag == 0
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) { newWorld(t, h, seed, random, cloud.Lag).run() })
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
	lag  time.Duration

	// random draws the actions. Faults are drawn by draw, from the seed and the
	// number of the call, so that neither shifts the other.
	random *rand.Rand

	mu       sync.Mutex
	diary    []string
	draws    map[string]uint64
	weather  weather
	breached bool

	// stormEnded is when there was last any fault.
	stormEnded time.Time

	// A pool's step is judged inside its transaction, for which whoever holds mu may be waiting.
	// So what that judge needs has a lock of its own.
	stepMu    sync.Mutex
	absences  []absence
	mostHosts int

	// What the user did, against which destroys are judged. Instances go by their serials.
	foreign, kept, ordered, forgotten map[int]bool
	strays                            map[int]time.Time
	huntedStrays                      bool
	pausedSince                       time.Time
	everOff                           bool

	// silentEnds has when silence ended each machine.
	silentEnds map[machine.ID]time.Time

	// limit is max-instances, and limits has the highest that may have admitted each attempt.
	limit  int
	limits map[instance.Token]int

	// What is left out of the bounds, and the attempts whose instances Croft was told of.
	excused     map[int]bool
	mayBeKept   map[machine.ID]bool
	everKeeping bool
	answered    map[instance.Token]bool

	// placed are the machines that have only one zone, and zoneFailures where the others have failed.
	placed       map[machine.ID]bool
	zoneFailures map[machine.ID][]string

	// records are each machine's Records so far, to be delivered again too late.
	records map[machine.ID][]provision.Change
}

func newWorld(t *testing.T, h *cluster.Harness, seed uint64, random *rand.Rand, lag time.Duration) *world {
	return &world{
		Harness:      h,
		t:            t,
		seed:         seed,
		lag:          lag,
		random:       random,
		draws:        map[string]uint64{},
		foreign:      map[int]bool{},
		kept:         map[int]bool{},
		ordered:      map[int]bool{},
		forgotten:    map[int]bool{},
		strays:       map[int]time.Time{},
		silentEnds:   map[machine.ID]time.Time{},
		limit:        math.MaxInt,
		limits:       map[instance.Token]int{},
		excused:      map[int]bool{},
		mayBeKept:    map[machine.ID]bool{},
		answered:     map[instance.Token]bool{},
		placed:       map[machine.ID]bool{},
		zoneFailures: map[machine.ID][]string{},
		records:      map[machine.ID][]provision.Change{},
	}
}

// provisionTimeout is above the cloud's lag, as the guarantees ask.
func (w *world) provisionTimeout() time.Duration { return w.lag + 2*lateness }

// serial returns that of the instance which has an id now, or 0.
func (w *world) serial(id instance.ID) int {
	in, _ := w.Cloud.Instance(id)
	return in.Serial
}

func (w *world) change(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

func (w *world) notef(format string, args ...any) {
	w.change(func() { w.diary = append(w.diary, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...)) })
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
	w.Set(
		"sweep-interval="+sweepInterval.String(),
		"provision-timeout="+w.provisionTimeout().String(),
		"provision-retry-delay=2s",
		"provision-retry-count=3",
		"agent-start-timeout="+(w.lag+time.Minute).String(),
		"agent-stop-timeout="+stopTimeout.String(),
		"harvest-grace="+grace.String(),
	)
	w.WitnessPools(w.judgeStep)
	w.Cloud.SetFault(w.cloudFault)
	w.SetCommitFault(w.commitFault)
	w.declare("count: 2, run: one, containers: [{count: 1}]")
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
		w.noteAbsence(away)
		w.change(func() { clear(w.zoneFailures) })
		w.Restart(away)
	}
}
