package guarantees_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestNoWorkLostOnDoubtByAnAgentThatCountsTheControllersAbsence(t *testing.T) {
	absences := map[string]func(*cluster.Harness){
		"stopped": func(h *cluster.Harness) { h.Restart(24 * time.Hour) },
		"frozen":  func(h *cluster.Harness) { h.Freeze(24*time.Hour, func() {}) },
	}
	for name, beAway := range absences {
		t.Run(name, func(t *testing.T) {
			withReadyPool(t, "count: 1, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
				host := h.Host(makeAllBusy(h)[0])
				scalePool(h, 0)
				h.Pass(30 * time.Minute)
				beAway(h)
				h.Pass(29 * time.Minute)
				require.True(t, host.Progress(work.Run).Running(), "the job runs after 59 minutes of the controller's uptime")

				h.AwaitReady(3*time.Minute, 0)
				history, err := h.Model().History(t.Context(), "0")
				require.NoError(t, err)
				told := slices.ContainsFunc(history, func(event inventory.Event) bool {
					return strings.Contains(event.Message, "still busy at busy-timeout")
				})
				require.True(t, told, "the history says that the job was cut short")
			})
		})
	}
}

func TestNoWorkLostOnDoubtByAnOffThatTheAgentHasOutlived(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve, on-exit: replace", func(t *testing.T, h *cluster.Harness) {
		id := makeAllBusy(h)[0]
		h.Cloud.SetPower(id, instance.Off)
		h.AwaitSaying(2*time.Minute, "0", "instance off", "agent started")

		// The instance runs again, but the cloud's last word on it stays "off".
		h.Cloud.SetPower(id, instance.On)
		h.Cloud.SetFault(refuseAll(simcloud.List, environs.Unclassified))
		h.Pass(20 * time.Second)
		cutOff(h, id)
		h.Pass(time.Hour)
		assert.True(t, h.Exists(id), "the instance exists")
	})
}

func TestNoWorkLostOnDoubtWhenDrainingMachinesAreCutOff(t *testing.T) {
	withReadyPool(t, "count: 3, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
		instances := makeAllBusy(h)
		scalePool(h, 0)
		cutOff(h, instances...)
		h.Pass(59 * time.Minute)
		assert.Equal(t, 3, countExisting(h, instances...), "instances before busy-timeout")
		h.AwaitSaying(0, "0", "last seen busy", "--force 0")

		// Once busy-timeout has passed, the machines go one by one.
		h.Pass(90 * time.Second)
		assert.Equal(t, 2, countExisting(h, instances...), "instances just after busy-timeout")
		h.AwaitReady(2*time.Minute, 0)
	})
}

func TestNoWorkLostOnDoubtWhenOnlyAContainerIsBusy(t *testing.T) {
	withReadyPool(t, "count: 1, containers: [{run: serve, busy-timeout: 1h}], busy-timeout: 1m", func(t *testing.T, h *cluster.Harness) {
		hostOf(h, "0/sim/0").SetBusy(true)
		h.Pass(time.Second)
		host := h.Machine("0").Instance.ID
		container := h.Machine("0/sim/0").Instance.ID
		cutOff(h, host, container)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(59 * time.Minute)
		assert.Equal(t, 2, countExisting(h, host, container), "instances before the container's busy-timeout")

		h.Pass(3 * time.Minute)
		assert.Equal(t, 0, countExisting(h, host, container), "instances after the container's busy-timeout")
	})
}

