package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPoolThatALaterReleaseStoredWithNewKeysCanBeReadAndKeepsThem(t *testing.T) {
	cfg := newConfig(t)
	st, m := openState(t, cfg)
	applyFleet(t, st, "pools: {web: {count: 1, heal-after: 1m, busy-timeout: 1h}}")
	before := poolSnapshot(t, m).Pool

	result, err := openRawDatabase(t, cfg.Location).Exec(`UPDATE pools SET
		upkeep = replace(upkeep, '"heal-after"', '"idle-after":"5m","heal-after"'),
		kinds = replace(kinds, '"busy-timeout"', '"stop-signal":"INT","busy-timeout"')
		WHERE upkeep LIKE '%"heal-after"%' AND kinds LIKE '%"busy-timeout"%'`)
	require.NoError(t, err)
	changedRows, err := result.RowsAffected()
	require.NoError(t, err)
	require.EqualValues(t, 1, changedRows)

	assert.Equal(t, before, poolSnapshot(t, m).Pool)

	require.NoError(t, m.ScalePool(t.Context(), "web", 2, nil))
	require.NoError(t, m.RollPool(t.Context(), "web", nil))
	stored := dumpDatabase(t, cfg.Location)["pools"]
	require.Len(t, stored, 1)
	assert.Contains(t, stored[0], "idle-after")
	assert.Contains(t, stored[0], "stop-signal")
}
