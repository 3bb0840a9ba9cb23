package guarantees_test

import (
	"testing"
	"time"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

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