func TestNoWorkLostOnDoubtWhenABusyMachineIsReplaced(t *testing.T) {
	// Each ending is a way in which the doubt about the machine that was cut off can end.
	endings := map[string]func(h *cluster.Harness, id instance.ID){
		"it is idle": func(h *cluster.Harness, id instance.ID) {
			h.StartAgent(id)
			h.Host(id).SetBusy(false)
		},
		"it is off":           func(h *cluster.Harness, id instance.ID) { h.PowerOff(id) },
		"busy-timeout passes": func(h *cluster.Harness, _ instance.ID) { h.Pass(5*time.Hour + 6*time.Minute) },
	}
	for name, endDoubt := range endings {
		t.Run(name, func(t *testing.T) {
			withReadyPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
				id := makeAllBusy(h)[0]
				cutOff(h, id)
				h.Pass(time.Hour)
				assert.Equal(t, "1", aliveIDs(h), "the machines that are alive")
				require.True(t, h.Exists(id), "the instance that was cut off exists")
				require.Equal(t, 0, h.Machine("0").Membership.Index, "the index of the replaced machine")
				require.Equal(t, 1, h.Machine("1").Membership.Index, "the index of its replacement")

				endDoubt(h, id)
				h.AwaitReady(70*time.Second, 1)
			})
		})
	}
}

func TestNoWorkLostOnDoubtWhenTheListIsWronglyEmpty(t *testing.T) {
	cases := []struct {
		name   string
		busy   bool
		away   time.Duration
		starts int
	}{
		{name: "busy, and briefly away", busy: true, away: 10 * time.Second, starts: 5},
		{name: "busy, and away for long", busy: true, away: time.Hour, starts: 10},
		{name: "idle, and away for less than heal-after", away: 5 * time.Minute, starts: 10},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			withReadyPool(t, "count: 5, run: serve", func(t *testing.T, h *cluster.Harness) {
				instances := makeAllBusy(h)
				for _, id := range instances {
					h.Host(id).SetBusy(c.busy)
				}
				h.Cloud.SetFault(emptyLists)
				h.Pass(2 * time.Minute)

				reconnect := cutOff(h, instances...)
				h.Pass(c.away)
				reconnect()
				h.AwaitReady(time.Minute, 5)
				assert.Equal(t, "0 1 2 3 4", aliveIDs(h))
				assert.Equal(t, c.starts, h.Cloud.Calls(simcloud.Start), "starts")
			})
		})
	}
}

func TestNoWorkLostOnDoubtWhenTheAgentHasSpokenSinceTheCloudSaidOff(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
		id := h.Machine("0").Instance.ID
		h.PowerOff(id)
		h.AwaitSaying(2*time.Minute, "0", "cannot power it on")

		// Somebody boots the instance in the cloud, and no list can tell of that.
		h.Cloud.SetFault(refuseAll(simcloud.List, environs.Unclassified))
		h.Cloud.SetPower(id, instance.On)
		h.StartAgent(id)
		h.AwaitSaying(time.Minute, "0", "agent started")

		makeAllBusy(h)
		cutOff(h, id)
		h.Pass(time.Hour)
		assert.True(t, h.Exists(id), "the instance exists before busy-timeout")
	})
}

func TestNoWorkLostOnDoubtByARestoredCopy(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 2, run: serve, busy-timeout: 1h"))
		h.Add(3, "")
		h.AwaitReady(time.Minute, 5)
		makeAllBusy(h)
		scalePool(h, 0)

		// Beside the draining pool, the backup has a machine that is off, a kept instance, and a
		// machine whose destroy is still to be done.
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

		// With the original gone, every call to the cloud comes from the copy.
		h.Crash()
		changingCalls := func() int {
			return h.Cloud.Calls(simcloud.Start) + h.Cloud.Calls(simcloud.Destroy) + h.Cloud.Calls(simcloud.Boot)
		}
		h.Cloud.SetFault(nil)
		callsBefore := changingCalls()
		restored := h.RestoreCopy()
		h.Pass(24 * time.Hour)

		assertRefused := func(command string, err error) {
			t.Helper()
			assert.ErrorIs(t, err, state.ErrConflict, command)
			assert.ErrorContains(t, err, "croft model resume", command)
		}
		ctx := t.Context()
		_, err := restored.Model().RemoveMachines(ctx, byHand[:1], state.RemoveOptions{Force: true})
		assertRefused("machine remove", err)
		_, err = restored.Model().RetryMachines(ctx, byHand[:1], state.RetryOptions{})
		assertRefused("machine retry", err)
		_, err = restored.Model().RemovePool(ctx, "web", nil)
		assertRefused("pool remove", err)
		err = restored.Model().DestroyLoose(ctx, restored.Loose(harvest.Kept))
		assertRefused("harvest destroy", err)

		h.Pass(time.Hour)
		require.Equal(t, callsBefore, changingCalls(), "calls that change the cloud")

		// The busy machines have their busy-timeout from the moment of the resume.
		require.NoError(t, restored.Model().SetPaused(ctx, false))
		h.Pass(50 * time.Minute)
		assert.Len(t, h.Cloud.Instances(), 4, "instances after the resume")
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Boot), "boots")
	})
}

