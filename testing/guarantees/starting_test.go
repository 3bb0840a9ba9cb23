// Package guarantees_test holds each guarantee to the cases that break provisioners.
// The tests run the real state and workers on the simulated cloud, in virtual time.
package guarantees_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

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
		environ, err := simcloud.Provider{Cloud: h.Cloud}.Open(environs.OpenParams{})
		h.Must(err)
		_, err = environ.StartInstance(t.Context(), lost.Params)
		h.Must(err)
		h.AwaitReady(4*time.Minute, 1)
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 2)
	})
}

func TestOneInstanceHasOneMachine(t *testing.T) {
	sameID := func(in *instance.Instance) { in.ID = "i-000001" }
	cluster.Run(t, simcloud.Config{Amend: sameID}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)

		// The list has the true id of an instance that was made.
		h.Add(1, "")
		h.AwaitReady(time.Minute, 2)
		equal(t, "the second instance", h.Machine("1").Instance.ID, "i-000002")

		// It has none for a start that made nothing.
		h.Cloud.SetFault(simcloud.On(simcloud.Start, func(context.Context, simcloud.Call, func()) error { return nil }))
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "2", "instance error", "belongs to machine 0")
		h.Remove(state.RemoveOptions{}, "2")
		h.AwaitReady(2*time.Minute, 2)
		equal(t, "starts and destroys", []int{h.Cloud.Calls(simcloud.Start), h.Cloud.Calls(simcloud.Destroy)}, []int{3, 0})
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
