// Package guarantees_test holds each guarantee to the cases that break provisioners.
// The tests run the real state and workers on the simulated cloud, in virtual time.
package guarantees_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

var errCloud = errors.New("the cloud is having a bad day")

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// once applies a fault to the first call of a kind.
func once(verb simcloud.Verb, fault simcloud.Fault) simcloud.Fault {
	var used atomic.Bool
	return simcloud.On(verb, func(ctx context.Context, call simcloud.Call, proceed func()) error {
		if used.CompareAndSwap(false, true) {
			return fault(ctx, call, proceed)
		}
		proceed()
		return nil
	})
}

func loseReply(_ context.Context, _ simcloud.Call, proceed func()) error {
	proceed()
	return errCloud
}

func hang(ctx context.Context, _ simcloud.Call, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

func refuseAll(verb simcloud.Verb, kind environs.ErrorKind) simcloud.Fault {
	return simcloud.Refuse(verb, func(simcloud.Call) error { return simcloud.Refusal(kind, errCloud) })
}

// onEachCloud runs a test on clouds that honour tokens or not, and lag or not.
func onEachCloud(t *testing.T, test func(*testing.T, *cluster.Harness)) {
	for _, cloud := range []simcloud.Config{{}, {HonoursTokens: true}, {Lag: 90 * time.Second}, {HonoursTokens: true, Lag: 90 * time.Second}} {
		t.Run(fmt.Sprintf("tokens=%v,lag=%v", cloud.HonoursTokens, cloud.Lag), func(t *testing.T) { cluster.Run(t, cloud, test) })
	}
}

func TestOneInstanceWhenTheControllerDiesBeforeRecording(t *testing.T) {
	onEachCloud(t, func(t *testing.T, h *cluster.Harness) {
		h.Cloud.SetFault(once(simcloud.Start, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			h.Crash()
			return nil
		}))
		h.Add(1, "")
		h.Await(time.Second, "the crash", h.Controller().Crashed)
		h.Restart(0)
		h.AwaitReady(5*time.Minute, 1)
		equal(t, "retries spent on the crash", h.Machine("0").Tries.Failed, 0)
	})
}

func TestOneInstanceWhenAStartTimesOutAndAppearsLater(t *testing.T) {
	onEachCloud(t, func(_ *testing.T, h *cluster.Harness) {
		h.Set("provision-timeout=30s")
		h.Cloud.SetFault(once(simcloud.Start, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			time.Sleep(2 * time.Minute)
			proceed()
			return nil
		}))
		h.Add(1, "")
		h.Pass(2 * time.Minute)
		h.AwaitReady(5*time.Minute, 1)
	})
}

func TestOneInstanceIsAdoptedAndItsAgentJoins(t *testing.T) {
	cluster.Run(t, simcloud.Config{Fault: once(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.AwaitSaying(time.Second, "0", "instance error")
		h.AwaitSaying(time.Minute, "0", "instance running")
		h.StartAgent(h.Machine("0").Instance.ID)
		h.AwaitReady(time.Minute, 1)
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 1)
	})
}

func TestOneInstanceWhenItsAgentJoinsBeforeTheListShowsIt(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 5 * time.Minute, Fault: once(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "0", "waiting for the cloud to name the instance")
		h.AwaitReady(7*time.Minute, 1)
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 1)
	})
}

func TestOneInstanceJoinsAndOneWithAStaleTokenCannot(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 5 * time.Minute, Fault: once(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Await(time.Minute, "a second attempt", func() bool { return len(h.Cloud.Instances()) == 2 })
		stale, current := h.Cloud.Instances()[0].ID, h.Cloud.Instances()[1].ID
		h.StartAgent(stale)
		h.Pass(time.Minute)
		equal(t, "the stale agent joined", h.Joined(stale), false)
		h.StartAgent(current)
		h.AwaitReady(7*time.Minute, 1)
		equal(t, "the machine's instance", h.Machine("0").Instance.ID, current)
	})
}

func TestOneInstanceTokenIsReusedOnlyWithTheSameParameters(t *testing.T) {
	cluster.Run(t, simcloud.Config{HonoursTokens: true}, func(t *testing.T, h *cluster.Harness) {
		calls := make(chan simcloud.Call, 10)
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error { calls <- call; return errCloud }))
		h.Add(1, "")
		first, second := <-calls, <-calls
		equal(t, "the parameters of the repeat", second.Params, first.Params)
		h.Set("image-stream=daily")
		if third := <-calls; third.Params.Token == first.Params.Token || third.Params.ImageStream != "daily" {
			t.Fatalf("after a change, the call has the token %s and the stream %s", third.Params.Token, third.Params.ImageStream)
		}
	})
}

