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
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestNoFriendlyFireWhenAnIDIsUsedAgain(t *testing.T) {
	addMachine := func(h *cluster.Harness) { h.Add(1, "") }
	cases := map[string]struct {
		lag time.Duration

		// takeID makes the instance that gets the id of the one that vanished.
		takeID func(*cluster.Harness)
	}{
		"by another machine":                {takeID: addMachine},
		"by another machine, and lists lag": {lag: 3 * time.Minute, takeID: addMachine},
		"by another model":                  {takeID: func(h *cluster.Harness) { addMachine(h.AddModel("other")) }},
		"by a stranger":                     {takeID: func(h *cluster.Harness) { h.Cloud.Plant(nil) }},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{ReusesIDs: true, Lag: c.lag}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, "")
				h.Pass(10 * time.Minute)
				id := h.Machine("0").Instance.ID
				h.Cloud.Vanish(id)
				c.takeID(h)
				h.Pass(0)

				h.Remove(state.RemoveOptions{Force: true}, "0")
				h.Pass(time.Hour)
				require.True(t, h.Exists(id), "the instance that has the id now exists")
				require.Zero(t, h.Cloud.Calls(simcloud.Destroy), "destroys")
				for _, m := range h.Machines() {
					require.True(t, m.Ready(), "machine %s is ready", m.ID)
					require.Equal(t, id, m.Instance.ID, "the instance of machine %s", m.ID)
				}
			})
		})
	}
}

func TestNoFriendlyFireOnAKeptContainerWhoseHostGoesUnasked(t *testing.T) {
	removals := map[string]func(*testing.T, *cluster.Harness){
		"the pool shrinks": func(_ *testing.T, h *cluster.Harness) { scalePool(h, 0) },
		"the pool is removed": func(t *testing.T, h *cluster.Harness) {
			_, err := h.Model().RemovePool(t.Context(), "web", nil)
			require.NoError(t, err)
		},
		"the model is emptied": func(t *testing.T, h *cluster.Harness) {
			require.NoError(t, h.Model().Empty(t.Context(), true))
		},
	}
	for name, removeHost := range removals {
		t.Run(name, func(t *testing.T) {
			withReadyPool(t, "count: 1, containers: [{count: 1}]", func(t *testing.T, h *cluster.Harness) {
				host := h.Machine("0").Instance.ID
				container := h.Machine("0/sim/0").Instance.ID
				h.Remove(state.RemoveOptions{Keep: true}, "0/sim/0")
				h.Pass(time.Minute)

				removeHost(t, h)
				h.Pass(time.Hour)
				assert.Empty(t, h.Machines())
				assert.True(t, h.Exists(host), "the host's instance exists")
				assert.True(t, h.Exists(container), "the container's instance exists")
				assert.Contains(t, h.Describe(), "it holds the kept container "+string(container))
			})
		})
	}
}

func TestNoFriendlyFireBetweenOwnersThatShareACloud(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(2, simcloud.Type)
		h.AwaitReady(time.Minute, 4)
		h.MuteNewAgents(true)

		otherModel := h.AddModel("other")
		otherController := cluster.NewHarness(t, h.Cloud, false)
		owners := []*cluster.Harness{h, otherModel, otherController}
		for _, owner := range owners {
			owner.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
			owner.Add(1, "")
		}
		h.Cloud.Plant(nil) // This instance belongs to no Croft at all.

		h.Pass(10 * time.Minute)
		require.Len(t, h.Cloud.Instances(), 8)
		require.Zero(t, h.Cloud.Calls(simcloud.Destroy), "destroys")
		for _, owner := range owners {
			assert.Empty(t, owner.Loose(harvest.Stray), "strays")
		}
	})
}

func TestNoFriendlyFireFromAListThatFailsOrIsEmpty(t *testing.T) {
	listErrors := map[string]error{"fails": errCloud, "is empty": nil}
	for name, listErr := range listErrors {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				h.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
				h.Apply("pools: {web: {count: 3, heal-after: 24h}}")
				h.AwaitReady(time.Minute, 3)
				h.Pass(time.Minute)

				h.StopAgent(h.Machine("0").Instance.ID)
				badList := func(context.Context, simcloud.Call, func()) error { return listErr }
				h.Cloud.SetFault(onFirst(simcloud.List, badList))
				h.Pass(10 * time.Minute)

				history, err := h.Model().History(t.Context(), "0")
				require.NoError(t, err)
				assert.Equal(t, "down", history[len(history)-1].Status, "the last thing that happened")
				assert.Equal(t, 3, h.Cloud.Calls(simcloud.Start), "starts")
				assert.Equal(t, 0, h.Cloud.Calls(simcloud.Destroy), "destroys")
			})
		})
	}
}

