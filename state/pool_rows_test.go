package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPoolThatALaterReleaseStoredWithNewKeysCanBeRead(t *testing.T) {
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
}
