package guarantees_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/cluster"
)

func TestASingleUseMachineRunsOnceAndIsReplacedAtOnce(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve, teardown: ok, on-exit: replace", func(t *testing.T, h *cluster.Harness) {
		for n := range int64(5) {
			host := hostOf(h, machine.NewID(n))
			host.SetBusy(true)
			host.End(work.Run, "")
			h.Pass(5 * time.Second)

			require.Len(t, h.Machines(), 1)
			require.Len(t, host.Launches(work.Run), 1)
			require.Len(t, host.Launches(work.Teardown), 1)
		}
	})
}

func TestRunIsRestartedWithBackOff(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 1, run: fail"))
		h.Pass(10 * time.Minute)
		awaitPool(h, 0, status.PoolDegraded, "machine 0: run exited with 1")
		restarts := h.Machine("0").Run.Restarts
		assert.GreaterOrEqual(t, restarts, 10)
		assert.LessOrEqual(t, restarts, 20)
	})
}

func TestDrainTakesTheUnhealthyAndTheIdleFirst(t *testing.T) {
	withReadyPool(t, "count: 4, run: serve", func(t *testing.T, h *cluster.Harness) {
		hostOf(h, "3").SetBusy(true)
		h.StopAgent(h.Machine("0").Instance.ID)
		h.Pass(time.Minute)

		// The silent machine goes first, then the idle ones from the newest, and the busy one stays.
		for _, want := range []string{"1 2 3", "1 3", "3"} {
			require.NoError(t, h.Model().ScalePool(t.Context(), "web", len(strings.Fields(want)), nil))
			h.Pass(time.Second)
			assert.Equal(t, want, aliveIDs(h))
		}
	})
}

func TestDrainWaitsForBusyTimeoutAndThenForDrainTimeout(t *testing.T) {
	withReadyPool(t, "count: 1, run: deaf, teardown: deaf, busy-timeout: 2h", func(t *testing.T, h *cluster.Harness) {
		host := hostOf(h, "0")
		began := time.Now()
		host.SetBusy(true)
		require.NoError(t, h.Model().ScalePool(t.Context(), "web", 0, nil))
		awaitPool(h, time.Minute, status.PoolScaling, "of which 1 busy")

		// The wait outlasts a restart, whose 10 seconds do not count, and takes on a new busy-timeout.
		h.Restart(10 * time.Second)
		h.Apply(webPool("run: deaf, teardown: deaf, busy-timeout: 1h"))
		awaitPool(h, 2*time.Hour, status.PoolReady, "")

		// Both scripts ignore SIGTERM, so each is killed at drain-timeout.
		const drainTimeout = 30 * time.Second
		terminated, _ := host.Stopped()
		teardown := host.Progress(work.Teardown)
		assert.Equal(t, time.Hour+10*time.Second, terminated.Sub(began).Round(time.Second), "the time until SIGTERM")
		assert.Equal(t, drainTimeout, teardown.Begun.Sub(terminated), "the time from SIGTERM to SIGKILL")
		assert.Equal(t, drainTimeout, teardown.Ended.Sub(teardown.Begun), "the time that teardown had")
	})
}

func TestARunThatHasEndedIsSpentOnceItIsToRunOnlyOnce(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
		host := hostOf(h, "0")
		host.End(work.Run, "exited with 1")
		h.Pass(0)
		h.Apply(webPool("count: 1, run: serve, on-exit: replace"))
		h.Pass(time.Minute)
		require.Equal(t, "1", aliveIDs(h))
		require.Len(t, host.Launches(work.Run), 1, "starts of run on the first machine")
	})
}
