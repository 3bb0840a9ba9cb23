package guarantees_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestNoLeakWhenARemovedMachinesStartFinishesLater(t *testing.T) {
	cloud := simcloud.Config{Fault: simcloud.On(simcloud.Start, takeEffectAfter(time.Minute)), Lag: 2 * time.Minute}
	for name, keep := range map[string]bool{"destroyed": false, "kept": true} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, "")
				h.Pass(time.Second)
				h.Remove(state.RemoveOptions{Keep: keep}, "0")
				h.Pass(time.Minute)
				assert.Empty(t, h.Machines(), "machines")
				assert.Len(t, h.Cloud.Instances(), 1, "instances")

				h.Pass(10 * time.Minute)
				require.Equal(t, keep, h.Exists("i-000001"), "the instance exists")
				require.Equal(t, keep, len(h.Loose(harvest.Kept)) == 1, "the instance is listed as kept")
			})
		})
	}
}

func TestNoLeakWhenADestroyIsAcceptedAndDoesNotHappen(t *testing.T) {
	cloud := simcloud.Config{Fault: onFirst(simcloud.Destroy, succeedWithoutEffect)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(0)
		assert.Empty(t, h.Machines(), "machines")
		assert.Len(t, h.Cloud.Instances(), 1, "instances")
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
		require.Len(t, h.Machines(), 1)
		require.Len(t, h.Cloud.Instances(), 4)
		require.Len(t, h.Loose(harvest.Kept), 3)

		require.NoError(t, h.Model().DestroyLoose(t.Context(), []instance.ID{keptHost}))
		removals, err := h.Model().RemoveMachines(t.Context(), []machine.ID{"1"}, state.RemoveOptions{Force: true})
		require.NoError(t, err)
		assert.Len(t, removals[0].Ends, 1, "kept containers that the removal names")
		h.AwaitReady(time.Second, 0)
		assert.Empty(t, h.Loose(harvest.Kept), "kept instances")
	})
}

func TestNoLeakWhenAModelIsRemovedDuringASlowList(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		// The list is made before any instance exists, and arrives after the model's removal began.
		h.Cloud.SetFault(onFirst(simcloud.List, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			time.Sleep(30 * time.Second)
			return nil
		}))
		h.Pass(61 * time.Second)
		h.Apply("pools: {web: {count: 2, containers: [{count: 1}]}}")
		h.AwaitReady(10*time.Second, 4)

		h.StopAgent(h.Machine("0").Instance.ID)
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
		require.NoError(t, h.Model().Remove(t.Context(), false))
		awaitModelGone(h, 2*time.Minute)
		assert.Len(t, h.Cloud.Instances(), 1, "instances")
		assert.Equal(t, []instance.ID{stray}, h.Loose(harvest.Stray), "strays")
	})
}

func TestNoLeakWhenAModelIsRemovedDuringAStartAndTheListLags(t *testing.T) {
	cloud := simcloud.Config{Lag: 10 * time.Second, Fault: onFirst(simcloud.Start, hangAfterEffect)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.MuteNewAgents(true)
		h.Add(1, "")
		h.Pass(time.Second)
		require.NoError(t, h.Model().Remove(t.Context(), false))
		awaitModelGone(h, time.Minute)
		assert.Empty(t, h.Cloud.Instances(), "instances")
	})
}

func TestNoLeakWhenAWriteFailsOrGoesUnanswered(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		// Of every three commits, one fails, one loses its reply, and one succeeds.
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
		assert.Equal(t, 20, h.Cloud.Calls(simcloud.Start), "starts")
		assert.Equal(t, 0, h.Cloud.Calls(simcloud.Destroy), "destroys")
	})
}
