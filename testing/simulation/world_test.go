package simulation_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/testing/cluster"
)

// A guarantee is the name of one of docs/explanation/guarantees.md.
type guarantee string

const (
	oneInstance    guarantee = "One instance"
	noLeak         guarantee = "No leak"
	noFriendlyFire guarantee = "No friendly fire"
	noWorkLost     guarantee = "No work lost on doubt"
	boundedSpend   guarantee = "Bounded spend"
	everyWaitEnds  guarantee = "Every wait ends"
	poolBudgets    guarantee = "Pools keep their budgets"
)

// noLimit stands for a max-instances that is not set.
const noLimit = math.MaxInt

// A serialSet is a set of instances. It holds their serial numbers, since a cloud may reuse ids.
type serialSet map[int]bool

// A world is the run of one seed: a cluster, and the simulation's own account of what users and
// faults have done to it. The checks compare what Croft does with that account.
type world struct {
	*cluster.Harness
	t       *testing.T
	seed    uint64
	listLag time.Duration

	// random draws the actions. Faults are drawn by draw, from the seed and the number of the
	// call, so that neither shifts the other.
	random *rand.Rand

	poolFacts poolFacts

	// mu guards all the fields below.
	mu sync.Mutex

	// log tells what has happened, and is printed if the seed fails.
	log []string

	// breached is set by the first breach of a guarantee. Later ones are not reported.
	breached bool

	// draws counts the numbers that each stream has given.
	draws map[string]uint64

	// faults are the faults in force, and faultsEnded is when there was last any other.
	faults      faultSettings
	faultsEnded time.Time

	// recordsToRepeat has each machine's committed Records, to be delivered again too late.
	recordsToRepeat map[machine.ID][]provision.Change

	// foreign has the instances that were planted with another owner's tags.
	foreign serialSet

	// strays has when each instance with Croft's tags was planted, by its serial.
	strays map[int]time.Time

	// kept has the instances whose machines a user removed with --keep.
	kept serialSet

	// givenUp has the kept or stray instances whose destroy a user asked for, or agreed to.
	givenUp serialSet

	// forgotten has the instances that a user told Croft to forget.
	forgotten serialSet

	// everHarvestedStrays is set once any harvest mode has allowed the destroy of strays.
	everHarvestedStrays bool

	// everKeptRemoved is set once any harvest mode has kept the instances of removed machines.
	everKeptRemoved bool

	// everPoweredOff is set once any instance has been powered off.
	everPoweredOff bool

	// pausedSince is zero unless the model is paused.
	pausedSince time.Time

	// silentEnds has when each pool machine was declared dead because its agent was silent.
	silentEnds map[machine.ID]time.Time

	// maxInstances is the model's limit.
	maxInstances int

	// attemptLimits has the highest max-instances that may have admitted each attempt.
	attemptLimits map[instance.Token]int

	// liedAbout has the instances that the cloud left out of a list, or only claimed to destroy.
	liedAbout serialSet

	// mayBeKept has the machines whose instances may stay, and then count for no pool's bound.
	mayBeKept map[machine.ID]bool

	// answered has the attempts whose start told Croft of an instance.
	answered map[instance.Token]bool

	// pinnedToZone has the machines that a user placed in one zone.
	pinnedToZone map[machine.ID]bool

	// zoneFailures has the zones of each machine's latest run of starts that met a bad zone.
	zoneFailures map[machine.ID][]string
}

func newWorld(t *testing.T, h *cluster.Harness, seed uint64, random *rand.Rand, listLag time.Duration) *world {
	return &world{
		Harness:         h,
		t:               t,
		seed:            seed,
		listLag:         listLag,
		random:          random,
		draws:           map[string]uint64{},
		recordsToRepeat: map[machine.ID][]provision.Change{},
		foreign:         serialSet{},
		strays:          map[int]time.Time{},
		kept:            serialSet{},
		givenUp:         serialSet{},
		forgotten:       serialSet{},
		silentEnds:      map[machine.ID]time.Time{},
		maxInstances:    noLimit,
		attemptLimits:   map[instance.Token]int{},
		liedAbout:       serialSet{},
		mayBeKept:       map[machine.ID]bool{},
		answered:        map[instance.Token]bool{},
		pinnedToZone:    map[machine.ID]bool{},
		zoneFailures:    map[machine.ID][]string{},
	}
}

// withLock calls fn while it holds w.mu.
func (w *world) withLock(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

// serialOf returns the serial of the instance that has an id now, or 0 if none has.
func (w *world) serialOf(id instance.ID) int {
	in, _ := w.Cloud.Instance(id)
	return in.Serial
}

// machinesWhere returns the machines and containers that meet a condition, in the order of their ids.
func (w *world) machinesWhere(wanted func(inventory.Machine) bool) []inventory.Machine {
	return slices.DeleteFunc(w.Machines(), func(m inventory.Machine) bool { return !wanted(m) })
}

// notef adds a line to the log.
func (w *world) notef(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// breachf fails the test because a guarantee does not hold. Any goroutine may call it.
func (w *world) breachf(broken guarantee, format string, args ...any) {
	w.notef("BREACH")

	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.breached {
		w.breached = true
		w.t.Errorf("%s: %s", broken, fmt.Sprintf(format, args...))
	}
}

// reportIfFailed prints how to replay a seed that failed, its log, and the cluster's last state.
func (w *world) reportIfFailed() {
	if !w.t.Failed() {
		return
	}
	w.withLock(func() {
		w.t.Logf("replay it with: go test ./testing/simulation -seed=%d\n%s", w.seed, strings.Join(w.log, "\n"))
	})
	w.t.Log(w.Describe())
}

// noteAbsence notes that the controller does not run for a while, from now on.
func (w *world) noteAbsence(lasts time.Duration) {
	away := absence{from: time.Now(), to: time.Now().Add(lasts)}
	w.withLock(func() { w.faultsEnded = away.to })
	w.poolFacts.addAbsence(away)
}

// An absence is a time in which the controller did not run.
type absence struct {
	from time.Time
	to   time.Time
}

// poolFacts is what the check of a pool's step needs. That check runs inside the step's
// transaction, for which the holder of world.mu may be waiting, so these facts have their own lock.
type poolFacts struct {
	mu       sync.Mutex
	absences []absence

	// peakSize is the most machines that the pool has ever had, not counting containers.
	peakSize int
}

func (f *poolFacts) addAbsence(away absence) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.absences = append(f.absences, away)
}

// uptimeSince returns how long the controller has run between a time and now.
func (f *poolFacts) uptimeSince(since time.Time) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	uptime := time.Since(since)
	for _, away := range f.absences {
		if away.to.After(since) {
			uptime -= min(away.to.Sub(since), away.to.Sub(away.from))
		}
	}
	return uptime
}

func (f *poolFacts) noteSize(size int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.peakSize = max(f.peakSize, size)
}

// maxUnhealthy returns the highest value that the default of max-unhealthy, 40%, can have had.
func (f *poolFacts) maxUnhealthy() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return max(1, f.peakSize*4/10)
}
