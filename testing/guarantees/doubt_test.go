package guarantees_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

// beginJobs makes every machine busy, and returns their instances.
func beginJobs(h *cluster.Harness) (instances []instance.ID) {
	for _, m := range h.Machines() {
		h.Host(m.Instance.ID).SetBusy(true)
		instances = append(instances, m.Instance.ID)
	}
	h.Pass(time.Second)
	return instances
}

func cutOff(h *cluster.Harness, instances ...instance.ID) (reconnect func()) {
	for _, id := range instances {
		h.StopAgent(id)
	}
	return func() {
		for _, id := range instances {
			h.StartAgent(id)
		}
	}
}

func surviving(h *cluster.Harness, instances ...instance.ID) (count int) {
	for _, id := range instances {
		if h.Exists(id) {
			count++
		}
	}
	return count
}

func scale(h *cluster.Harness, count int) {
	h.Must(h.Model().ScalePool(context.Background(), "web", count, nil))
	h.Pass(time.Second)
}

var emptyLists = simcloud.On(simcloud.List, func(context.Context, simcloud.Call, func()) error { return nil })

func TestNoWorkLostOnDoubtWhenDrainingMachinesAreCutOff(t *testing.T) {
	withPool(t, "count: 3, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
		instances := beginJobs(h)
		scale(h, 0)
		cutOff(h, instances...)
		h.Pass(59 * time.Minute)
		equal(t, "instances before busy-timeout", surviving(h, instances...), 3)
		h.AwaitSaying(0, "0", "last seen busy", "--force 0")

		// Then they go one by one.
		h.Pass(90 * time.Second)
		equal(t, "instances just after it", surviving(h, instances...), 2)
		h.AwaitReady(2*time.Minute, 0)
	})
}

func TestNoWorkLostOnDoubtWhenOnlyAContainerIsBusy(t *testing.T) {
	withPool(t, "count: 1, containers: [{run: serve, busy-timeout: 1h}], busy-timeout: 1m", func(t *testing.T, h *cluster.Harness) {
		hostOf(h, "0/sim/0").SetBusy(true)
		h.Pass(time.Second)
		host, container := h.Machine("0").Instance.ID, h.Machine("0/sim/0").Instance.ID
		cutOff(h, host, container)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(59 * time.Minute)
		equal(t, "instances before the container's busy-timeout", surviving(h, host, container), 2)
		h.Pass(3 * time.Minute)
		equal(t, "after it", surviving(h, host, container), 0)
	})
}

func TestNoWorkLostOnDoubtWhenABusyMachineIsReplaced(t *testing.T) {
	for name, end := range map[string]func(h *cluster.Harness, id instance.ID){
		"it is idle": func(h *cluster.Harness, id instance.ID) {
			h.StartAgent(id)
			h.Host(id).SetBusy(false)
		},
		"it is off":           func(h *cluster.Harness, id instance.ID) { h.PowerOff(id) },
		"busy-timeout passes": func(h *cluster.Harness, _ instance.ID) { h.Pass(5*time.Hour + 6*time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
				id := beginJobs(h)[0]
				cutOff(h, id)
				h.Pass(time.Hour)
				equal(t, "the machines that are alive", ids(h), "1")
				equal(t, "the one that was cut off exists", h.Exists(id), true)
				equal(t, "the indexes", []int{h.Machine("0").Place.Index, h.Machine("1").Place.Index}, []int{0, 1})
				end(h, id)
				h.AwaitReady(70*time.Second, 1)
			})
		})
	}
}

func TestNoWorkLostOnDoubtWhenTheListIsWronglyEmpty(t *testing.T) {
	for _, c := range []struct {
		name   string
		busy   bool
		away   time.Duration
		starts int
	}{
		{name: "busy, and briefly away", busy: true, away: 10 * time.Second, starts: 5},
		{name: "busy, and away for long", busy: true, away: time.Hour, starts: 10},
		{name: "idle, and away for less than heal-after", away: 5 * time.Minute, starts: 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			withPool(t, "count: 5, run: serve", func(t *testing.T, h *cluster.Harness) {
				instances := beginJobs(h)
				for _, id := range instances {
					h.Host(id).SetBusy(c.busy)
				}
				h.Cloud.SetFault(emptyLists)
				h.Pass(2 * time.Minute)
				reconnect := cutOff(h, instances...)
				h.Pass(c.away)
				reconnect()
				h.AwaitReady(time.Minute, 5)
				equal(t, "the machines", ids(h), "0 1 2 3 4")
				equal(t, "starts", h.Cloud.Calls(simcloud.Start), c.starts)
			})
		})
	}
}

