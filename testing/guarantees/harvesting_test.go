package guarantees_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestHarvestModesChangeLiveForBothProvisioners(t *testing.T) {
	modes := map[config.HarvestMode]struct{ removedStays, strayStays bool }{
		config.HarvestDestroyed: {removedStays: false, strayStays: true},
		config.HarvestAll:       {removedStays: false, strayStays: false},
		config.HarvestUnknown:   {removedStays: true, strayStays: false},
		config.HarvestNone:      {removedStays: true, strayStays: true},
	}
	for mode, want := range modes {
		t.Run(string(mode), func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, simcloud.Type)
				h.Add(1, "")
				h.AwaitReady(time.Minute, 3)
				h.Set("provisioner-harvest-mode=" + string(mode))

				for _, id := range []machine.ID{"1", "0/sim/0"} {
					removed := h.Machine(id).Instance.ID
					stray := h.Cloud.Plant(h.OwnerTags(id.Owner()))
					h.Remove(state.RemoveOptions{}, id)
					h.Pass(10 * time.Minute)
					require.Equal(t, want.removedStays, h.Exists(removed), "the instance of %s exists", id)
					require.Equal(t, want.strayStays, h.Exists(stray), "the stray beside %s exists", id)
				}

				// Every instance that stays is listed, except that of machine 0, which is in use.
				listed := slices.Concat(h.Loose(harvest.Kept), h.Loose(harvest.Stray))
				require.Len(t, listed, len(h.Cloud.Instances())-1)
			})
		})
	}
}

func TestAnOrderToDestroyOutlastsAnEmptyList(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
		h.Pass(time.Minute)
		h.Cloud.SetFault(emptyLists)
		require.NoError(t, h.Model().DestroyLoose(t.Context(), []instance.ID{stray}))
		h.AwaitReady(0, 0)
	})
}

func TestRetiredTokenIsRememberedForSevenDaysOfSuccessfulSweeps(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("sweep-interval=6h")
		h.Add(1, "")
		h.AwaitReady(time.Minute, 1)
		tags := h.Cloud.Instances()[0].Tags
		h.Remove(state.RemoveOptions{}, "0")

		// Five of these ten days have no successful sweep, so an instance with the token is still
		// known as a leftover, and is destroyed.
		h.Pass(5 * 24 * time.Hour)
		h.Cloud.SetFault(refuseAll(simcloud.List, environs.Unclassified))
		h.Pass(5 * 24 * time.Hour)
		h.Cloud.SetFault(nil)
		h.Cloud.Plant(tags)
		h.AwaitReady(7*time.Hour, 0)

		// Now the token is forgotten, and such an instance is only a stray.
		h.Pass(3 * 24 * time.Hour)
		late := h.Cloud.Plant(tags)
		h.Pass(24 * time.Hour)
		assert.Equal(t, []instance.ID{late}, h.Loose(harvest.Stray), "strays")
	})
}
