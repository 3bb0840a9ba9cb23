package guarantees_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestRollThatCannotKeepUpWithMaxAgeTakesTheOldestFirst(t *testing.T) {
	withReadyPool(t, "count: 6, run: serve, min-ready: 1m, max-age: 3m", func(t *testing.T, h *cluster.Harness) {
		h.Pass(20 * time.Minute)
		oldest := h.Machines()[0]
		assert.LessOrEqual(t, time.Since(oldest.Created), 8*time.Minute, "the age of the oldest machine")
	})
}

func TestARecreatedMachineNeverExistsBesideItsReplacement(t *testing.T) {
	const keys = "count: 3, strategy: recreate, max-surge: 3"
	withReadyPool(t, keys+", run: old", func(t *testing.T, h *cluster.Harness) {
		busy := h.Host(h.Machines()[0].Instance.ID)
		busy.SetBusy(true)
		time.AfterFunc(5*time.Minute, func() { busy.SetBusy(false) })
		h.Pass(time.Second)
		h.Apply(webPool(keys + ", run: new"))

		h.Await(10*time.Minute, "the end of the roll", func() bool {
			require.LessOrEqual(t, len(h.Machines()), 3)
			require.GreaterOrEqual(t, countAlive(h), 2)
			return aliveIDs(h) == "3 4 5" && h.Pool("web").Status == status.PoolReady
		})

		var indexes []int
		for _, m := range h.Machines() {
			indexes = append(indexes, m.Membership.Index)
		}
		assert.ElementsMatch(t, []int{0, 1, 2}, indexes)
	})
}

func TestRollKeepsWithinItsBudget(t *testing.T) {
	const (
		count    = 6
		minReady = 20 * time.Second
	)
	budgets := []struct{ surge, unavailable int }{
		{surge: 1, unavailable: 0},
		{surge: 3, unavailable: 0},
		{surge: 0, unavailable: 1},
		{surge: 2, unavailable: 2},
	}
	for _, budget := range budgets {
		keys := fmt.Sprintf("count: %d, max-surge: %d, max-unavailable: %d, min-ready: %v",
			count, budget.surge, budget.unavailable, minReady)
		withReadyPool(t, keys+", run: old", func(t *testing.T, h *cluster.Harness) {
			h.Apply(webPool(keys + ", run: new"))

			mostAlive := 0
			leastAvailable := count
			h.Await(10*time.Minute, "the end of the roll", func() bool {
				alive, available := countAliveAndAvailable(h, minReady)
				mostAlive = max(mostAlive, alive)
				leastAvailable = min(leastAvailable, available)
				return h.Pool("web").Status == status.PoolReady
			})

			require.Equal(t, count+budget.surge, mostAlive, "the most machines that were alive")
			require.Equal(t, count-budget.unavailable, leastAvailable, "the fewest machines that were available")
			assert.Equal(t, "6 7 8 9 10 11", aliveIDs(h))
			assert.Equal(t, map[string]int{"a": 2, "b": 2, "c": 2}, machinesByZone(h, "web"), "the zones")
		})
	}
}

// countAliveAndAvailable returns how many machines are alive, and how many of those have served
// for at least minReady.
func countAliveAndAvailable(h *cluster.Harness, minReady time.Duration) (alive, available int) {
	for _, m := range h.Machines() {
		if m.Life != machine.Alive {
			continue
		}
		alive++
		if m.Serving() && time.Since(m.RunSince) >= minReady {
			available++
		}
	}
	return alive, available
}

func TestRollWhoseMachinesFailKeepsTheOldAndCanBeUndone(t *testing.T) {
	badDefinitions := []string{
		"setup: fail",
		"run: fail 5s",
		"run: fail, on-exit: replace",
		"containers: [{run: fail}], env: {A: b}",
	}
	for _, bad := range badDefinitions {
		withReadyPool(t, "count: 2, run: serve", func(t *testing.T, h *cluster.Harness) {
			h.Apply(webPool("count: 2, " + bad))
			h.Pass(time.Hour)
			assert.Regexp(t, "^0 ", aliveIDs(h), "the alive machines, with %s", bad)
			assert.Equal(t, machine.Alive, h.Machine("1").Life, "the life of machine 1, with %s", bad)
			assert.Contains(t, h.Pool("web").Message, "exited with 1", "the pool's message, with %s", bad)

			h.Apply(webPool("count: 2, run: serve"))
			awaitPool(h, time.Minute, status.PoolReady, "")
			assert.Equal(t, "0 1", aliveIDs(h))
		})
	}
}

func TestRollThatAFullCloudBlocksSaysSo(t *testing.T) {
	withReadyPool(t, "count: 2", func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2")
		require.NoError(t, h.Model().RollPool(t.Context(), "web", nil))
		awaitPool(h, time.Minute, status.PoolRolling, "the roll is blocked: the model is at max-instances")

		h.Cloud.SetFault(refuseAll(simcloud.Start, environs.Capacity))
		h.Set("max-instances=")
		awaitPool(h, time.Minute, status.PoolRolling, "the roll is blocked: no capacity")
		assert.Equal(t, "0 1 2", aliveIDs(h))
	})
}

func TestRollOfContainersLeavesTheirHosts(t *testing.T) {
	withReadyPool(t, "count: 1, containers: [{count: 2, run: old}]", func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 1, containers: [{count: 2, run: new}]"))
		h.Pass(5 * time.Second)
		require.Len(t, strings.Fields(aliveIDs(h)), 4, "the host, two old containers and one new one")
		awaitPool(h, 2*time.Minute, status.PoolReady, "")
		require.Equal(t, "0 0/sim/2 0/sim/3", aliveIDs(h))
	})
}

func TestMaxAgeReplacesAndExpiresEnds(t *testing.T) {
	const keys = "count: 2, max-age: 1h, expires: 90m"
	withReadyPool(t, keys, func(t *testing.T, h *cluster.Harness) {
		h.Pass(58 * time.Minute)
		assert.Equal(t, "0 1", aliveIDs(h), "before max-age")

		h.Pass(5 * time.Minute)
		assert.Equal(t, "2 3", aliveIDs(h), "after max-age")
		awaitPool(h, 30*time.Minute, status.PoolExpired, "it expired at")

		// Applying the same file again does not bring an expired pool back.
		h.Apply(webPool(keys))
		h.Pass(time.Minute)
		require.Empty(t, h.Machines())
	})
}
