package guarantees_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestEveryWaitEndsWhenAllInstancesReallyVanish(t *testing.T) {
	withReadyPool(t, "count: 5, run: serve", func(t *testing.T, h *cluster.Harness) {
		for _, in := range h.Cloud.Instances() {
			h.Cloud.Vanish(in.ID)
		}
		h.Pass(3 * time.Minute)
		awaitPool(h, 0, status.PoolReady, "")
		h.AwaitSaying(0, "0", "its pool has replaced it", "the cloud's list may be wrong")
		h.AwaitReady(8*time.Minute, 5)
		assert.Equal(t, "5 6 7 8 9", aliveIDs(h))
	})
}

func TestEveryWaitEndsOnAClockThatStandsStillWithTheController(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
		id := makeAllBusy(h)[0]
		cutOff(h, id)
		scalePool(h, 0)
		for range 5 {
			h.Pass(11 * time.Minute)
			h.Restart(24 * time.Hour)
		}
		require.True(t, h.Exists(id), "the instance exists after 55 minutes of the controller's uptime")
		h.AwaitReady(11*time.Minute, 0)
	})
}

func TestEveryWaitEndsWhenRetriesAreSpent(t *testing.T) {
	cases := map[string]struct {
		placement string
		failing   machine.ID
		kind      environs.ErrorKind
	}{
		"a machine": {failing: "0", kind: environs.Unclassified},

		// Under a container provisioner, a refused credential is like any failure.
		"a container": {placement: simcloud.Type, failing: "0/sim/0", kind: environs.Credential},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				id := c.failing
				var tries atomic.Int64
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
					if call.Params.Machine != id {
						return nil
					}
					tries.Add(1)
					return simcloud.Refusal(c.kind, errCloud)
				}))

				added := h.Add(1, c.placement)
				h.AwaitSaying(3*time.Minute, id,
					"instance error", "after 11 tries: "+errCloud.Error(), "croft machine retry "+string(id))
				assert.EqualValues(t, 11, tries.Load(), "tries")

				// A failure that repeats floods neither the history nor the log.
				history, err := h.Model().History(t.Context(), id)
				require.NoError(t, err)
				assert.LessOrEqual(t, len(history), 4, "lines of history")
				assert.LessOrEqual(t, len(h.Log.Log()), 6, "lines of log")

				h.Cloud.SetFault(nil)
				h.Retry(id)
				h.AwaitReady(5*time.Second, len(added))
			})
		})
	}
}

func TestEveryWaitEndsForARemovalFromAnyState(t *testing.T) {
	// failing adds a machine whose starts meet a fault.
	failing := func(fault simcloud.Fault, placement string) func(*cluster.Harness) {
		return func(h *cluster.Harness) {
			h.Cloud.SetFault(simcloud.On(simcloud.Start, fault))
			h.Add(1, placement)
			h.Pass(time.Second)
		}
	}
	// ready adds a machine with a container, and then has something happen to its instance.
	ready := func(then func(*cluster.Harness, instance.ID)) func(*cluster.Harness) {
		return func(h *cluster.Harness) {
			h.Add(1, simcloud.Type)
			h.AwaitReady(time.Minute, 2)
			h.Pass(time.Minute)
			then(h, h.Machine("0").Instance.ID)
			h.Pass(3 * time.Minute)
		}
	}
	cases := map[string]struct {
		prepare func(*cluster.Harness)

		// within is how long the removal may take. Most must end at once.
		within time.Duration
	}{
		"pending": {prepare: func(h *cluster.Harness) {
			h.Set("max-instances=0")
			h.Add(1, "")
		}},
		"starting":                   {prepare: failing(hang, "")},
		"starting, with an instance": {prepare: failing(hangAfterEffect, "")},
		"waiting to retry":           {prepare: failing(refuseAll(simcloud.Start, environs.Unclassified), "")},
		"with an unknown outcome":    {prepare: failing(loseReply, "")},
		"in error":                   {prepare: failing(refuseAll(simcloud.Start, environs.Permanent), "")},
		"with an invalid credential": {prepare: failing(refuseAll(simcloud.Start, environs.Credential), "")},
		"a host that never started":  {prepare: failing(hang, simcloud.Type)},
		"running":                    {prepare: ready(func(*cluster.Harness, instance.ID) {})},
		"missing": {prepare: ready(func(h *cluster.Harness, id instance.ID) {
			h.Cloud.Vanish(id)
		})},
		"a host whose agent is absent": {prepare: ready((*cluster.Harness).StopAgent), within: time.Minute},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				c.prepare(h)
				h.Remove(state.RemoveOptions{}, "0")
				h.AwaitReady(c.within, 0)
				assert.Empty(t, h.Loose(harvest.Kept), "kept instances")
			})
		})
	}
}

func TestEveryWaitEndsByForceWhateverTheCloudSays(t *testing.T) {
	for _, kind := range []environs.ErrorKind{environs.Credential, environs.Throttled} {
		t.Run(string(kind), func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				h.Add(2, "")
				h.AwaitReady(time.Minute, 2)
				h.Cloud.SetFault(func(context.Context, simcloud.Call, func()) error {
					return simcloud.Refusal(kind, errCloud)
				})

				h.Remove(state.RemoveOptions{}, "0")
				h.AwaitSaying(time.Minute, "0", errCloud.Error(), "--force")

				const force = true
				require.NoError(t, h.Model().Remove(t.Context(), force))
				awaitModelGone(h, 20*time.Minute)
				assert.Len(t, h.Loose(harvest.Kept), 2, "kept instances")
			})
		})
	}
}

