package guarantees_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func web(keys string) string { return "pools: {web: {" + keys + "}}" }

// ids returns those of the machines and containers that are alive.
func ids(h *cluster.Harness) string {
	var alive []string
	for _, m := range h.Machines() {
		if m.Life == machine.Alive {
			alive = append(alive, string(m.ID))
		}
	}
	return strings.Join(alive, " ")
}

func hostOf(h *cluster.Harness, id machine.ID) *cluster.Host {
	return h.Host(h.Machine(id).Instance.ID)
}

func awaitPool(h *cluster.Harness, limit time.Duration, want status.PoolStatus, words string) {
	h.Await(limit, fmt.Sprintf("a pool that is %s and says %q", want, words), func() bool {
		p := h.Pool("web")
		return p.Status == want && strings.Contains(p.Message, words)
	})
}

func withPool(t *testing.T, keys string, test func(*testing.T, *cluster.Harness)) {
	t.Run(keys, func(t *testing.T) {
		cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
			h.Apply(web(keys))
			awaitPool(h, time.Minute, status.PoolReady, "")
			h.Pass(time.Minute)
			test(t, h)
		})
	})
}

func TestHealingReplacesTheMissingAtOnceAndTheDownInTime(t *testing.T) {
	withPool(t, "count: 3, heal-after: 10m, max-unhealthy: 2", func(t *testing.T, h *cluster.Harness) {
		h.Cloud.Vanish(h.Machine("0").Instance.ID)
		h.StopAgent(h.Machine("1").Instance.ID)
		h.Pass(9 * time.Minute)
		equal(t, "before heal-after", ids(h), "1 2 3")
		h.Pass(2 * time.Minute)
		equal(t, "after it", ids(h), "2 3 4")
		equal(t, "the indexes of the new", []int{h.Machine("3").Place.Index, h.Machine("4").Place.Index}, []int{0, 1})
	})
}

func TestHealingCountsNoTimeInWhichTheControllerWasAway(t *testing.T) {
	withPool(t, "count: 3", func(t *testing.T, h *cluster.Harness) {
		h.StopAgent(h.Machine("1").Instance.ID)
		h.Pass(time.Minute)
		h.Restart(time.Hour)
		h.Pass(4 * time.Minute)
		equal(t, "soon after its return", ids(h), "0 1 2")
		h.Pass(2 * time.Minute)
		equal(t, "later", ids(h), "0 2 3")
	})
}

func TestHealingPausesWhileTooManyAreDown(t *testing.T) {
	withPool(t, "count: 5", func(t *testing.T, h *cluster.Harness) {
		for _, id := range []machine.ID{"0", "1", "2"} {
			h.StopAgent(h.Machine(id).Instance.ID)
		}
		h.Cloud.Vanish(h.Machine("3").Instance.ID)
		h.Pass(time.Hour)
		awaitPool(h, 0, status.PoolDegraded, "healing is paused: 3 machines are down")
		equal(t, "while paused", ids(h), "0 1 2 4 5")
		h.StartAgent(h.Machine("0").Instance.ID)
		awaitPool(h, 3*time.Minute, status.PoolReady, "")
		equal(t, "once it is not", ids(h), "0 4 5 6 7")
	})
}

func TestHealingSparesTheLastToComeBackFromAnOutage(t *testing.T) {
	withPool(t, "count: 3", func(t *testing.T, h *cluster.Harness) {
		for _, m := range h.Machines() {
			h.StopAgent(m.Instance.ID)
		}
		h.Pass(time.Hour)
		for _, m := range h.Machines() {
			h.StartAgent(m.Instance.ID)
			h.Pass(12 * time.Second)
		}
		awaitPool(h, time.Minute, status.PoolReady, "")
		equal(t, "the machines", ids(h), "0 1 2")
	})
}

func TestRollThatCannotKeepUpWithMaxAgeTakesTheOldestFirst(t *testing.T) {
	withPool(t, "count: 6, run: serve, min-ready: 1m, max-age: 3m", func(t *testing.T, h *cluster.Harness) {
		h.Pass(20 * time.Minute)
		if age := time.Since(h.Machines()[0].Created); age > 8*time.Minute {
			t.Errorf("the oldest is %v old", age)
		}
	})
}