func TestNoFriendlyFireOnAStrayBeforeEveryGuardIsPassed(t *testing.T) {
	// plant makes a stray just after the first sweep, so that the next is a minute away.
	plant := func(h *cluster.Harness) instance.ID {
		h.Pass(time.Second)
		return h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
	}
	guards := map[string]func(*testing.T, *cluster.Harness){
		"two sweeps": func(t *testing.T, h *cluster.Harness) {
			stray := plant(h)
			h.Pass(time.Minute)
			assert.Equal(t, []instance.ID{stray}, h.Loose(harvest.Stray), "strays after one sweep")
			h.AwaitReady(time.Minute, 0)
		},
		"the grace, which a restart begins anew": func(t *testing.T, h *cluster.Harness) {
			h.Set("harvest-grace=10m")
			stray := plant(h)
			h.Pass(9 * time.Minute)
			h.Restart(time.Hour)
			h.Pass(9 * time.Minute)
			assert.True(t, h.Exists(stray), "the instance exists")
			h.AwaitReady(2*time.Minute, 0)
		},
		"the limit": func(t *testing.T, h *cluster.Harness) {
			h.Set("harvest-limit=2")
			first := plant(h)
			plant(h)
			plant(h)
			h.Pass(time.Hour)
			assert.Len(t, h.Cloud.Instances(), 3, "instances")

			require.NoError(t, h.Model().DestroyLoose(t.Context(), []instance.ID{first}))
			h.AwaitReady(time.Minute, 0)
		},
		"a sweep that a user asked for": func(t *testing.T, h *cluster.Harness) {
			stray := plant(h)
			for range 3 {
				_, err := h.Model().RequestSweeps(t.Context(), []machine.Owner{machine.CloudOwner})
				require.NoError(t, err)
				h.Pass(time.Second)
			}
			assert.Equal(t, []instance.ID{stray}, h.Loose(harvest.Stray), "strays")
			assert.Equal(t, 0, h.Cloud.Calls(simcloud.Destroy), "destroys")
		},
		"a pause while its destroy is queued": func(t *testing.T, h *cluster.Harness) {
			h.Cloud.SetFault(refuseAll(simcloud.Destroy, environs.Throttled))
			stray := plant(h)
			h.Await(3*time.Minute, "a destroy", func() bool { return h.Cloud.Calls(simcloud.Destroy) > 0 })
			require.NoError(t, h.Model().SetPaused(t.Context(), true))
			h.Pass(0)
			h.Cloud.SetFault(nil)
			h.Pass(time.Hour)
			assert.True(t, h.Exists(stray), "the instance exists")
		},
	}
	for name, test := range guards {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				h.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
				test(t, h)
			})
		})
	}
}

func TestNoFriendlyFireOnAKeptInstance(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		kept := []instance.ID{h.Machine("0").Instance.ID}
		h.Remove(state.RemoveOptions{Keep: true}, "0")

		h.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
		h.Cloud.SetFault(emptyLists)
		h.Pass(time.Hour)
		assert.Empty(t, h.Loose(harvest.Kept), "kept instances, while the lists are empty")

		h.Cloud.SetFault(nil)
		h.Pass(time.Hour)
		assert.Equal(t, kept, h.Loose(harvest.Kept), "kept instances")

		h.Set("provisioner-harvest-mode=destroyed")
		require.NoError(t, h.Model().ForgetKept(t.Context(), kept))
		h.Pass(time.Hour)
		assert.Equal(t, kept, h.Loose(harvest.Stray), "strays")
	})
}

func TestNoFriendlyFireOnTheContainersOfAHostWhoseLeftoverIsDestroyed(t *testing.T) {
	cloud := simcloud.Config{Lag: time.Minute, Fault: onFirst(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("provisioner-harvest-mode=none")
		h.MuteNewAgents(true)
		h.Add(1, simcloud.Type)
		h.Pass(time.Second)
		h.MuteNewAgents(false)
		h.Await(5*time.Minute, "a kept leftover", func() bool { return len(h.Loose(harvest.Kept)) == 1 })

		require.NoError(t, h.Model().DestroyLoose(t.Context(), h.Loose(harvest.Kept)))
		h.Pass(time.Second)
		h.Add(1, "sim:0")
		h.AwaitReady(time.Minute, 3)
	})
}
