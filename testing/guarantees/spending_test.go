package guarantees_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

// mostInstances lets time pass, and returns the most instances that the cloud had meanwhile.
func mostInstances(h *cluster.Harness, d time.Duration) (most int) {
	for range d / time.Second {
		h.Pass(time.Second)
		most = max(most, len(h.Cloud.Instances()))
	}
	return most
}

func TestBoundedSpendWhenRunEndsAtOnceWithoutAJob(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 2, run: ok, on-exit: replace"))
		for range 600 {
			h.Pass(100 * time.Millisecond)
			if p := h.Pool("web"); p.Status == status.PoolReady {
				t.Fatalf("the pool is ready: %+v", p)
			}
		}
		h.Pass(time.Hour)
		awaitPool(h, time.Minute, status.PoolDegraded, "exited with 0 within min-ready, and never made its busy file")
		before := h.Cloud.Calls(simcloud.Start)
		h.Pass(10 * time.Minute)
		if starts := h.Cloud.Calls(simcloud.Start) - before; starts < 9 || starts > 10 {
			t.Errorf("ten minutes had %d starts, and not one in each", starts)
		}
	})
}

func TestAShortJobIsNotBackedOff(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 1, run: job, on-exit: replace"))
		h.Pass(time.Minute)
		if starts := h.Cloud.Calls(simcloud.Start); starts < 50 {
			t.Errorf("a minute had %d starts, though a machine takes a second to boot", starts)
		}
	})
}

func TestBoundedSpendWhenTheCloudRefusesDestroys(t *testing.T) {
	cluster.Run(t, simcloud.Config{Fault: refuseAll(simcloud.Destroy, environs.Unclassified)}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 2, run: job 1s, on-exit: replace"))
		equal(t, "the most instances", mostInstances(h, 5*time.Minute), 5)
		awaitPool(h, 0, status.PoolDegraded, "at its bound of 5 instances")
		awaitPool(h, 0, status.PoolDegraded, "cannot destroy the instance of machine 0: "+errCloud.Error())

		h.Cloud.SetFault(nil)
		awaitPool(h, 2*time.Minute, status.PoolReady, "")
	})
}

func TestBoundedSpendWhenTheCloudAcceptsDestroysAndDoesNone(t *testing.T) {
	ignore := simcloud.On(simcloud.Destroy, func(context.Context, simcloud.Call, func()) error { return nil })
	cluster.Run(t, simcloud.Config{Fault: ignore}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(web("count: 1, run: job 10s, on-exit: replace"))
		h.Pass(61 * time.Second) // the first sweep shows what the cloud does
		before := len(h.Cloud.Instances())
		h.Pass(time.Hour)
		equal(t, "instances that an hour has added", len(h.Cloud.Instances())-before, 0)
		awaitPool(h, 0, status.PoolDegraded, "leftover instances with: croft harvest")

		h.Cloud.SetFault(nil)
		awaitPool(h, 3*time.Minute, status.PoolReady, "")
	})
}

func TestAPoolThatHasShrunkIsNotHeldByTheMachinesThatItDrains(t *testing.T) {
	withPool(t, "count: 9, run: serve", func(_ *testing.T, h *cluster.Harness) {
		beginJobs(h)
		scale(h, 0)
		scale(h, 1)
		h.AwaitSaying(5*time.Second, "9", "agent started")
	})
}

func TestBoundedSpendCountsStartsWhoseOutcomeIsUnknown(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: time.Minute, Fault: simcloud.On(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2", "provision-retry-delay=1s")
		h.MuteNewAgents(true)
		h.Add(3, "")
		h.AwaitSaying(5*time.Second, "0", "the last try may have made an instance", "max-instances (2)")
		equal(t, "the most instances", mostInstances(h, 5*time.Minute), 2)
		h.AwaitSaying(0, "1", "instance running")
	})
}

func TestBoundedSpendOfAPoolWhoseStartsMakeInstancesAndFail(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 9 * time.Minute, Fault: simcloud.On(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-delay=1s")
		h.MuteNewAgents(true)
		h.Apply(web("count: 1, heal-after: 0s"))
		equal(t, "the most instances", mostInstances(h, 8*time.Minute), (2*1+1)+(1+1)*10)
		awaitPool(h, 0, status.PoolDegraded, "")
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
		equal(t, "starts before provision-timeout", h.Cloud.Calls(simcloud.Start), 2)
		h.AwaitReady(3*time.Minute, 1)
	})
}

func TestBoundedSpendOutlastsOneListThatIsWronglyEmpty(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Add(2, "")
		h.Pass(2 * time.Minute)
		h.Remove(state.RemoveOptions{Keep: true}, "0")
		h.Cloud.SetFault(once(simcloud.List, emptyLists))
		equal(t, "the most instances", mostInstances(h, 5*time.Minute), 1)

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
		equal(t, "instances, and those listed as kept", []int{len(h.Cloud.Instances()), h.Summary().Kept}, []int{1, 1})
	})
}

