package guarantees_test

import (
	"context"
	"testing"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestHarvestModesChangeLiveForBothProvisioners(t *testing.T) {
	for mode, want := range map[config.HarvestMode]struct{ removedStays, strayStays bool }{
		config.HarvestDestroyed: {removedStays: false, strayStays: true}, config.HarvestAll: {removedStays: false, strayStays: false}, config.HarvestUnknown: {removedStays: true, strayStays: false}, config.HarvestNone: {removedStays: true, strayStays: true},
	} {
		t.Run(string(mode), func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, simcloud.Type)
				h.Add(1, "")
				h.AwaitReady(time.Minute, 3)
				h.Set("provisioner-harvest-mode=" + string(mode))
				for _, id := range []machine.ID{"1", "0/sim/0"} {
					removed, stray := h.Machine(id).Instance.ID, h.Cloud.Plant(h.OwnerTags(id.Owner()))
					h.Remove(state.RemoveOptions{}, id)
					h.Pass(10 * time.Minute)
					equal(t, "the removed instance and the stray exist", []bool{h.Exists(removed), h.Exists(stray)}, []bool{want.removedStays, want.strayStays})
				}
				equal(t, "instances that are listed", len(h.Loose(harvest.Kept))+len(h.Loose(harvest.Stray)), len(h.Cloud.Instances())-1)
			})
		})
	}
}

func TestNoFriendlyFireBetweenOwnersThatShareACloud(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(2, simcloud.Type)
		h.AwaitReady(time.Minute, 4)
		h.MuteNewAgents(true)
		owners := []*cluster.Harness{h, h.AddModel("other"), cluster.NewHarness(t, h.Cloud, false)}
		for _, owner := range owners {
			owner.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
			owner.Add(1, "")
		}
		h.Cloud.Plant(nil)
		h.Pass(10 * time.Minute)
		equal(t, "instances and destroys", []int{len(h.Cloud.Instances()), h.Cloud.Calls(simcloud.Destroy)}, []int{8, 0})
		for _, owner := range owners {
			equal(t, "strays", owner.Loose(harvest.Stray), nil)
		}
	})
}

func TestNoFriendlyFireFromAListThatFailsOrIsEmpty(t *testing.T) {
	for name, err := range map[string]error{"fails": errCloud, "is empty": nil} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				h.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
				h.Apply("pools: {web: {count: 3, heal-after: 24h}}")
				h.AwaitReady(time.Minute, 3)
				h.Pass(time.Minute)
				h.StopAgent(h.Machine("0").Instance.ID)
				h.Cloud.SetFault(once(simcloud.List, func(context.Context, simcloud.Call, func()) error { return err }))
				h.Pass(10 * time.Minute)
				history, err := h.Model().History(t.Context(), "0")
				h.Must(err)
				equal(t, "the last thing that happened", history[len(history)-1].Status, "down")
				equal(t, "starts and destroys", []int{h.Cloud.Calls(simcloud.Start), h.Cloud.Calls(simcloud.Destroy)}, []int{3, 0})
			})
		})
	}
}

