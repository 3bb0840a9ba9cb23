package guarantees_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

const (
	withoutCache = "count: 1, run: serve"
	withCache    = withoutCache + ", volumes: {/cache: {scope: pool}}"
)

func awaitVolumes(h *cluster.Harness, count int) {
	h.Await(10*time.Minute, "the right number of volumes", func() bool { return len(h.Cloud.Volumes()) == count })
}

func TestAVolumeOutlastsThePoolsMachines(t *testing.T) {
	withReadyPool(t, withCache, func(t *testing.T, h *cluster.Harness) {
		before := h.Cloud.Volumes()
		require.Len(t, before, 1)

		scalePool(h, 0)
		h.AwaitReady(time.Minute, 0)
		h.Restart(time.Hour)
		scalePool(h, 3)
		h.AwaitReady(time.Minute, 3)

		assert.Equal(t, before, h.Cloud.Volumes())
	})
}

func TestADroppedVolumeStaysForAsLongAsAMachineHasIt(t *testing.T) {
	withReadyPool(t, withCache, func(t *testing.T, h *cluster.Harness) {
		host := h.Host(h.Machines()[0].Instance.ID)
		host.SetBusy(true)
		h.Pass(time.Second)
		h.Apply(webPool(withoutCache))
		h.Pass(30 * time.Minute)
		assert.Len(t, h.Cloud.Volumes(), 1)

		host.SetBusy(false)
		awaitVolumes(h, 0)
	})
}

func TestTheEarlierFileBringsBackAVolumeThatIsNotGoneYet(t *testing.T) {
	withReadyPool(t, withCache, func(t *testing.T, h *cluster.Harness) {
		before := h.Cloud.Volumes()
		host := h.Host(h.Machines()[0].Instance.ID)
		host.SetBusy(true)
		h.Pass(time.Second)
		h.Apply(webPool(withoutCache))
		h.Pass(time.Minute)

		h.Apply(webPool(withCache))
		host.SetBusy(false)
		awaitPool(h, 10*time.Minute, status.PoolReady, "")
		h.Pass(time.Hour)

		assert.Equal(t, before, h.Cloud.Volumes())
	})
}

func TestAVolumeThatCannotBeDestroyedIsNamedAndTriedAgain(t *testing.T) {
	withReadyPool(t, withCache, func(t *testing.T, h *cluster.Harness) {
		h.Cloud.SetFault(simcloud.Refuse(simcloud.DestroyVolume, func(simcloud.Call) error { return errors.New("the disk is in use") }))
		_, err := h.Model().RemovePool(t.Context(), "web", nil)
		require.NoError(t, err)
		h.Pass(10 * time.Minute)
		assert.Contains(t, h.Summary().Message(), "the disk is in use")

		h.Cloud.SetFault(nil)
		h.Restart(time.Second)
		awaitVolumes(h, 0)
		h.Pass(time.Second)
		assert.Empty(t, h.Summary().CleanUps)
	})
}