func TestEveryWaitEndsForALimitWhileAnotherZoneCannotBeListed(t *testing.T) {
	cluster.Run(t, threeZones, func(_ *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Cloud.SetFault(simcloud.On(simcloud.Start, hang))
		h.Add(2, "zone=a")
		h.Pass(time.Minute)
		h.Cloud.SetFault(simcloud.On(simcloud.List, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			return &environs.Unlisted{Zones: []string{"b"}, Err: errCloud}
		}))
		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitReady(12*time.Minute, 1)
	})
}

func TestAStartThatAConsistentListLacksFillsNoLimit(t *testing.T) {
	cluster.Run(t, simcloud.Config{Consistent: true, Fault: once(simcloud.Start, hang)}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Add(2, "")
		h.Pass(time.Second)
		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitReady(5*time.Second, 1)
	})
}

func TestNoLeakWhenAModelIsRemovedDuringAStartAndTheListLags(t *testing.T) {
	madeThenHangs := func(ctx context.Context, call simcloud.Call, proceed func()) error {
		proceed()
		return hang(ctx, call, proceed)
	}
	cluster.Run(t, simcloud.Config{Lag: 10 * time.Second, Fault: once(simcloud.Start, madeThenHangs)}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Pass(time.Second)
		h.Must(h.Model().Remove(t.Context(), false))
		h.Await(time.Minute, "the model's end", func() bool { return h.Summary().Model.Life == machine.Dead })
		equal(t, "instances", len(h.Cloud.Instances()), 0)
	})
}

func TestOneInstanceWhenTheControllerDiesDuringAStartAndTheListLags(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 5 * time.Second}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Cloud.SetFault(once(simcloud.Start, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			h.Crash()
			return nil
		}))
		h.Add(1, "")
		h.Await(time.Second, "the crash", h.Controller().Crashed)
		h.Restart(0)
		h.AwaitSaying(11*time.Second, "0", "instance running")
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 1)
	})
}

func TestARetryGoesToAnotherZone(t *testing.T) {
	for _, c := range []struct {
		honoursTokens, vouches bool
		inBadZone              int64
	}{{inBadZone: 1}, {vouches: true, inBadZone: 1}, {honoursTokens: true, inBadZone: 2}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			cloud := threeZones
			cloud.HonoursTokens = c.honoursTokens
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
				var inBadZone atomic.Int64
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
					if call.Params.Zone != "b" {
						return nil
					}
					inBadZone.Add(1)
					return &environs.Error{NothingCreated: c.vouches, Err: errCloud}
				}))
				h.Apply(web("count: 3"))
				h.AwaitReady(30*time.Second, 3)
				equal(t, "starts in the bad zone", inBadZone.Load(), c.inBadZone)

				// After its second failure, other machines avoid it too.
				for count := 4; count < 10; count++ {
					scale(h, count)
					h.AwaitReady(30*time.Second, count)
				}
				equal(t, "starts in the bad zone at last", inBadZone.Load(), 2)
			})
		})
	}
}

func TestASweepNoticesZonesComeAndGo(t *testing.T) {
	withPool(t, "count: 3", func(t *testing.T, h *cluster.Harness) {
		h.Cloud.Configure(func(c *simcloud.Config) { c.Zones = []string{"b", "c", "d"} })
		h.Pass(time.Minute)
		scale(h, 7)
		h.AwaitReady(time.Minute, 7)
		equal(t, "the zones", population(h, "web"), map[string]int{"a": 1, "b": 2, "c": 2, "d": 2})

		// A machine that names a new zone does not wait for the sweep.
		h.Cloud.Configure(func(c *simcloud.Config) { c.Zones = []string{"e"} })
		h.Add(1, "zone=e")
		h.AwaitReady(5*time.Second, 8)
	})
}

func TestNoQueueBehindAFailureOfOneChangeInABatch(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Crash() // this test is the only provisioner
		added := h.Add(2, "")
		results, err := h.Model().Provisioner(machine.CloudOwner).Commit(t.Context(), []provision.Change{
			provision.Begin{Machine: added[0], Attempt: inventory.Attempt{Token: instance.NewToken(), Zone: "a\x00"}},
			provision.Sweep{ID: instance.NewToken(), Unclaimed: []provision.ListedInstance{{Instance: "bad\x00"}, {Instance: "good", Token: "\x00"}}},
			provision.Begin{Machine: added[1], Attempt: inventory.Attempt{Token: instance.NewToken()}},
		})
		h.Must(err)
		equal(t, "the bad one's status", results[0].Machine.Instance.Status, instance.Failed)
		equal(t, "the good one has its parameters", results[2].Params != nil, true)
		equal(t, "strays", h.Summary().Strays, 1)
	})
}