func TestNoFriendlyFireOnAStrayBeforeEveryGuardIsPassed(t *testing.T) {
	plant := func(h *cluster.Harness) instance.ID {
		h.Pass(time.Second)
		return h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
	}
	guards := map[string]func(*testing.T, *cluster.Harness){
		"two sweeps": func(t *testing.T, h *cluster.Harness) {
			stray := plant(h)
			h.Pass(time.Minute)
			equal(t, "strays after one sweep", h.Loose(harvest.Stray), []instance.ID{stray})
			h.AwaitReady(time.Minute, 0)
		},
		"the grace, which a restart begins anew": func(t *testing.T, h *cluster.Harness) {
			h.Set("harvest-grace=10m")
			stray := plant(h)
			h.Pass(9 * time.Minute)
			h.Restart(time.Hour)
			h.Pass(9 * time.Minute)
			equal(t, "it exists", h.Exists(stray), true)
			h.AwaitReady(2*time.Minute, 0)
		},
		"the limit": func(t *testing.T, h *cluster.Harness) {
			h.Set("harvest-limit=2")
			first, _, _ := plant(h), plant(h), plant(h)
			h.Pass(time.Hour)
			equal(t, "instances", len(h.Cloud.Instances()), 3)
			h.Must(h.Model().DestroyLoose(t.Context(), []instance.ID{first}))
			h.AwaitReady(time.Minute, 0)
		},
		"a sweep that a user asked for": func(t *testing.T, h *cluster.Harness) {
			stray := plant(h)
			for range 3 {
				_, err := h.Model().RequestSweeps(t.Context(), []machine.Owner{machine.CloudOwner})
				h.Must(err)
				h.Pass(time.Second)
			}
			equal(t, "strays", h.Loose(harvest.Stray), []instance.ID{stray})
			equal(t, "destroys", h.Cloud.Calls(simcloud.Destroy), 0)
		},
		"a pause while its destroy is queued": func(t *testing.T, h *cluster.Harness) {
			h.Cloud.SetFault(refuseAll(simcloud.Destroy, environs.Throttled))
			stray := plant(h)
			h.Await(3*time.Minute, "a destroy", func() bool { return h.Cloud.Calls(simcloud.Destroy) > 0 })
			h.Must(h.Model().SetPaused(t.Context(), true))
			h.Pass(0)
			h.Cloud.SetFault(nil)
			h.Pass(time.Hour)
			equal(t, "it exists", h.Exists(stray), true)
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
		h.Cloud.SetFault(simcloud.On(simcloud.List, func(context.Context, simcloud.Call, func()) error { return nil }))
		h.Pass(time.Hour)
		equal(t, "kept, while sweeps lack it", h.Loose(harvest.Kept), nil)
		h.Cloud.SetFault(nil)
		h.Pass(time.Hour)
		equal(t, "kept", h.Loose(harvest.Kept), kept)

		h.Set("provisioner-harvest-mode=destroyed")
		h.Must(h.Model().ForgetKept(t.Context(), kept))
		h.Pass(time.Hour)
		equal(t, "strays", h.Loose(harvest.Stray), kept)
	})
}

func TestNoFriendlyFireOnTheContainersOfAHostWhoseLeftoverIsDestroyed(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: time.Minute, Fault: once(simcloud.Start, loseReply)}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("provisioner-harvest-mode=none")
		h.MuteNewAgents(true)
		h.Add(1, simcloud.Type)
		h.Pass(time.Second)
		h.MuteNewAgents(false)
		h.Await(5*time.Minute, "a kept leftover", func() bool { return len(h.Loose(harvest.Kept)) == 1 })
		h.Must(h.Model().DestroyLoose(context.Background(), h.Loose(harvest.Kept)))
		h.Pass(time.Second)
		h.Add(1, "sim:0")
		h.AwaitReady(time.Minute, 3)
	})
}

func TestAnOrderToDestroyOutlastsAnEmptyList(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
		h.Pass(time.Minute)
		h.Cloud.SetFault(simcloud.On(simcloud.List, func(context.Context, simcloud.Call, func()) error { return nil }))
		h.Must(h.Model().DestroyLoose(t.Context(), []instance.ID{stray}))
		h.AwaitReady(0, 0)
	})
}

func TestRetiredTokenIsRememberedForSevenDaysOfSuccessfulSweeps(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("sweep-interval=6h")
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		tags := h.Cloud.Instances()[0].Tags
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(5 * 24 * time.Hour)
		h.Cloud.SetFault(refuseAll(simcloud.List, environs.Unclassified))
		h.Pass(5 * 24 * time.Hour)
		h.Cloud.SetFault(nil)
		h.Cloud.Plant(tags)
		h.AwaitReady(7*time.Hour, 0)

		h.Pass(3 * 24 * time.Hour)
		late := h.Cloud.Plant(tags)
		h.Pass(24 * time.Hour)
		equal(t, "strays", h.Loose(harvest.Stray), []instance.ID{late})
	})
}