func TestNoWorkLostOnDoubtByTheCopyOfAModelThatWasEmpty(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		restored := h.RestoreCopy()
		h.Add(1, "")
		h.Pass(5 * time.Minute)
		err := restored.Model().DestroyLoose(t.Context(), restored.Loose(harvest.Stray))
		require.ErrorIs(t, err, state.ErrConflict, "the copy may not destroy the original's instance")

		err = restored.Model().Remove(t.Context(), false)
		require.ErrorIs(t, err, state.ErrConflict, "the copy may not lose sight of that instance")
		require.NoError(t, restored.Model().Empty(t.Context(), false))
		h.Pass(time.Hour)
		h.AwaitReady(0, 1)
	})
}

func TestNoWorkLostOnDoubtWhileTheControllerIsFrozen(t *testing.T) {
	withReadyPool(t, "count: 1, run: serve", func(t *testing.T, h *cluster.Harness) {
		reconnect := cutOff(h, h.Machine("0").Instance.ID)
		h.AwaitSaying(time.Minute, "0", "agent down")
		h.Freeze(310*time.Second, reconnect)
		h.Pass(time.Hour)
		assert.Equal(t, "0", aliveIDs(h))
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start), "starts")
	})
}

func TestARetryThatDestroysSaysSoAndKeepsToWhatItSaid(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply(webPool("count: 1, setup: fail, heal-after: never"))
		h.AwaitSaying(time.Minute, "0", "agent error")
		planned, err := h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{DryRun: true})
		require.NoError(t, err)
		require.Equal(t, []state.Removal{{Machine: "0", Pool: "web", Instance: "i-000001"}}, planned.Destroys)

		scalePool(h, 2)
		h.AwaitSaying(time.Minute, "1", "agent error")
		shown := &state.Shown{Removals: planned.Destroys}
		_, err = h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{Shown: shown})
		require.ErrorIs(t, err, state.ErrChanged)
		h.Pass(time.Minute)
		require.Zero(t, h.Cloud.Calls(simcloud.Destroy), "destroys")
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
		require.NoError(t, err)
		assert.Equal(t, []state.Removal{{Machine: "0", Instance: id}}, planned.Destroys, "what the retry would destroy")
	})
}

func TestARetryOfAllAsksAboutAnInstanceThatOnlyItsAgentHasShown(t *testing.T) {
	cloud := simcloud.Config{Lag: time.Hour, Fault: simcloud.On(simcloud.Start, loseReply)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(time.Minute, "0", "agent started")
		cutOff(h, "i-000001")
		h.AwaitSaying(20*time.Minute, "0", "the cloud never listed its instance")

		planned, err := h.Model().RetryMachines(t.Context(), nil, state.RetryOptions{DryRun: true})
		require.NoError(t, err)
		assert.Equal(t, []state.Removal{{Machine: "0"}}, planned.Destroys, "what the retry would destroy")
	})
}

func TestDryRunChangesNothing(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, simcloud.Type)
		h.AwaitReady(time.Minute, 2)
		before := h.Machines()

		options := state.RemoveOptions{DryRun: true, Force: true}
		removals, err := h.Model().RemoveMachines(t.Context(), []machine.ID{"0"}, options)
		require.NoError(t, err)
		want := []state.Removal{{Machine: "0", Instance: "i-000001"}, {Machine: "0/sim/0", Instance: "i-000002"}}
		require.Equal(t, want, removals)

		h.Pass(time.Second)
		assert.Equal(t, before, h.Machines(), "machines")
	})
}
