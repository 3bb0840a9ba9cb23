package guarantees_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

const boxes = "scale: {max: 3, spare: 1}, run: serve, volumes: {/home: {scope: claim}}, "

// withSpare runs a test on a cloud that can stop instances, once the pool "web" has a spare.
func withSpare(t *testing.T, keys string, test func(*testing.T, *cluster.Harness)) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool(keys))
		awaitPool(h, time.Minute, status.PoolReady, "")
		h.Pass(time.Minute)
		test(t, h)
	})
}

func asMember(name string) context.Context {
	return state.WithActor(context.Background(), &state.Actor{Token: access.Token{Name: name, Role: access.Member}})
}

func newBox(length time.Duration) state.NewClaim {
	return state.NewClaim{Pool: "web", Name: "box", Length: length, Connected: func(machine.ID) bool { return true }}
}

func claimBox(h *cluster.Harness, user string, length time.Duration) inventory.Claim {
	claim, err := h.Model().Claim(asMember(user), "", newBox(length))
	h.Must(err)
	return claim
}

// boxOf returns the machine that a user holds, or nil.
func boxOf(h *cluster.Harness, user string) *inventory.Machine {
	for _, m := range h.Machines() {
		if m.IsClaimed() && m.Holder.By == user {
			return &m
		}
	}
	return nil
}

func TestOneSpareGoesToOneUserAndAWaitingClaimIsDemand(t *testing.T) {
	withSpare(t, boxes+"claims: {max-time: 1d}", func(t *testing.T, h *cluster.Harness) {
		first := claimBox(h, "s1", 0)
		second := claimBox(h, "s2", 0)
		assert.False(t, first.IsWaiting())
		assert.True(t, second.IsWaiting())

		h.Await(20*time.Second, "a second box", func() bool { return boxOf(h, "s2") != nil })
		assert.NotEqual(t, first.Machine, boxOf(h, "s2").ID)
	})
}

func TestOnlyItsEndTakesAClaimedMachine(t *testing.T) {
	withSpare(t, boxes+"heal-after: 1m, claims: {max-time: 1d}", func(t *testing.T, h *cluster.Harness) {
		claim := claimBox(h, "s1", 5*time.Hour)
		instanceID := boxOf(h, "s1").Instance.ID
		h.Must(h.Model().RollPool(t.Context(), "web", nil))
		h.StopAgent(instanceID)
		h.Restart(time.Hour)
		h.Pass(3 * time.Hour)
		assert.Equal(t, claim.Machine, boxOf(h, "s1").ID)

		h.StartAgent(instanceID)
		h.Pass(time.Hour + time.Minute)
		assert.Nil(t, boxOf(h, "s1"))
		assert.False(t, h.Exists(instanceID))
	})
}

func TestTheVolumeOfAClaimThatRanOutIsKeptAndThenDeleted(t *testing.T) {
	withSpare(t, boxes+"claims: {max-time: 1d}", func(t *testing.T, h *cluster.Harness) {
		h.Set("sweep-interval=1h")
		home := h.Cloud.Volumes()[0]
		claimBox(h, "s1", time.Minute)

		h.Restart(time.Hour)
		h.Pass(10 * time.Minute)
		require.Nil(t, boxOf(h, "s1"))
		h.Restart(inventory.KeptVolumeTime - time.Hour)
		h.Pass(time.Minute)
		assert.Contains(t, h.Cloud.Volumes(), home)

		h.Pass(2 * time.Hour)
		assert.NotContains(t, h.Cloud.Volumes(), home)
	})
}

func TestANewClaimWaitsForTheMachineThatStillHasItsVolume(t *testing.T) {
	withSpare(t, boxes+"claims: {max-time: 1d}", func(t *testing.T, h *cluster.Harness) {
		claim := claimBox(h, "s1", time.Minute)
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Destroy, func(simcloud.Call) error { return errors.New("it is locked") }))
		_, err := h.Model().Rebuild(asMember("s1"), claim.Machine, state.RebuildOptions{})
		require.NoError(t, err)
		h.Pass(2 * time.Minute)
		require.Nil(t, boxOf(h, "s1"))

		claimBox(h, "s1", 0)
		h.Pass(time.Minute)
		assert.Equal(t, claim.Machine, boxOf(h, "s1").Awaits)
		assert.Empty(t, boxOf(h, "s1").Instance.ID)

		h.Cloud.SetFault(nil)
		h.Await(time.Hour, "the new box", func() bool { return boxOf(h, "s1").Ready() })
	})
}

