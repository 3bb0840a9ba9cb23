package guarantees_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/testing/cluster"
)

func usageOfLast(t *testing.T, h *cluster.Harness, length time.Duration) usage.Line {
	lines, err := h.Model().Usage(t.Context(), time.Now().Add(-length), usage.ByPool)
	require.NoError(t, err)
	require.Len(t, lines, 1)
	return lines[0]
}

func TestUsageCountsEachHourWhereItFell(t *testing.T) {
	const margin = 0.05
	withReadyPool(t, "count: 1, run: serve, price: 2", func(t *testing.T, h *cluster.Harness) {
		host := h.Host(h.Machines()[0].Instance.ID)
		host.SetBusy(true)
		h.Pass(3 * time.Hour)
		host.SetBusy(false)
		h.Pass(3 * time.Hour)

		recent := usageOfLast(t, h, 2*time.Hour)
		assert.InDelta(t, 2, recent.Hours, margin)
		assert.Zero(t, recent.BusyHours)

		scalePool(h, 0)
		h.Pass(time.Hour)
		whole := usageOfLast(t, h, 24*time.Hour)
		assert.Equal(t, 1, whole.Machines)
		assert.InDelta(t, 6, whole.Hours, margin)
		assert.InDelta(t, 3, whole.BusyHours, margin)
		assert.InDelta(t, 12, whole.Cost, 2*margin)
	})
}