func TestNoWorkLostOnDoubtWhenTheAgentHasSpokenSinceTheCloudSaidOff(t *testing.T) {
	withPool(t, "count: 1, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
		id := h.Machine("0").Instance.ID
		h.PowerOff(id)
		h.AwaitSaying(2*time.Minute, "0", "cannot power it on")

		// Somebody boots it in the cloud, and no list can tell of that.
		h.Cloud.SetFault(refuseAll(simcloud.List, environs.Unclassified))
		h.Cloud.SetPower(id, instance.On)
		h.StartAgent(id)
		h.AwaitSaying(time.Minute, "0", "agent started")
		beginJobs(h)
		cutOff(h, id)
		h.Pass(time.Hour)
		equal(t, "it exists before busy-timeout", h.Exists(id), true)
	})
}

func TestEveryWaitEndsWhenAllInstancesReallyVanish(t *testing.T) {
	withPool(t, "count: 5, run: serve", func(t *testing.T, h *cluster.Harness) {
		for _, in := range h.Cloud.Instances() {
			h.Cloud.Vanish(in.ID)
		}
		h.Pass(3 * time.Minute)
		awaitPool(h, 0, status.PoolReady, "")
		h.AwaitSaying(0, "0", "its pool has replaced it", "the cloud's list may be wrong")
		h.AwaitReady(8*time.Minute, 5)
		equal(t, "the machines", ids(h), "5 6 7 8 9")
	})
}

func TestNoWorkLostOnDoubtByARestoredCopy(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 2, run: serve, busy-timeout: 1h"))
		h.Add(3, "")
		h.AwaitReady(time.Minute, 5)
		beginJobs(h)
		scale(h, 0)
		var byHand []machine.ID
		for _, m := range h.Machines() {
			if m.Pool == "" {
				byHand = append(byHand, m.ID)
			}
		}
		h.PowerOff(h.Machine(byHand[0]).Instance.ID)
		h.Remove(state.RemoveOptions{Keep: true}, byHand[1])
		h.Cloud.SetFault(refuseAll(simcloud.Destroy, environs.Unclassified))
		h.Remove(state.RemoveOptions{}, byHand[2])
		h.Pass(2 * time.Minute)

		h.Crash()
		changes := func() int {
			return h.Cloud.Calls(simcloud.Start) + h.Cloud.Calls(simcloud.Destroy) + h.Cloud.Calls(simcloud.Boot)
		}
		h.Cloud.SetFault(nil)
		before := changes()
		restored := h.RestoreCopy()
		h.Pass(24 * time.Hour)

		ctx := t.Context()
		_, removeErr := restored.Model().RemoveMachines(ctx, byHand[:1], state.RemoveOptions{Force: true})
		_, retryErr := restored.Model().RetryMachines(ctx, byHand[:1], state.RetryOptions{})
		_, poolErr := restored.Model().RemovePool(ctx, "web", nil)
		harvestErr := restored.Model().DestroyLoose(ctx, restored.Loose(harvest.Kept))
		for _, err := range []error{removeErr, retryErr, poolErr, harvestErr} {
			if !errors.Is(err, state.ErrConflict) || !strings.Contains(err.Error(), "croft model resume") {
				t.Errorf("a command on the copy ended with: %v", err)
			}
		}
		h.Pass(time.Hour)
		equal(t, "calls that change the cloud", changes()-before, 0)

		// The busy machines have their busy-timeout from the moment of the resume.
		restored.Must(restored.Model().SetPaused(ctx, false))
		h.Pass(50 * time.Minute)
		equal(t, "instances after the resume", len(h.Cloud.Instances()), 4)
		equal(t, "boots", h.Cloud.Calls(simcloud.Boot), 1)
	})
}

func TestNoWorkLostOnDoubtByTheCopyOfAModelThatWasEmpty(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		restored := h.RestoreCopy()
		h.Add(1, "")
		h.Pass(5 * time.Minute)
		err := restored.Model().DestroyLoose(t.Context(), restored.Loose(harvest.Stray))
		equal(t, "the destroy of the original's instance is refused", errors.Is(err, state.ErrConflict), true)

		restored.Must(restored.Model().Remove(t.Context(), false))
		restored.Await(time.Minute, "the end of the copy's model", func() bool { return restored.Summary().Model.Life == machine.Dead })
		h.AwaitReady(0, 1)
	})
}

