package guarantees_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestMaxInstancesCountsDyingAndKeptOnes(t *testing.T) {
	cloud := simcloud.Config{Fault: refuseAll(simcloud.Destroy, environs.Unclassified)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2")
		h.Add(4, "")
		h.Pass(time.Minute)
		h.Remove(state.RemoveOptions{Keep: true}, "0")
		h.Remove(state.RemoveOptions{}, "1")
		h.Pass(5 * time.Minute)
		h.AwaitSaying(0, "2", "instance pending", "max-instances (2)")
		assert.Equal(t, 2, h.Cloud.Calls(simcloud.Start), "starts")

		h.Cloud.SetFault(nil)
		h.Pass(2 * time.Minute)
		assert.Equal(t, 3, h.Cloud.Calls(simcloud.Start), "starts")

		require.NoError(t, h.Model().DestroyLoose(t.Context(), h.Loose(harvest.Kept)))
		h.AwaitReady(5*time.Second, 2)
	})
}

func TestBoundedSpendWhenAListIsReportedLongAfterItWasMade(t *testing.T) {
	cloud := simcloud.Config{Lag: 5 * time.Minute, Fault: onFirst(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.MuteNewAgents(true)
		h.Add(2, "")
		h.Pass(time.Second)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(time.Second)
		h.Freeze(time.Hour, func() {})
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start), "starts on waking")
	})
}

func TestBoundedSpendWhenAGivenUpStartLandsAfterItsRepeatWasDestroyed(t *testing.T) {
	cloud := simcloud.Config{HonoursTokens: true, Fault: onFirst(simcloud.Start, takeEffectAfter(90*time.Second))}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1", "provision-timeout=1m", "provision-retry-delay=1s")
		h.Add(2, "")
		h.Pass(70 * time.Second)
		require.NotEmpty(t, h.Machine("0").Instance.ID, "the repeat has made an instance")

		h.Remove(state.RemoveOptions{}, "0")
		assert.Equal(t, 1, peakInstancesDuring(h, 10*time.Minute), "the most instances at once")
		h.AwaitReady(time.Minute, 1)
	})
}

func TestARepeatAfterACrashHoldsNoRoomOnACloudWhoseListsNeverLag(t *testing.T) {
	cluster.Run(t, simcloud.Config{HonoursTokens: true, Consistent: true}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Cloud.SetFault(onFirst(simcloud.Start, func(context.Context, simcloud.Call, func()) error {
			h.Crash()
			return errCloud
		}))
		h.Add(2, "")
		h.Pass(time.Second)
		h.Restart(time.Second)
		h.Pass(30 * time.Second)
		require.NotEmpty(t, h.Machine("0").Instance.ID, "the repeat has made an instance")

		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitReady(30*time.Second, 1)
	})
}

// peakInstancesDuring lets time pass, and returns the most instances that the cloud had at once.
func peakInstancesDuring(h *cluster.Harness, period time.Duration) int {
	peak := 0
	for range period / time.Second {
		h.Pass(time.Second)
		peak = max(peak, len(h.Cloud.Instances()))
	}
	return peak
}

func TestBoundedSpendWhenRunEndsAtOnceWithoutAJob(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 2, run: ok, on-exit: replace"))
		for range 600 {
			h.Pass(100 * time.Millisecond)
			require.NotEqual(t, status.PoolReady, h.Pool("web").Status, "the pool is never ready, even briefly")
		}

		h.Pass(time.Hour)
		awaitPool(h, time.Minute, status.PoolDegraded, "exited with 0 within min-ready, and never made its busy file")

		// The back-off has settled at one start in each minute.
		before := h.Cloud.Calls(simcloud.Start)
		h.Pass(10 * time.Minute)
		starts := h.Cloud.Calls(simcloud.Start) - before
		assert.GreaterOrEqual(t, starts, 9, "starts in ten minutes")
		assert.LessOrEqual(t, starts, 10, "starts in ten minutes")
	})
}

func TestAShortJobIsNotBackedOff(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 1, run: job, on-exit: replace"))
		h.Pass(time.Minute)

		// A machine takes a second to boot, so there is time for nearly 60.
		assert.GreaterOrEqual(t, h.Cloud.Calls(simcloud.Start), 50, "starts in a minute")
	})
}