func TestARebuildPromisesOnlyTheVolumesThatItsMachineHas(t *testing.T) {
	const claims = "claims: {max-time: 1d}"
	withSpare(t, boxes+claims, func(t *testing.T, h *cluster.Harness) {
		rebuild := func() []string {
			rebuilt, err := h.Model().Rebuild(asMember("s1"), boxOf(h, "s1").ID, state.RebuildOptions{})
			require.NoError(t, err)
			h.Pass(time.Minute)
			return rebuilt.Volumes
		}
		claimBox(h, "s1", 0)
		assert.Equal(t, []string{"/home"}, rebuild())

		h.Apply(webPool("count: 2, " + claims))
		assert.Empty(t, rebuild())
		h.Apply(webPool(boxes + claims))
		assert.Empty(t, rebuild())
		assert.Equal(t, []string{"/home"}, rebuild())
	})
}

func TestAMachineThatWorksIsNotRebuiltWhileNewOnesKeepFailing(t *testing.T) {
	const claims = "claims: {max-time: 1d}"
	withSpare(t, boxes+claims, func(t *testing.T, h *cluster.Harness) {
		box := claimBox(h, "s1", 0).Machine
		h.Apply(webPool(boxes + "setup: fail, " + claims))
		for range 30 {
			h.Pass(time.Minute)
			_, err := h.Model().Rebuild(asMember("s1"), box, state.RebuildOptions{})
			require.ErrorContains(t, err, "would destroy one that works")
		}

		h.Apply(webPool(boxes + "setup: ok, " + claims))
		h.Pass(time.Minute)
		_, err := h.Model().Rebuild(asMember("s1"), box, state.RebuildOptions{})
		assert.NoError(t, err)
	})
}

func TestAStoppedMachineIsHealthyAndStaysOff(t *testing.T) {
	withSpare(t, "count: 1, run: serve, heal-after: 1m", func(t *testing.T, h *cluster.Harness) {
		stopped := []machine.ID{"0"}
		h.Must(h.Model().SetPower(t.Context(), stopped, state.Stop, false))
		h.Pass(time.Minute)
		h.Restart(time.Hour)
		h.Pass(time.Hour)
		assert.Equal(t, inventory.PowerOff, h.Machine("0").Power.State())
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start))
		assert.Zero(t, h.Cloud.Calls(simcloud.Boot))

		h.Must(h.Model().SetPower(t.Context(), stopped, state.Start, false))
		h.Await(time.Minute, "its run", func() bool { return h.Machine("0").Run.Status == machine.RunRunning })
	})
}

func TestIdleStopThatTheCloudRefusesIsTriedOncePerIdleTime(t *testing.T) {
	withSpare(t, boxes+"claims: {max-time: 1d, idle-stop: 1h}", func(t *testing.T, h *cluster.Harness) {
		refusal := simcloud.Refusal(environs.Permanent, errors.New("it is a spot instance"))
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Halt, func(simcloud.Call) error { return refusal }))
		claimBox(h, "s1", 0)

		h.Pass(150 * time.Minute)

		assert.Equal(t, 2, h.Cloud.Calls(simcloud.Halt))
		assert.True(t, boxOf(h, "s1").Serving())
	})
}

func TestAHostWithALeavingContainerIsNoSpare(t *testing.T) {
	withContainer := func(version string) string {
		return "count: 1, claims: {max-time: 1d}, containers: [{run: serve, env: {V: " + version + "}}]"
	}
	withSpare(t, withContainer("old"), func(t *testing.T, h *cluster.Harness) {
		old := h.Machines()[1]
		h.Host(old.Instance.ID).SetBusy(true)
		h.Pass(time.Second)
		h.Remove(state.RemoveOptions{}, old.ID)
		h.Pass(time.Minute)

		assert.True(t, claimBox(h, "s1", 0).IsWaiting())
	})
}

func TestTheClaimOfOneCommandIsNeitherExtendedNorRebuilt(t *testing.T) {
	withSpare(t, boxes+"claims: {max-time: 1d}", func(t *testing.T, h *cluster.Harness) {
		wanted := newBox(time.Minute)
		wanted.ForOneCommand = true
		claim, err := h.Model().Claim(asMember("s1"), "", wanted)
		require.NoError(t, err)

		require.ErrorContains(t, h.Model().ExtendClaim(asMember("s1"), claim.Machine, time.Hour), "claimed for one command")
		_, err = h.Model().Rebuild(asMember("s1"), claim.Machine, state.RebuildOptions{})
		require.ErrorContains(t, err, "claimed for one command")
	})
}