func TestNoWorkLostOnDoubtWhileTheControllerIsFrozen(t *testing.T) {
	withPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
		reconnect := cutOff(h, h.Machine("0").Instance.ID)
		h.AwaitSaying(time.Minute, "0", "agent down")
		h.Freeze(310*time.Second, reconnect)
		h.Pass(time.Hour)
		equal(t, "the machines", ids(h), "0")
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 1)
	})
}

func TestEveryWaitEndsOnAClockThatStandsStillWithTheController(t *testing.T) {
	withPool(t, "count: 1, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
		id := beginJobs(h)[0]
		cutOff(h, id)
		scale(h, 0)
		for range 5 {
			h.Pass(11 * time.Minute)
			h.Restart(24 * time.Hour)
		}
		equal(t, "it exists after 55 minutes of the controller's", h.Exists(id), true)
		h.AwaitReady(11*time.Minute, 0)
	})
}

func TestNoFriendlyFireWhenAnIDIsUsedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		lag     time.Duration
		inherit func(*cluster.Harness)
	}{
		"by another machine":                {inherit: func(h *cluster.Harness) { h.Add(1, "") }},
		"by another machine, and lists lag": {lag: 3 * time.Minute, inherit: func(h *cluster.Harness) { h.Add(1, "") }},
		"by another model":                  {inherit: func(h *cluster.Harness) { h.AddModel("other").Add(1, "") }},
		"by a stranger":                     {inherit: func(h *cluster.Harness) { h.Cloud.Plant(nil) }},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{ReusesIDs: true, Lag: c.lag}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, "")
				h.Pass(10 * time.Minute)
				id := h.Machine("0").Instance.ID
				h.Cloud.Vanish(id)
				c.inherit(h)
				h.Pass(0)
				h.Remove(state.RemoveOptions{Force: true}, "0")
				h.Pass(time.Hour)
				equal(t, "the heir exists, and destroys", []any{h.Exists(id), h.Cloud.Calls(simcloud.Destroy)}, []any{true, 0})
				for _, m := range h.Machines() {
					equal(t, "machine "+string(m.ID)+" is ready with that id", m.Ready() && m.Instance.ID == id, true)
				}
			})
		})
	}
}

func TestARetryThatDestroysSaysSoAndKeepsToWhatItSaid(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 1, setup: fail, heal-after: never"))
		h.AwaitSaying(time.Minute, "0", "agent error")
		planned, err := h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{DryRun: true})
		h.Must(err)
		equal(t, "what it would destroy", planned.Destroys, []state.Removal{{Machine: "0", Pool: "web", Instance: "i-000001"}})

		scale(h, 2)
		h.AwaitSaying(time.Minute, "1", "agent error")
		_, err = h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{Shown: &state.Shown{Removals: planned.Destroys}})
		h.Pass(time.Minute)
		equal(t, "it is refused, and destroys", []any{errors.Is(err, state.ErrChanged), h.Cloud.Calls(simcloud.Destroy)}, []any{true, 0})
	})
}

func TestARetryOfAllAsksAboutInstancesThatAreOnlyUnlisted(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.Pass(2 * time.Minute)
		id := h.Machine("0").Instance.ID
		h.Cloud.SetFault(emptyLists)
		cutOff(h, id)
		h.AwaitSaying(5*time.Minute, "0", "instance missing")

		planned, err := h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{DryRun: true})
		h.Must(err)
		equal(t, "what it would destroy", planned.Destroys, []state.Removal{{Machine: "0", Instance: id}})
	})
}

func TestARetryOfAllAsksAboutAnInstanceThatOnlyItsAgentHasShown(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: time.Hour, Fault: simcloud.On(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "0", "agent started")
		cutOff(h, "i-000001")
		h.AwaitSaying(20*time.Minute, "0", "the cloud never listed its instance")

		planned, err := h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{DryRun: true})
		h.Must(err)
		equal(t, "what it would destroy", planned.Destroys, []state.Removal{{Machine: "0"}})
	})
}

func TestHealingBootsAMachineThatIsOnlyOff(t *testing.T) {
	for _, healAfter := range []string{"5m", "0s"} {
		t.Run(healAfter, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
				h.Apply(web("count: 1, run: serve, containers: [{count: 1}], heal-after: " + healAfter))
				h.AwaitReady(time.Minute, 2)
				for range 2 {
					h.PowerOff(h.Machine("0").Instance.ID)
					h.Pass(20 * time.Minute)
					h.AwaitReady(0, 2)
				}
				equal(t, "the machines", ids(h), "0 0/sim/0")
			})
		})
	}
}