func TestOneInstanceWithTheSameTokenTakesThePlaceOfALostOne(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.Pass(2 * time.Minute)
		lost := h.Cloud.Instances()[0]
		twin := h.Cloud.Plant(lost.Tags)
		h.Await(time.Minute, "the end of the twin", func() bool { return !h.Exists(twin) })
		h.Cloud.Vanish(lost.ID)
		twin = h.Cloud.Plant(lost.Tags)
		h.Pass(3 * time.Minute)
		equal(t, "the machine's instance", h.Machine("0").Instance.ID, twin)
	})
}

func TestOneInstanceHasOneMachine(t *testing.T) {
	sameID := func(in *instance.Instance) { in.ID = "i-000001" }
	cluster.Run(t, simcloud.Config{Amend: sameID}, func(_ *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "1", "instance error", "belongs to machine 0")
		h.Remove(state.RemoveOptions{}, "1")
		h.AwaitReady(2*time.Minute, 1)
	})
}

func TestNoLeakWhenAWriteFailsOrGoesUnanswered(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		var commits atomic.Int64
		h.SetCommitFault(func(_ []provision.Change, proceed func() error) error {
			switch commits.Add(1) % 3 {
			case 1:
				return errors.New("the disk is full")
			case 2:
				_ = proceed()
				return errors.New("the reply is lost")
			}
			return proceed()
		})
		h.Add(20, "")
		h.AwaitReady(time.Minute, 20)
		equal(t, "starts and destroys", []int{h.Cloud.Calls(simcloud.Start), h.Cloud.Calls(simcloud.Destroy)}, []int{20, 0})
	})
}

func TestNoQueueBehindAFailureThatWaitsToRetry(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Second}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("num-provision-workers=1", "provision-retry-delay=1h")
		h.Cloud.SetFault(once(simcloud.Start, refuseAll(simcloud.Start, environs.Unclassified)))
		h.Add(4, "")
		h.AwaitSaying(4*time.Second, "3", "instance running")
		h.AwaitSaying(0, "0", "allocating", errCloud.Error(), "try 2 of 11 is at 2000-01-01T01:00:01Z")
	})
}

func TestNoQueueBehindAFailureThatHangsOrPanics(t *testing.T) {
	for name, fault := range map[string]simcloud.Fault{
		"hangs":              hang,
		"ignores its cancel": func(context.Context, simcloud.Call, func()) error { time.Sleep(90 * time.Second); return errCloud },
		"panics":             func(context.Context, simcloud.Call, func()) error { panic("oops") },
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Fault: once(simcloud.Start, fault)}, func(t *testing.T, h *cluster.Harness) {
				h.Set("num-provision-workers=2", "provision-timeout=1m")
				h.Add(1, "")
				h.Pass(0)
				h.Add(5, "")
				h.AwaitSaying(0, "5", "instance running")
				h.AwaitReady(2*time.Minute, 6)
				equal(t, "retries spent", h.Machine("0").Tries.Failed, 1)
				h.Pass(time.Minute)
			})
		})
	}
}

func TestNoQueueBehindAFailureOfAnotherPool(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Second}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("num-provision-workers=1")
		h.Apply("pools: {big: {count: 50}}")
		h.Pass(time.Second)
		h.Apply("pools: {small: {count: 1}}")
		h.AwaitSaying(4*time.Second, "50", "instance running")
	})
}

func TestEveryWaitEndsWhenRetriesAreSpent(t *testing.T) {
	for _, placement := range []string{"", simcloud.Type} {
		t.Run("placement="+placement, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				// Under a container provisioner, a refused credential is like any failure.
				id, kind := machine.ID("0"), environs.Unclassified
				if placement != "" {
					id, kind = "0/sim/0", environs.Credential
				}
				var tries atomic.Int64
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
					if call.Params.Machine != id {
						return nil
					}
					tries.Add(1)
					return simcloud.Refusal(kind, errCloud)
				}))
				ids := h.Add(1, placement)
				h.AwaitSaying(3*time.Minute, id, "instance error", "after 11 tries: "+errCloud.Error(), "croft machine retry "+string(id))
				equal(t, "tries", tries.Load(), 11)

				history, err := h.Model().History(t.Context(), id)
				h.Must(err)
				if len(history) > 4 || len(h.Log.Log()) > 6 {
					t.Errorf("one repeated failure made %d lines of history, and %d of log", len(history), len(h.Log.Log()))
				}
				h.Cloud.SetFault(nil)
				h.Retry(id)
				h.AwaitReady(5*time.Second, len(ids))
			})
		})
	}
}

