package guarantees_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestHealingBootsAMachineThatIsOnlyOff(t *testing.T) {
	for _, healAfter := range []string{"5m", "0s"} {
		t.Run(healAfter, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
				h.Apply(webPool("count: 1, run: serve, containers: [{count: 1}], heal-after: " + healAfter))
				h.AwaitReady(time.Minute, 2)
				for range 2 {
					h.PowerOff(h.Machine("0").Instance.ID)
					h.Pass(20 * time.Minute)
					h.AwaitReady(0, 2)
				}
				assert.Equal(t, "0 0/sim/0", aliveIDs(h))
			})
		})
	}
}

func TestHealingReplacesAMachineThatCannotBeBooted(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
		h.PowerOff(h.Machine("0").Instance.ID)
		h.AwaitSaying(2*time.Minute, "0", "cannot power it on")
		h.Pass(7 * time.Minute)
		h.AwaitReady(0, 1)
		assert.Equal(t, "1", aliveIDs(h))
	})
}

func TestHealingReplacesASingleUseMachineThatIsOffAtOnce(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 1, run: serve, on-exit: replace"))
		h.AwaitReady(time.Minute, 1)
		id := makeAllBusy(h)[0]
		h.PowerOff(id)
		h.Pass(65 * time.Second)
		h.AwaitReady(0, 1)
		require.Equal(t, "1", aliveIDs(h))
		require.Zero(t, h.Cloud.Calls(simcloud.Boot), "boots")
	})
}

func TestHealingReplacesTheMissingAtOnceAndTheDownInTime(t *testing.T) {
	withReadyPool(t, "count: 3, heal-after: 10m, max-unhealthy: 2", func(t *testing.T, h *cluster.Harness) {
		h.Cloud.Vanish(h.Machine("0").Instance.ID)
		h.StopAgent(h.Machine("1").Instance.ID)
		h.Pass(9 * time.Minute)
		assert.Equal(t, "1 2 3", aliveIDs(h), "before heal-after")

		h.Pass(2 * time.Minute)
		assert.Equal(t, "2 3 4", aliveIDs(h), "after heal-after")

		// Each new machine takes the index of the one that it replaces.
		require.Equal(t, 0, h.Machine("3").Membership.Index)
		require.Equal(t, 1, h.Machine("4").Membership.Index)
	})
}

func TestHealingCountsNoTimeInWhichTheControllerWasAway(t *testing.T) {
	withReadyPool(t, "count: 3", func(t *testing.T, h *cluster.Harness) {
		h.StopAgent(h.Machine("1").Instance.ID)
		h.Pass(time.Minute)
		h.Restart(time.Hour)
		h.Pass(4 * time.Minute)
		assert.Equal(t, "0 1 2", aliveIDs(h), "4 minutes after the controller's return")

		h.Pass(2 * time.Minute)
		assert.Equal(t, "0 2 3", aliveIDs(h), "6 minutes after the controller's return")
	})
}

func TestHealingPausesWhileTooManyAreDown(t *testing.T) {
	withReadyPool(t, "count: 5", func(t *testing.T, h *cluster.Harness) {
		for _, id := range []machine.ID{"0", "1", "2"} {
			h.StopAgent(h.Machine(id).Instance.ID)
		}
		h.Cloud.Vanish(h.Machine("3").Instance.ID)
		h.Pass(time.Hour)
		awaitPool(h, 0, status.PoolDegraded, "healing is paused: 3 machines are down")
		assert.Equal(t, "0 1 2 4 5", aliveIDs(h), "while healing is paused")

		h.StartAgent(h.Machine("0").Instance.ID)
		awaitPool(h, 3*time.Minute, status.PoolReady, "")
		assert.Equal(t, "0 4 5 6 7", aliveIDs(h), "once healing has resumed")
	})
}

func TestHealingSparesTheLastToComeBackFromAnOutage(t *testing.T) {
	withReadyPool(t, "count: 3", func(t *testing.T, h *cluster.Harness) {
		for _, m := range h.Machines() {
			h.StopAgent(m.Instance.ID)
		}
		h.Pass(time.Hour)
		for _, m := range h.Machines() {
			h.StartAgent(m.Instance.ID)
			h.Pass(12 * time.Second)
		}
		awaitPool(h, time.Minute, status.PoolReady, "")
		assert.Equal(t, "0 1 2", aliveIDs(h))
	})
}

func TestHealingCanBeTurnedOff(t *testing.T) {
	withReadyPool(t, "count: 1, heal-after: never", func(_ *testing.T, h *cluster.Harness) {
		h.Cloud.Vanish(h.Machine("0").Instance.ID)
		h.Pass(time.Hour)
		awaitPool(h, 0, status.PoolFailed, "machine 0: the cloud no longer lists the instance; try again with")
	})
}

func TestHealingBacksOffSoThatABadImageRunsUpNoBill(t *testing.T) {
	badImages := []string{
		"setup: fail, heal-after: 0s",
		"run: fail, on-exit: replace",
		"run: fail 20s, on-exit: replace",
	}
	for _, keys := range badImages {
		t.Run(keys, func(t *testing.T) {
			cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
				h.Apply(webPool("count: 5, " + keys))
				h.Pass(3 * time.Hour)
				awaitPool(h, time.Minute, status.PoolFailed, "exited with 1; after 1")

				before := h.Cloud.Calls(simcloud.Start)
				h.Pass(time.Hour)
				starts := h.Cloud.Calls(simcloud.Start) - before
				assert.GreaterOrEqual(t, starts, 1, "starts in the fourth hour")
				assert.LessOrEqual(t, starts, 10, "starts in the fourth hour")

				h.Apply(webPool("count: 5, run: serve"))
				awaitPool(h, time.Minute, status.PoolReady, "")
			})
		})
	}
}
