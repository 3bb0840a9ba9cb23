package guarantees_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestEveryWaitEndsForARemovalFromAnyState(t *testing.T) {
	failing := func(fault simcloud.Fault, placement string) func(*cluster.Harness) {
		return func(h *cluster.Harness) {
			h.Cloud.SetFault(simcloud.On(simcloud.Start, fault))
			h.Add(1, placement)
			h.Pass(time.Second)
		}
	}
	ready := func(then func(*cluster.Harness, instance.ID)) func(*cluster.Harness) {
		return func(h *cluster.Harness) {
			h.Add(1, simcloud.Type)
			h.AwaitReady(time.Minute, 2)
			h.Pass(time.Minute)
			then(h, h.Machine("0").Instance.ID)
			h.Pass(3 * time.Minute)
		}
	}
	madeThenHangs := func(ctx context.Context, call simcloud.Call, proceed func()) error {
		proceed()
		return hang(ctx, call, proceed)
	}
	for name, c := range map[string]struct {
		prepare func(*cluster.Harness)
		within  time.Duration
	}{
		"pending":                      {prepare: func(h *cluster.Harness) { h.Set("max-instances=0"); h.Add(1, "") }, within: 0},
		"starting":                     {prepare: failing(hang, ""), within: 0},
		"starting, with an instance":   {prepare: failing(madeThenHangs, ""), within: 0},
		"waiting to retry":             {prepare: failing(refuseAll(simcloud.Start, environs.Unclassified), ""), within: 0},
		"with an unknown outcome":      {prepare: failing(loseReply, ""), within: 0},
		"in error":                     {prepare: failing(refuseAll(simcloud.Start, environs.Permanent), ""), within: 0},
		"with an invalid credential":   {prepare: failing(refuseAll(simcloud.Start, environs.Credential), ""), within: 0},
		"a host that never started":    {prepare: failing(hang, simcloud.Type), within: 0},
		"running":                      {prepare: ready(func(*cluster.Harness, instance.ID) {}), within: 0},
		"missing":                      {prepare: ready(func(h *cluster.Harness, id instance.ID) { h.Cloud.Vanish(id) }), within: 0},
		"a host whose agent is absent": {prepare: ready((*cluster.Harness).StopAgent), within: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				c.prepare(h)
				h.Remove(state.RemoveOptions{}, "0")
				h.AwaitReady(c.within, 0)
				equal(t, "kept", h.Loose(harvest.Kept), nil)
			})
		})
	}
}

func TestNoLeakWhenARemovedMachinesStartFinishesLater(t *testing.T) {
	slow := func(_ context.Context, _ simcloud.Call, proceed func()) error {
		time.Sleep(time.Minute)
		proceed()
		return nil
	}
	for _, keep := range []bool{false, true} {
		t.Run(map[bool]string{false: "destroyed", true: "kept"}[keep], func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Fault: simcloud.On(simcloud.Start, slow), Lag: 2 * time.Minute}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, "")
				h.Pass(time.Second)
				h.Remove(state.RemoveOptions{Keep: keep}, "0")
				h.Pass(time.Minute)
				equal(t, "machines and instances", []int{len(h.Machines()), len(h.Cloud.Instances())}, []int{0, 1})
				h.Pass(10 * time.Minute)
				equal(t, "it exists, and is listed", []bool{h.Exists("i-000001"), len(h.Loose(harvest.Kept)) == 1}, []bool{keep, keep})
			})
		})
	}
}

func TestNoQueueBehindAFailureToDestroy(t *testing.T) {
	for _, kind := range []environs.ErrorKind{environs.Permanent, environs.Unclassified} {
		t.Run("kind="+string(kind), func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				ids := h.Add(10, "")
				h.AwaitReady(time.Minute, 10)
				stuck := h.Machine("3").Instance.ID
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Destroy, func(call simcloud.Call) error {
					if slices.Contains(call.IDs, stuck) {
						return simcloud.Refusal(kind, errors.New("it is protected"))
					}
					return nil
				}))
				h.Remove(state.RemoveOptions{}, ids...)
				h.AwaitSaying(0, "3", "cannot destroy the instance: it is protected", "croft machine remove --force 3")
				equal(t, "machines", len(h.Machines()), 1)
				h.Add(1, "")
				h.AwaitSaying(0, "10", "instance running")
				if _, err := h.Model().RemoveMachines(t.Context(), []machine.ID{"3"}, state.RemoveOptions{Keep: true}); !errors.Is(err, state.ErrConflict) {
					t.Fatalf("keeping an instance whose destroy may be in flight: %v", err)
				}

				h.Remove(state.RemoveOptions{Force: true}, "3")
				h.Pass(0)
				equal(t, "kept", h.Loose(harvest.Kept), []instance.ID{stuck})
				equal(t, "machines", len(h.Machines()), 1)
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
				h.Cloud.SetFault(func(context.Context, simcloud.Call, func()) error { return simcloud.Refusal(kind, errCloud) })
				h.Remove(state.RemoveOptions{}, "0")
				h.AwaitSaying(time.Minute, "0", errCloud.Error(), "--force")
				h.Must(h.Model().Remove(t.Context(), true))
				h.Await(20*time.Minute, "the model's end", func() bool { return h.Summary().Model.Life == machine.Dead })
				equal(t, "kept", len(h.Loose(harvest.Kept)), 2)
			})
		})
	}
}