func TestHealingReplacesAMachineThatCannotBeBooted(t *testing.T) {
	withPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
		h.PowerOff(h.Machine("0").Instance.ID)
		h.AwaitSaying(2*time.Minute, "0", "cannot power it on")
		h.Pass(7 * time.Minute)
		h.AwaitReady(0, 1)
		equal(t, "the machines", ids(h), "1")
	})
}

func TestHealingReplacesASingleUseMachineThatIsOffAtOnce(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 1, run: serve, on-exit: replace"))
		h.AwaitReady(time.Minute, 1)
		id := beginJobs(h)[0]
		h.PowerOff(id)
		h.Pass(65 * time.Second)
		h.AwaitReady(0, 1)
		equal(t, "the machines, and boots", []any{ids(h), h.Cloud.Calls(simcloud.Boot)}, []any{"1", 0})
	})
}

func TestNoFriendlyFireOnAKeptContainerWhoseHostGoesUnasked(t *testing.T) {
	for name, remove := range map[string]func(*cluster.Harness){
		"the pool shrinks":     func(h *cluster.Harness) { scale(h, 0) },
		"the pool is removed":  func(h *cluster.Harness) { _, _ = h.Model().RemovePool(context.Background(), "web", nil) },
		"the model is emptied": func(h *cluster.Harness) { h.Must(h.Model().Empty(context.Background(), true)) },
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, "count: 1, containers: [{count: 1}]", func(t *testing.T, h *cluster.Harness) {
				host, container := h.Machine("0").Instance.ID, h.Machine("0/sim/0").Instance.ID
				h.Remove(state.RemoveOptions{Keep: true}, "0/sim/0")
				h.Pass(time.Minute)
				remove(h)
				h.Pass(time.Hour)
				equal(t, "machines, and the two instances", []int{len(h.Machines()), surviving(h, host, container)}, []int{0, 2})
				if listed := h.Describe(); !strings.Contains(listed, "it holds the kept container "+string(container)) {
					t.Errorf("the host is not listed as kept:\n%s", listed)
				}
			})
		})
	}
}

func TestPauseBootsNothingWhenTheControllerStarts(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Add(2, "")
		h.AwaitReady(time.Minute, 2)
		h.Must(h.Model().SetPaused(t.Context(), true))
		h.PowerOff("i-000001")
		h.PowerOff("i-000002")
		h.Restart(time.Minute)
		h.Pass(time.Hour)
		equal(t, "boots", h.Cloud.Calls(simcloud.Boot), 0)

		h.Retry("0")
		h.AwaitSaying(time.Minute, "0", "agent started")
		h.Must(h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(15*time.Second, 2)
	})
}

func TestPauseHoldsARemovalThatAPoolHasBegun(t *testing.T) {
	withPool(t, "count: 3, run: serve, busy-timeout: 10m", func(t *testing.T, h *cluster.Harness) {
		instances := beginJobs(h)
		scale(h, 0)
		h.Must(h.Model().SetPaused(t.Context(), true))
		cutOff(h, instances[0])
		h.Host(instances[1]).SetBusy(false)
		h.Pass(time.Hour)
		equal(t, "instances", surviving(h, instances...), 3)
		equal(t, "the job of the third runs", h.Host(instances[2]).Look(work.Run).Running(), true)
		h.AwaitSaying(0, "1", "stays while the model is paused")

		h.Remove(state.RemoveOptions{}, "1")
		h.Pass(time.Second)
		equal(t, "instances, once one is removed by hand", surviving(h, instances...), 2)
		h.Must(h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(2*time.Minute, 0)
	})
}

func TestPauseHoldsTheRepeatOfADestroyThatWasUnderWay(t *testing.T) {
	withPool(t, "count: 1", func(t *testing.T, h *cluster.Harness) {
		id := h.Machine("0").Instance.ID
		h.Cloud.SetFault(once(simcloud.Destroy, func(context.Context, simcloud.Call, func()) error {
			time.Sleep(10 * time.Second)
			return simcloud.Refusal(environs.Throttled, errCloud)
		}))
		scale(h, 0)
		h.Must(h.Model().SetPaused(t.Context(), true))
		h.Pass(time.Hour)
		equal(t, "it exists during the pause", h.Exists(id), true)

		h.Must(h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(time.Minute, 0)
	})
}