func TestBoundedSpendWhenTheCloudRefusesDestroys(t *testing.T) {
	cloud := simcloud.Config{Fault: refuseAll(simcloud.Destroy, environs.Unclassified)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 2, run: job 1s, on-exit: replace"))
		assert.Equal(t, 5, peakInstancesDuring(h, 5*time.Minute), "the most instances")
		awaitPool(h, 0, status.PoolDegraded, "at its bound of 5 instances")
		awaitPool(h, 0, status.PoolDegraded, "cannot destroy the instance of machine 0: "+errCloud.Error())

		h.Cloud.SetFault(nil)
		awaitPool(h, 2*time.Minute, status.PoolReady, "")
	})
}

func TestBoundedSpendWhenTheCloudAcceptsDestroysAndDoesNone(t *testing.T) {
	ignore := simcloud.On(simcloud.Destroy, succeedWithoutEffect)
	cluster.Run(t, simcloud.Config{Fault: ignore}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 1, run: job 10s, on-exit: replace"))
		h.Pass(61 * time.Second) // The first sweep shows what the cloud does.
		before := len(h.Cloud.Instances())

		h.Pass(time.Hour)
		require.Len(t, h.Cloud.Instances(), before, "an hour adds no instance")
		awaitPool(h, 0, status.PoolDegraded, "leftover instances with: croft harvest")

		h.Cloud.SetFault(nil)
		awaitPool(h, 3*time.Minute, status.PoolReady, "")
	})
}

func TestAPoolThatHasShrunkIsNotHeldByTheMachinesThatItDrains(t *testing.T) {
	withReadyPool(t, "count: 9, run: serve", func(_ *testing.T, h *cluster.Harness) {
		makeAllBusy(h)
		scalePool(h, 0)
		scalePool(h, 1)
		h.AwaitSaying(5*time.Second, "9", "agent started")
	})
}

func TestBoundedSpendCountsStartsWhoseOutcomeIsUnknown(t *testing.T) {
	cloud := simcloud.Config{Lag: time.Minute, Fault: simcloud.On(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2", "provision-retry-delay=1s")
		h.MuteNewAgents(true)
		h.Add(3, "")
		h.AwaitSaying(5*time.Second, "0", "the last try may have made an instance", "max-instances (2)")
		assert.Equal(t, 2, peakInstancesDuring(h, 5*time.Minute), "the most instances")
		h.AwaitSaying(0, "1", "instance running")
	})
}

func TestBoundedSpendOfAPoolWhoseStartsMakeInstancesAndFail(t *testing.T) {
	cloud := simcloud.Config{Lag: 9 * time.Minute, Fault: simcloud.On(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-delay=1s")
		h.MuteNewAgents(true)
		h.Apply(webPool("count: 1, heal-after: 0s"))

		const (
			count        = 1
			maxSurge     = 1
			knownBound   = 2*count + maxSurge
			unknownBound = 10 * (count + maxSurge)
		)
		assert.Equal(t, knownBound+unknownBound, peakInstancesDuring(h, 8*time.Minute), "the most instances")
		awaitPool(h, 0, status.PoolDegraded, "")
	})
}

func TestBoundedSpendOutlastsOneListThatIsWronglyEmpty(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Add(2, "")
		h.Pass(2 * time.Minute)
		h.Remove(state.RemoveOptions{Keep: true}, "0")
		h.Cloud.SetFault(onFirst(simcloud.List, emptyLists))
		assert.Equal(t, 1, peakInstancesDuring(h, 5*time.Minute), "the most instances")

		h.Cloud.Vanish("i-000001")
		h.AwaitReady(3*time.Minute, 1)
	})
}

func TestBoundedSpendCountsAKeptInstanceThatNoListHasShownYet(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 5 * time.Minute}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Add(2, "")
		h.Pass(2 * time.Second)
		h.Remove(state.RemoveOptions{Keep: true}, "0")
		h.Pass(4 * time.Minute)
		require.Len(t, h.Cloud.Instances(), 1)
		require.Equal(t, 1, h.Summary().Kept, "instances that are listed as kept")
	})
}

func TestAStartThatAConsistentListLacksFillsNoLimit(t *testing.T) {
	cloud := simcloud.Config{Consistent: true, Fault: onFirst(simcloud.Start, hang)}
	cluster.Run(t, cloud, func(_ *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Add(2, "")
		h.Pass(time.Second)
		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitReady(5*time.Second, 1)
	})
}