func TestPermanentErrorIsNotRetried(t *testing.T) {
	cluster.Run(t, simcloud.Config{Fault: refuseAll(simcloud.Start, environs.Permanent)}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(0, "0", "instance error", "after 1 try")
		h.Pass(time.Hour)
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 1)
	})
}

func TestThrottlingCostsNoRetriesAndRecovers(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")
		var calls atomic.Int64
		h.Cloud.SetFault(func(_ context.Context, _ simcloud.Call, proceed func()) error {
			if calls.Add(1)%2 == 0 {
				return simcloud.Refusal(environs.Throttled, errCloud)
			}
			proceed()
			return nil
		})
		h.Add(50, "")
		h.AwaitReady(30*time.Second, 50)

		h.Cloud.SetFault(refuseAll(simcloud.Start, environs.Throttled))
		before := h.Cloud.Calls(simcloud.Start)
		h.Add(50, "")
		h.Pass(time.Minute)
		if made := h.Cloud.Calls(simcloud.Start) - before; made > 40 {
			t.Errorf("a cloud that throttles everything got %d calls in a minute", made)
		}
		h.Cloud.SetFault(nil)
		h.AwaitReady(30*time.Second, 100)
	})
}

func TestInvalidCredentialSuspendsTheModelUntilItIsSet(t *testing.T) {
	for _, cure := range []string{"set", "probe"} {
		t.Run(cure, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Latency: time.Second}, func(t *testing.T, h *cluster.Harness) {
				useCredential(h, "old-secret")
				h.Set("provision-retry-count=0")
				var started atomic.Int64
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
					if call.Secrets["KEY"] == "old-secret" && started.Add(1) > 20 {
						return simcloud.Refusal(environs.Credential, errors.New("key old-secret has expired"))
					}
					return nil
				}))
				h.Add(50, "")
				h.Pass(10 * time.Second)
				equal(t, "the suspension", h.Summary().Model.Suspension, "key *** has expired")
				before := h.Cloud.Calls(simcloud.Start)
				h.Pass(5 * time.Minute)
				equal(t, "probes in five sweeps", h.Cloud.Calls(simcloud.Start)-before, 5)
				equal(t, "lines about the suspension", logged(h, "suspending"), 1)

				if cure == "set" {
					h.Must(h.State().SetCredential(t.Context(), "key", map[string]string{"KEY": "new-secret"}, nil))
					h.AwaitReady(10*time.Second, 50)
				} else {
					h.Cloud.SetFault(nil)
					h.AwaitReady(70*time.Second, 50)
				}
				equal(t, "the suspension", h.Summary().Model.Suspension, "")
			})
		})
	}
}

func useCredential(h *cluster.Harness, secret string) {
	ctx := context.Background()
	h.Must(h.State().SetCredential(ctx, "key", map[string]string{"KEY": secret}, nil))
	cloud, err := h.State().Cloud(ctx, "local")
	h.Must(err)
	cloud.Credential = "key"
	h.Must(h.State().UpdateCloud(ctx, cloud, nil))
	h.Pass(0)
}

func logged(h *cluster.Harness, part string) (lines int) {
	for _, entry := range h.Log.Log() {
		if strings.Contains(entry.Message, part) {
			lines++
		}
	}
	return lines
}

func TestSecretsStayPutWhenTheCloudRepeatsThem(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		useCredential(h, "hunter2-hunter2")
		joinSecret := make(chan string, 1)
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
			joinSecret <- call.Params.Agent.JoinSecret
			return simcloud.Refusal(environs.Permanent, errors.Errorf("\x1b[31mbad request %q\nwith %s and %s",
				call.Params.Agent.UserData(), call.Secrets["KEY"], call.Params.Agent.JoinSecret))
		}))
		h.Add(1, "")
		h.AwaitSaying(0, "0", `bad request "(user data)\n" with *** and ***`)
		equal(t, "lines with a secret", logged(h, <-joinSecret)+logged(h, "hunter2"), 0)
	})
}

