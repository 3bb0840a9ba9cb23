// Package simulation_test mixes random user actions with random faults, on the real state and
// workers in virtual time, and checks the guarantees of docs/explanation/guarantees.md.
//
// Begin with world.run in this file. It takes random actions (actions_test.go), some of which are
// longer stories (episodes_test.go), while faults strike calls and commits (faults_test.go). The
// files check_*_test.go hold the checks. Those run between the actions, and at the moment at which
// the cloud gets a call or a pool plans a step.
//
// A seed replays only while the same numbers are drawn in the same order. So a change to the order
// or the length of any list of options gives every known seed another meaning.
package simulation_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/property"
	"github.com/croftworks/croft/testing/simcloud"
)

var (
	lastSeed  = flag.Uint64("seeds", defaultSeeds, "the last seed to run")
	firstSeed = flag.Uint64("from", 1, "the first seed to run")
	onlySeed  = flag.Uint64("seed", 0, "the one seed to run")
)

const actionsPerSeed = 24

// The model and its pool are configured with these times, and the checks rely on them.
const (
	harvestGrace     = 40 * time.Second
	sweepInterval    = 20 * time.Second
	agentStopTimeout = 20 * time.Second
	busyTimeout      = 2 * time.Minute
)

func TestGuaranteesHoldUnderFaults(t *testing.T) {
	first, last := *firstSeed, *lastSeed
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			cloud := randomCloud(random)
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
				newWorld(t, h, seed, random, cloud.Lag).run()
			})
		})
	}
}

// randomCloud draws how the cloud of one seed behaves when it has no fault.
func randomCloud(random *rand.Rand) simcloud.Config {
	cloud := simcloud.Config{Zones: []string{"a", "b", "c"}}
	cloud.HonoursTokens = property.Bool(random)
	cloud.Latency = property.Pick(random, 0, 300*time.Millisecond, 4*time.Second)
	cloud.Lag = property.Pick(random, 0, 0, 3*time.Second, 25*time.Second, 3*time.Minute)
	cloud.Boots = property.Bool(random)

	// A cloud does not give an id away while its lists still show the earlier instance.
	reusesIDs := property.Bool(random)
	cloud.ReusesIDs = reusesIDs && cloud.Lag == 0
	return cloud
}

// run plays one seed: the random actions, a recovery without faults, and the model's removal.
func (w *world) run() {
	defer time.Sleep(time.Minute) // Calls that were abandoned must end before the test does.
	defer w.Cloud.SetFault(nil)
	defer w.reportIfFailed()

	w.setUp()
	for range actionsPerSeed {
		w.act()
		w.pass(property.Pick(w.random, 0, 100*time.Millisecond, time.Second, 3*time.Second, 20*time.Second))
		w.checkRecords()
		w.checkBusyMachinesKeepRunning()
		if w.t.Failed() {
			return
		}
	}

	w.endFaultsAndRepair()
	w.checkAtRest()
	if !w.t.Failed() {
		w.checkModelRemovalEnds()
	}
}

// setUp configures the model, installs the faults and the checks, and declares the pool.
func (w *world) setUp() {
	w.Set(
		"sweep-interval="+sweepInterval.String(),
		"provision-timeout="+w.provisionTimeout().String(),
		"provision-retry-delay=2s",
		"provision-retry-count=3",
		"agent-start-timeout="+(w.listLag+time.Minute).String(),
		"agent-stop-timeout="+agentStopTimeout.String(),
		"harvest-grace="+harvestGrace.String(),
	)
	w.ObservePools(w.checkPoolStep)
	w.Cloud.SetFault(w.onCloudCall)
	w.SetCommitFault(w.onCommit)
	w.declarePool("count: 2, run: one, containers: [{count: 1}]")
}

// provisionTimeout is above the lag of the cloud's lists, as the guarantees ask.
func (w *world) provisionTimeout() time.Duration {
	return w.listLag + 2*lateStartDelay
}

// pass lets time pass, and restarts the controller until it is running.
func (w *world) pass(d time.Duration) {
	w.Pass(d)
	for w.Controller().Crashed() {
		away := time.Duration(w.draw("away")*30) * time.Second
		w.notef("the controller starts again after %v", away)
		w.noteAbsence(away)
		w.withLock(func() { clear(w.zoneFailures) })
		w.Restart(away)
		w.Pass(0)
	}
}
