package guarantees_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestOneInstanceWhenTheControllerDiesDuringAStartAndTheListLags(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 5 * time.Second}, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Cloud.SetFault(onFirst(simcloud.Start, crashAfterEffect(h)))
		h.Add(1, "")
		h.Await(time.Second, "the crash", h.Controller().Crashed)
		h.Restart(0)
		h.AwaitSaying(11*time.Second, "0", "instance running")
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start), "starts")
	})
}

// onEachCloud runs a test on clouds that honour tokens or not, and whose lists lag or not.
func onEachCloud(t *testing.T, test func(*testing.T, *cluster.Harness)) {
	clouds := []simcloud.Config{
		{},
		{HonoursTokens: true},
		{Lag: 90 * time.Second},
		{HonoursTokens: true, Lag: 90 * time.Second},
	}
	for _, cloud := range clouds {
		name := fmt.Sprintf("tokens=%v,lag=%v", cloud.HonoursTokens, cloud.Lag)
		t.Run(name, func(t *testing.T) { cluster.Run(t, cloud, test) })
	}
}

func TestOneInstanceWhenTheControllerDiesBeforeRecording(t *testing.T) {
	onEachCloud(t, func(t *testing.T, h *cluster.Harness) {
		h.Cloud.SetFault(onFirst(simcloud.Start, crashAfterEffect(h)))
		h.Add(1, "")
		h.Await(time.Second, "the crash", h.Controller().Crashed)
		h.Restart(0)
		h.AwaitReady(5*time.Minute, 1)
		assert.Equal(t, 0, h.Machine("0").Tries.Failed, "retries spent on the crash")
	})
}

func TestOneInstanceWhenAStartTimesOutAndAppearsLater(t *testing.T) {
	onEachCloud(t, func(_ *testing.T, h *cluster.Harness) {
		h.Set("provision-timeout=30s")
		h.Cloud.SetFault(onFirst(simcloud.Start, takeEffectAfter(2*time.Minute)))
		h.Add(1, "")
		h.Pass(2 * time.Minute)
		h.AwaitReady(5*time.Minute, 1)
	})
}

func TestOneInstanceIsAdoptedAndItsAgentJoins(t *testing.T) {
	cluster.Run(t, simcloud.Config{Fault: onFirst(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.AwaitSaying(time.Second, "0", "instance error")
		h.AwaitSaying(time.Minute, "0", "instance running")
		h.StartAgent(h.Machine("0").Instance.ID)
		h.AwaitReady(time.Minute, 1)
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start), "starts")
	})
}

func TestOneInstanceWhenItsAgentJoinsBeforeTheListShowsIt(t *testing.T) {
	cloud := simcloud.Config{Lag: 5 * time.Minute, Fault: onFirst(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "0", "waiting for the cloud to name the instance")
		h.AwaitReady(7*time.Minute, 1)
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start), "starts")
	})
}

func TestOneInstanceJoinsAndOneWithAStaleTokenCannot(t *testing.T) {
	cloud := simcloud.Config{Lag: 5 * time.Minute, Fault: onFirst(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Await(time.Minute, "a second attempt", func() bool { return len(h.Cloud.Instances()) == 2 })
		stale := h.Cloud.Instances()[0].ID
		current := h.Cloud.Instances()[1].ID

		h.StartAgent(stale)
		h.Pass(time.Minute)
		assert.False(t, h.Joined(stale), "the stale agent joined")

		h.StartAgent(current)
		h.AwaitReady(7*time.Minute, 1)
		assert.Equal(t, current, h.Machine("0").Instance.ID, "the machine's instance")
	})
}

func TestOneInstanceTokenIsReusedOnlyWithTheSameParameters(t *testing.T) {
	cluster.Run(t, simcloud.Config{HonoursTokens: true}, func(t *testing.T, h *cluster.Harness) {
		calls := make(chan simcloud.Call, 10)
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
			calls <- call
			return errCloud
		}))

		h.Add(1, "")
		first := <-calls
		repeat := <-calls
		require.Equal(t, first.Params, repeat.Params)

		h.Set("image-stream=daily")
		changed := <-calls
		require.NotEqual(t, first.Params.Token, changed.Params.Token)
		require.Equal(t, "daily", changed.Params.ImageStream)
	})
}

func TestOneInstanceWithTheSameTokenTakesThePlaceOfALostOne(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.Pass(2 * time.Minute)
		lost := h.Cloud.Instances()[0]

		// While the machine's instance exists, a second one with its token is destroyed.
		twin := h.Cloud.Plant(lost.Tags)
		h.Await(time.Minute, "the end of the twin", func() bool { return !h.Exists(twin) })

		// Once the machine's instance is lost, a second one with its token is adopted.
		h.Cloud.Vanish(lost.ID)
		environ, err := simcloud.Provider{Cloud: h.Cloud}.Open(environs.OpenParams{})
		require.NoError(t, err)
		_, err = environ.StartInstance(t.Context(), lost.Params)
		require.NoError(t, err)
		h.AwaitReady(4*time.Minute, 1)
		assert.Equal(t, 2, h.Cloud.Calls(simcloud.Start), "starts")
	})
}

func TestOneInstanceHasOneMachine(t *testing.T) {
	// The cloud answers every start with the id of the first instance.
	sameID := func(in *instance.Instance) { in.ID = "i-000001" }
	cluster.Run(t, simcloud.Config{Amend: sameID}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)

		// The list has the true id of an instance that was made.
		h.Add(1, "")
		h.AwaitReady(time.Minute, 2)
		assert.EqualValues(t, "i-000002", h.Machine("1").Instance.ID, "the second instance")

		// The list has no instance for a start that made nothing.
		h.Cloud.SetFault(simcloud.On(simcloud.Start, succeedWithoutEffect))
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "2", "instance error", "belongs to machine 0")
		h.Remove(state.RemoveOptions{}, "2")
		h.AwaitReady(2*time.Minute, 2)
		assert.Equal(t, 3, h.Cloud.Calls(simcloud.Start), "starts")
		assert.Equal(t, 0, h.Cloud.Calls(simcloud.Destroy), "destroys")
	})
}