func population(h *cluster.Harness, pool string) map[string]int {
	zones := map[string]int{}
	for _, m := range h.Machines() {
		if m.Pool == pool {
			zones[m.Instance.Zone]++
		}
	}
	return zones
}

func fullIn(zones ...string) simcloud.Fault {
	return simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
		if slices.Contains(zones, call.Params.Zone) {
			return simcloud.Refusal(environs.Capacity, errCloud)
		}
		return nil
	})
}

var threeZones = simcloud.Config{Zones: []string{"a", "b", "c"}, Latency: time.Second}

func TestZonesAreSpreadByPool(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Add(4, "zone=a")
		h.Apply("pools: {web: {count: 9}, db: {count: 4, constraints: 'zones=b,c'}}")
		h.AwaitReady(time.Minute, 17)
		equal(t, "web", population(h, "web"), map[string]int{"a": 3, "b": 3, "c": 3})
		equal(t, "db", population(h, "db"), map[string]int{"b": 2, "c": 2})
		h.Apply("pools: {web: {count: 3}}")
		h.AwaitReady(time.Minute, 11)
		equal(t, "web, scaled down", population(h, "web"), map[string]int{"a": 1, "b": 1, "c": 1})
	})
}

func TestFullZoneIsSkippedAndRemembered(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0", "num-provision-workers=1")
		h.Cloud.SetFault(fullIn("a"))
		h.Add(6, "")
		h.AwaitReady(10*time.Second, 6)
		equal(t, "zones", population(h, ""), map[string]int{"b": 3, "c": 3})
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 7)

		h.Cloud.SetFault(fullIn("a", "b", "c"))
		h.Add(1, "")
		h.AwaitSaying(5*time.Second, "6", "instance error", "after 1 try: no capacity in zones a, b, c")
	})
}

func TestPlacedMachineNeverLandsElsewhere(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Cloud.SetFault(fullIn("a"))
		h.Add(1, "zone=a")
		h.AwaitSaying(5*time.Minute, "0", "instance error", "no capacity in zone a")
		equal(t, "instances", len(h.Cloud.Instances()), 0)
	})
}

func TestInstanceTypesAreTriedInOrder(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
			if call.Params.InstanceType == "rare" {
				return simcloud.Refusal(environs.Capacity, errCloud)
			}
			return nil
		}))
		h.Add(1, "", "instance-type=rare,usual,dear")
		h.AwaitReady(10*time.Second, 1)
		equal(t, "the type", h.Cloud.Instances()[0].Params.InstanceType, "usual")
	})
}

func TestZoneThatDiffersIsRecordedAndReported(t *testing.T) {
	cloud := threeZones
	cloud.Amend = func(in *instance.Instance) { in.Zone = "c" }
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "zone=a")
		h.AwaitSaying(2*time.Second, "0", "it is in zone c, though zone a was asked for")
		equal(t, "the zone", h.Machine("0").Instance.Zone, "c")
	})
}

func TestPauseStartsNothingAndRemovesOnlyByHand(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provisioner-harvest-mode=all", "harvest-grace=0s")
		h.Apply("pools: {web: {count: 3}}")
		h.AwaitReady(time.Minute, 3)
		h.Must(h.Model().SetPaused(t.Context(), true))
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
		h.Add(1, "")
		h.Apply("pools: {web: {count: 1}}")
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(10 * time.Minute)
		h.AwaitSaying(0, "3", "instance pending", "croft model resume")
		equal(t, "instances", len(h.Cloud.Instances()), 3)
		equal(t, "strays", h.Loose(harvest.Stray), []instance.ID{stray})
		h.Must(h.Model().SetPaused(t.Context(), false))
		h.AwaitReady(2*time.Minute, 2)
	})
}

func TestMaxInstancesCountsDyingAndKeptOnes(t *testing.T) {
	cluster.Run(t, simcloud.Config{Fault: refuseAll(simcloud.Destroy, environs.Unclassified)}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=2")
		h.Add(4, "")
		h.Pass(time.Minute)
		h.Remove(state.RemoveOptions{Keep: true}, "0")
		h.Remove(state.RemoveOptions{}, "1")
		h.Pass(5 * time.Minute)
		h.AwaitSaying(0, "2", "instance pending", "max-instances (2)")
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 2)

		h.Cloud.SetFault(nil)
		h.Pass(2 * time.Minute)
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 3)
		h.Must(h.Model().DestroyLoose(t.Context(), h.Loose(harvest.Kept)))
		h.AwaitReady(5*time.Second, 2)
	})
}