func TestNoLeakWhenADestroyIsAcceptedAndDoesNotHappen(t *testing.T) {
	ignore := func(context.Context, simcloud.Call, func()) error { return nil }
	cluster.Run(t, simcloud.Config{Fault: once(simcloud.Destroy, ignore)}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(0)
		equal(t, "machines and instances", []int{len(h.Machines()), len(h.Cloud.Instances())}, []int{0, 1})
		h.AwaitReady(time.Minute, 0)
	})
}

func TestNoLeakWhenAHostIsKeptOrItsAgentIsAway(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(2, simcloud.Type)
		h.AwaitReady(time.Minute, 4)
		keptHost := h.Machine("0").Instance.ID
		h.Remove(state.RemoveOptions{Keep: true}, "0")
		h.StopAgent(h.Machine("1").Instance.ID)
		h.Remove(state.RemoveOptions{}, "1/sim/0")
		h.Pass(5 * time.Minute)
		equal(t, "machines, instances and kept", []int{len(h.Machines()), len(h.Cloud.Instances()), len(h.Loose(harvest.Kept))}, []int{1, 4, 3})

		h.Must(h.Model().DestroyLoose(t.Context(), []instance.ID{keptHost}))
		removals, err := h.Model().RemoveMachines(t.Context(), []machine.ID{"1"}, state.RemoveOptions{Force: true})
		h.Must(err)
		equal(t, "kept containers that the removal names", len(removals[0].Ends), 1)
		h.AwaitReady(time.Second, 0)
		equal(t, "kept", h.Loose(harvest.Kept), nil)
	})
}

func TestDryRunChangesNothing(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, simcloud.Type)
		h.AwaitReady(time.Minute, 2)
		before := h.Machines()
		removals, err := h.Model().RemoveMachines(t.Context(), []machine.ID{"0"}, state.RemoveOptions{DryRun: true, Force: true})
		h.Must(err)
		equal(t, "removals", removals, []state.Removal{{Machine: "0", Instance: "i-000001"}, {Machine: "0/sim/0", Instance: "i-000002"}})
		h.Pass(time.Second)
		equal(t, "machines", h.Machines(), before)
	})
}

func TestNoLeakWhenAModelIsRemovedDuringASlowList(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Cloud.SetFault(once(simcloud.List, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			time.Sleep(30 * time.Second)
			return nil
		}))
		h.Pass(61 * time.Second)
		h.Apply("pools: {web: {count: 2, containers: [{count: 1}]}}")
		h.AwaitReady(10*time.Second, 4)
		h.StopAgent(h.Machine("0").Instance.ID)
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
		h.Must(h.Model().Remove(t.Context(), false))
		h.Await(2*time.Minute, "the model's end", func() bool { return h.Summary().Model.Life == machine.Dead })
		equal(t, "instances", len(h.Cloud.Instances()), 1)
		equal(t, "strays", h.Loose(harvest.Stray), []instance.ID{stray})
	})
}

func TestAWaitEndsAfterTheRestartOfALargeFleet(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Pass(time.Second)
		h.Must(h.Model().SetPaused(t.Context(), true))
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
			if h.Exists(failed) {
				t.Error("a start came before the failed instance was destroyed")
			}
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
		h.AwaitSaying(0, "0", "instance running") // one sweep proves nothing
		h.AwaitSaying(time.Minute, "0", "instance missing", "croft machine retry 0")
		h.Pass(time.Hour)
		h.AwaitSaying(0, "1", "instance off", "powered off")

		h.Retry("1")
		h.AwaitSaying(0, "1", "instance off", "must be done in the cloud")
		h.Cloud.SetPower(off, instance.On)
		h.StartAgent(off)
		h.Retry()
		h.AwaitReady(2*time.Minute, 4)
		equal(t, "the instance that was off", h.Machine("1").Instance.ID, off)
	})
}

func TestEveryWaitEndsWhenAnAgentLeavesAndItsInstanceWasNeverListed(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: time.Minute, Fault: once(simcloud.Start, loseReply)}, func(_ *testing.T, h *cluster.Harness) {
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
		equal(t, "starts and destroys", []int{h.Cloud.Calls(simcloud.Start), h.Cloud.Calls(simcloud.Destroy)}, []int{7, 0})
		for _, m := range h.Machines() {
			history, err := h.Model().History(t.Context(), m.ID)
			h.Must(err)
			if slices.ContainsFunc(history, func(e inventory.Event) bool { return e.Status == "down" || e.Status == "error" }) {
				t.Errorf("machine %s was blamed for the controller's absence: %v", m.ID, history)
			}
		}
	})
}

func TestDestroysThatKeepFailingShareTheListOfTheSweep(t *testing.T) {
	cluster.Run(t, simcloud.Config{Fault: refuseAll(simcloud.Destroy, environs.Unclassified)}, func(t *testing.T, h *cluster.Harness) {
		added := h.Add(10, "")
		h.AwaitReady(time.Minute, 10)
		for _, id := range added {
			h.Remove(state.RemoveOptions{}, id)
			h.Pass(time.Second)
		}
		h.Pass(10 * time.Minute)

		lists := h.Cloud.Calls(simcloud.List)
		h.Pass(10 * time.Minute)
		equal(t, "lists in ten minutes", h.Cloud.Calls(simcloud.List)-lists, 10)
		h.Cloud.SetFault(nil)
		h.AwaitReady(61*time.Second, 0)
	})
}