func TestAWaitEndsAfterTheRestartOfALargeFleet(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Pass(time.Second)
		require.NoError(t, h.Model().SetPaused(t.Context(), true))
		h.Add(state.MaxBatch, "")
		h.Restart(0)
		h.Pass(15*time.Minute + time.Second)
		h.AwaitSaying(0, "0", "agent error", "within 15m")
	})
}

func TestEveryWaitEndsWhenAnAgentNeverJoins(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provisioner-harvest-mode=none")
		h.MuteNewAgents(true)
		h.Add(1, simcloud.Type)
		h.Pass(14 * time.Minute)
		h.AwaitSaying(0, "0", "agent pending")
		h.AwaitSaying(time.Minute, "0", "agent error", "within 15m", cluster.Address, "croft machine retry 0")

		h.MuteNewAgents(false)
		failed := h.Machine("0").Instance.ID
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(simcloud.Call) error {
			assert.False(t, h.Exists(failed), "the failed instance is destroyed before the next start")
			return nil
		}))
		h.Retry("0")
		h.AwaitReady(10*time.Second, 2)
	})
}

func TestEveryWaitEndsWhenAnInstanceGoesMissingOrOff(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(2, simcloud.Type)
		h.AwaitReady(time.Minute, 4)
		h.Pass(time.Minute)

		off := h.Machine("1").Instance.ID
		h.Cloud.Vanish(h.Machine("0").Instance.ID)
		h.Cloud.SetPower(off, instance.Off)
		h.StopAgent(off)
		h.AwaitSaying(6*time.Second, "0", "instance running", "agent down")
		h.Pass(time.Minute)
		h.AwaitSaying(0, "0", "instance running") // One sweep proves nothing.
		h.AwaitSaying(time.Minute, "0", "instance missing", "croft machine retry 0")
		h.Pass(time.Hour)
		h.AwaitSaying(0, "1", "instance off", "powered off")

		h.Retry("1")
		h.AwaitSaying(0, "1", "instance off", "must be done in the cloud")
		h.Cloud.SetPower(off, instance.On)
		h.StartAgent(off)
		h.Retry()
		h.AwaitReady(2*time.Minute, 4)
		assert.Equal(t, off, h.Machine("1").Instance.ID, "the machine that was off keeps its instance")
	})
}

func TestEveryWaitEndsWhenAnAgentLeavesAndItsInstanceWasNeverListed(t *testing.T) {
	cloud := simcloud.Config{Lag: time.Minute, Fault: onFirst(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(_ *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(5*time.Second, "0", "agent started")
		h.Cloud.Configure(func(c *simcloud.Config) { c.Lag = 0 })
		h.Cloud.Vanish("i-000001")
		h.AwaitSaying(16*time.Minute, "0", "instance error", "never listed")
		h.Retry("0")
		h.AwaitReady(5*time.Second, 1)
	})
}

func TestAcknowledgedIsDurableAndAbsenceCountsTowardsNoDeadline(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("agent-start-timeout=1m")
		h.Apply("pools: {web: {count: 3, containers: [{count: 1}]}}")
		h.AwaitReady(time.Minute, 6)
		h.Add(1, "")
		h.Pass(0)
		h.Restart(10 * time.Minute)
		h.AwaitReady(time.Minute, 7)
		h.Pass(time.Hour)
		assert.Equal(t, 7, h.Cloud.Calls(simcloud.Start), "starts")
		assert.Equal(t, 0, h.Cloud.Calls(simcloud.Destroy), "destroys")

		// No machine is blamed for the controller's absence.
		for _, m := range h.Machines() {
			history, err := h.Model().History(t.Context(), m.ID)
			require.NoError(t, err)
			for _, event := range history {
				assert.NotEqual(t, "down", event.Status, "the history of machine %s", m.ID)
				assert.NotEqual(t, "error", event.Status, "the history of machine %s", m.ID)
			}
		}
	})
}

func TestEveryWaitEndsForALimitThatUnknownStartsHaveFilled(t *testing.T) {
	failing := simcloud.Refuse(simcloud.Start, func(simcloud.Call) error { return errCloud })
	cluster.Run(t, simcloud.Config{Fault: failing}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2")
		h.Add(1, "")
		h.Pass(time.Minute)
		h.Cloud.SetFault(nil)
		h.Pass(8 * time.Minute)
		assert.Equal(t, 2, h.Cloud.Calls(simcloud.Start), "starts before provision-timeout")
		h.AwaitReady(3*time.Minute, 1)
	})
}

func TestEveryWaitEndsForALimitWhileAnotherZoneCannotBeListed(t *testing.T) {
	cluster.Run(t, threeZones, func(_ *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Cloud.SetFault(simcloud.On(simcloud.Start, hang))
		h.Add(2, "zone=a")
		h.Pass(time.Minute)

		h.Cloud.SetFault(zoneBUnlisted)
		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitReady(12*time.Minute, 1)
	})
}

func TestARemovalCancelsNoStartWhoseAgentHasJoined(t *testing.T) {
	var cancelled atomic.Bool
	slowToAnswer := func(ctx context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		select {
		case <-ctx.Done():
			cancelled.Store(true)
			return ctx.Err()
		case <-time.After(20 * time.Second):
			return nil
		}
	}
	cluster.Run(t, simcloud.Config{Fault: onFirst(simcloud.Start, slowToAnswer)}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.Pass(10 * time.Second)
		require.True(t, h.Machine("0").Agent.Joined)
		started := h.Cloud.Instances()[0].ID

		h.StopAgent(started)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(15 * time.Second)
		assert.False(t, cancelled.Load(), "the start was cancelled")
		assert.Equal(t, started, h.Machine("0").Instance.ID)

		h.StartAgent(started)
		h.Pass(10 * time.Second)
		assert.Empty(t, h.Cloud.Instances())
	})
}