func TestHealingCanBeTurnedOff(t *testing.T) {
	withPool(t, "count: 1, heal-after: never", func(_ *testing.T, h *cluster.Harness) {
		h.Cloud.Vanish(h.Machine("0").Instance.ID)
		h.Pass(time.Hour)
		awaitPool(h, 0, status.PoolFailed, "machine 0: the cloud no longer lists the instance; try again with")
	})
}

func TestHealingBacksOffSoThatABadImageRunsUpNoBill(t *testing.T) {
	for _, keys := range []string{"setup: fail, heal-after: 0s", "run: fail, on-exit: replace", "run: fail 20s, on-exit: replace"} {
		t.Run(keys, func(t *testing.T) {
			cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
				h.Apply(web("count: 5, " + keys))
				h.Pass(3 * time.Hour)
				awaitPool(h, time.Minute, status.PoolFailed, "exited with 1; after 1")
				before := h.Cloud.Calls(simcloud.Start)
				h.Pass(time.Hour)
				if starts := h.Cloud.Calls(simcloud.Start) - before; starts < 1 || starts > 10 {
					t.Errorf("the fourth hour had %d starts", starts)
				}
				h.Apply(web("count: 5, run: serve"))
				awaitPool(h, time.Minute, status.PoolReady, "")
			})
		})
	}
}

func TestASingleUseMachineRunsOnceAndIsReplacedAtOnce(t *testing.T) {
	withPool(t, "count: 1, run: serve, teardown: ok, on-exit: replace", func(t *testing.T, h *cluster.Harness) {
		for n := range int64(5) {
			host := hostOf(h, machine.NewID(n))
			host.SetBusy(true)
			host.End(work.Run, "")
			h.Pass(5 * time.Second)
			equal(t, "the machines", len(h.Machines()), 1)
			equal(t, "the starts of run and teardown", []int{len(host.Launches(work.Run)), len(host.Launches(work.Teardown))}, []int{1, 1})
		}
	})
}

func TestRunIsRestartedWithBackOff(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 1, run: fail"))
		h.Pass(10 * time.Minute)
		awaitPool(h, 0, status.PoolDegraded, "machine 0: run exited with 1")
		if restarts := h.Machine("0").Run.Restarts; restarts < 10 || restarts > 20 {
			t.Errorf("it was restarted %d times", restarts)
		}
	})
}

func TestRollKeepsWithinItsBudget(t *testing.T) {
	for _, budget := range [][2]int{{1, 0}, {3, 0}, {0, 1}, {2, 2}} {
		keys := fmt.Sprintf("count: 6, max-surge: %d, max-unavailable: %d, min-ready: 20s, run: ", budget[0], budget[1])
		withPool(t, keys+"old", func(t *testing.T, h *cluster.Harness) {
			h.Apply(web(keys + "new"))
			most, least := 0, 6
			h.Await(10*time.Minute, "the end of the roll", func() bool {
				live := slices.DeleteFunc(h.Machines(), func(m inventory.Machine) bool { return m.Life != machine.Alive })
				most = max(most, len(live))
				least = min(least, len(slices.DeleteFunc(live, func(m inventory.Machine) bool { return !m.Serving() || time.Since(m.RunSince) < 20*time.Second })))
				return h.Pool("web").Status == status.PoolReady
			})
			equal(t, "the most machines, and the least that were up", [2]int{most, least}, [2]int{6 + budget[0], 6 - budget[1]})
			equal(t, "the machines", ids(h), "6 7 8 9 10 11")
			equal(t, "the zones", population(h, "web"), map[string]int{"a": 2, "b": 2, "c": 2})
		})
	}
}

func TestRollWhoseMachinesFailKeepsTheOldAndCanBeUndone(t *testing.T) {
	for _, bad := range []string{"setup: fail", "run: fail 5s", "run: fail, on-exit: replace", "containers: [{run: fail}], env: {A: b}"} {
		withPool(t, "count: 2, run: serve", func(t *testing.T, h *cluster.Harness) {
			h.Apply(web("count: 2, " + bad))
			h.Pass(time.Hour)
			if p := h.Pool("web"); !strings.HasPrefix(ids(h), "0 ") || h.Machine("1").Life != machine.Alive || !strings.Contains(p.Message, "exited with 1") {
				t.Errorf("with %s the pool has %s, and says %q", bad, ids(h), p.Message)
			}
			h.Apply(web("count: 2, run: serve"))
			awaitPool(h, time.Minute, status.PoolReady, "")
			equal(t, "the machines", ids(h), "0 1")
		})
	}
}

