package guarantees_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestPauseStartsNothingAndRemovesOnlyByHand(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
		h.Apply("pools: {web: {count: 3}}")
		h.AwaitReady(time.Minute, 3)
		require.NoError(t, h.Model().SetPaused(t.Context(), true))
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))

		h.Add(1, "")
		h.Apply("pools: {web: {count: 1}}")
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(10 * time.Minute)
		h.AwaitSaying(0, "3", "instance pending", "croft model resume")
		assert.Len(t, h.Cloud.Instances(), 3, "instances")
		assert.Equal(t, []instance.ID{stray}, h.Loose(harvest.Stray), "strays")

		require.NoError(t, h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(2*time.Minute, 2)
	})
}

func TestPauseBootsNothingWhenTheControllerStarts(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Add(2, "")
		h.AwaitReady(time.Minute, 2)
		require.NoError(t, h.Model().SetPaused(t.Context(), true))
		h.PowerOff("i-000001")
		h.PowerOff("i-000002")
		h.Restart(time.Minute)
		h.Pass(time.Hour)
		assert.Equal(t, 0, h.Cloud.Calls(simcloud.Boot), "boots")

		h.Retry("0")
		h.AwaitSaying(time.Minute, "0", "agent started")
		require.NoError(t, h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(15*time.Second, 2)
	})
}

func TestPauseHoldsARemovalThatAPoolHasBegun(t *testing.T) {
	withReadyPool(t, "count: 3, run: serve, busy-timeout: 10m", func(t *testing.T, h *cluster.Harness) {
		instances := makeAllBusy(h)
		scalePool(h, 0)
		require.NoError(t, h.Model().SetPaused(t.Context(), true))

		// The first machine falls silent, the second ends its job, and the third stays busy.
		cutOff(h, instances[0])
		h.Host(instances[1]).SetBusy(false)
		h.Pass(time.Hour)
		assert.Equal(t, 3, countExisting(h, instances...), "instances")
		require.True(t, h.Host(instances[2]).Progress(work.Run).Running(), "the third machine's job runs")
		h.AwaitSaying(0, "1", "stays while the model is paused")

		h.Remove(state.RemoveOptions{}, "1")
		h.Pass(time.Second)
		assert.Equal(t, 2, countExisting(h, instances...), "instances, once one is removed by hand")

		require.NoError(t, h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(2*time.Minute, 0)
	})
}

func TestPauseHoldsTheRepeatOfADestroyThatWasUnderWay(t *testing.T) {
	withReadyPool(t, "count: 1", func(t *testing.T, h *cluster.Harness) {
		id := h.Machine("0").Instance.ID
		h.Cloud.SetFault(onFirst(simcloud.Destroy, func(context.Context, simcloud.Call, func()) error {
			time.Sleep(10 * time.Second)
			return simcloud.Refusal(environs.Throttled, errCloud)
		}))
		scalePool(h, 0)
		require.NoError(t, h.Model().SetPaused(t.Context(), true))
		h.Pass(time.Hour)
		assert.True(t, h.Exists(id), "the instance exists during the pause")

		require.NoError(t, h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(time.Minute, 0)
	})
}
