package guarantees_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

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
					h.Must(h.State().SetCredential(t.Context(), "key", state.CredentialChange{Secrets: map[string]string{"KEY": "new-secret"}}))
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
	h.Must(h.State().SetCredential(ctx, "key", state.CredentialChange{Secrets: map[string]string{"KEY": secret}}))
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
