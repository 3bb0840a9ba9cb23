package guarantees_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestNoWorkLostOnDoubtByAnAgentThatCountsTheControllersAbsence(t *testing.T) {
	for name, beAway := range map[string]func(*cluster.Harness){
		"stopped": func(h *cluster.Harness) { h.Restart(24 * time.Hour) },
		"frozen":  func(h *cluster.Harness) { h.Freeze(24*time.Hour, func() {}) },
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, "count: 1, run: serve, busy-timeout: 1h", func(t *testing.T, h *cluster.Harness) {
				host := h.Host(beginJobs(h)[0])
				scale(h, 0)
				h.Pass(30 * time.Minute)
				beAway(h)
				h.Pass(29 * time.Minute)
				equal(t, "the job runs after 59 minutes of the controller's", host.Look(work.Run).Running(), true)

				h.AwaitReady(3*time.Minute, 0)
				history, err := h.Model().History(context.Background(), "0")
				h.Must(err)
				told := slices.ContainsFunc(history, func(e inventory.Event) bool { return strings.Contains(e.Message, "still busy at busy-timeout") })
				equal(t, "the history says that the job was cut short", told, true)
			})
		})
	}
}

func TestNoWorkLostOnDoubtByAnOffThatTheAgentHasOutlived(t *testing.T) {
	withPool(t, "count: 1, run: serve, on-exit: replace", func(t *testing.T, h *cluster.Harness) {
		id := beginJobs(h)[0]
		h.Cloud.SetPower(id, instance.Off)
		h.AwaitSaying(2*time.Minute, "0", "instance off", "agent started")
		h.Cloud.SetPower(id, instance.On)
		h.Cloud.SetFault(refuseAll(simcloud.List, environs.Unclassified))
		h.Pass(20 * time.Second)
		cutOff(h, id)
		h.Pass(time.Hour)
		equal(t, "it exists", h.Exists(id), true)
	})
}

func TestBoundedSpendWhenAListIsReportedLongAfterItWasMade(t *testing.T) {
	cluster.Run(t, simcloud.Config{Lag: 5 * time.Minute, Fault: once(simcloud.Start, loseReply)}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.MuteNewAgents(true)
		h.Add(2, "")
		h.Pass(time.Second)
		h.Remove(state.RemoveOptions{}, "0")
		h.Pass(time.Second)
		h.Freeze(time.Hour, func() {})
		equal(t, "starts on waking", h.Cloud.Calls(simcloud.Start), 1)
	})
}