func TestRollThatAFullCloudBlocksSaysSo(t *testing.T) {
	withPool(t, "count: 2", func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2")
		h.Must(h.Model().RollPool(t.Context(), "web", nil))
		awaitPool(h, time.Minute, status.PoolRolling, "the roll is blocked: the model is at max-instances")
		h.Cloud.SetFault(refuseAll(simcloud.Start, environs.Capacity))
		h.Set("max-instances=")
		awaitPool(h, time.Minute, status.PoolRolling, "the roll is blocked: no capacity")
		equal(t, "the machines", ids(h), "0 1 2")
	})
}

func TestRollOfContainersLeavesTheirHosts(t *testing.T) {
	withPool(t, "count: 1, containers: [{count: 2, run: old}]", func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 1, containers: [{count: 2, run: new}]"))
		h.Pass(5 * time.Second)
		equal(t, "at first", len(strings.Fields(ids(h))), 4)
		awaitPool(h, 2*time.Minute, status.PoolReady, "")
		equal(t, "at last", ids(h), fmt.Sprintf("0 0/%s/2 0/%[1]s/3", simcloud.Type))
	})
}

func TestMaxAgeReplacesAndExpiresEnds(t *testing.T) {
	const keys = "count: 2, max-age: 1h, expires: 90m"
	withPool(t, keys, func(t *testing.T, h *cluster.Harness) {
		h.Pass(58 * time.Minute)
		equal(t, "before max-age", ids(h), "0 1")
		h.Pass(5 * time.Minute)
		equal(t, "after it", ids(h), "2 3")
		awaitPool(h, 30*time.Minute, status.PoolExpired, "it expired at")
		h.Apply(web(keys))
		h.Pass(time.Minute)
		equal(t, "after the same file", len(h.Machines()), 0)
	})
}

func TestDrainTakesTheUnhealthyAndTheIdleFirst(t *testing.T) {
	withPool(t, "count: 4, run: serve", func(t *testing.T, h *cluster.Harness) {
		hostOf(h, "3").SetBusy(true)
		h.StopAgent(h.Machine("0").Instance.ID)
		h.Pass(time.Minute)
		for _, want := range []string{"1 2 3", "1 3", "3"} {
			h.Must(h.Model().ScalePool(t.Context(), "web", len(strings.Fields(want)), nil))
			h.Pass(time.Second)
			equal(t, "the machines", ids(h), want)
		}
	})
}

func TestDrainWaitsForBusyTimeoutAndThenForDrainTimeout(t *testing.T) {
	withPool(t, "count: 1, run: deaf, teardown: deaf, busy-timeout: 2h", func(t *testing.T, h *cluster.Harness) {
		host, began := hostOf(h, "0"), time.Now()
		host.SetBusy(true)
		h.Must(h.Model().ScalePool(t.Context(), "web", 0, nil))
		awaitPool(h, time.Minute, status.PoolScaling, "of which 1 busy")
		h.Restart(10 * time.Second)
		h.Apply(web("run: deaf, teardown: deaf, busy-timeout: 1h"))
		awaitPool(h, 2*time.Hour, status.PoolReady, "")
		stopped, _ := host.Stopped()
		teardown := host.Look(work.Teardown)
		equal(t, "SIGTERM, SIGKILL, and the end of teardown",
			[]time.Duration{stopped.Sub(began).Round(time.Second), teardown.Begun.Sub(stopped), teardown.Ended.Sub(teardown.Begun)},
			[]time.Duration{time.Hour + 10*time.Second, 30 * time.Second, 30 * time.Second})
	})
}

func TestARunThatHasEndedIsSpentOnceItIsToRunOnlyOnce(t *testing.T) {
	withPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
		host := hostOf(h, "0")
		host.End(work.Run, "exited with 1")
		h.Pass(0)
		h.Apply(web("count: 1, run: serve, on-exit: replace"))
		h.Pass(time.Minute)
		equal(t, "the machines, and the starts on the first", []any{ids(h), len(host.Launches(work.Run))}, []any{"1", 1})
	})
}
