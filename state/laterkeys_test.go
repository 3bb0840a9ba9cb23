package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

func TestAPoolThatALaterReleaseStoredWithNewKeysCanBeRead(t *testing.T) {
	config := newConfig(t)
	st, m := open(t, config)
	f, err := fleet.Parse("fleet.yaml", []byte("pools: {web: {count: 1, heal-after: 1m, busy-timeout: 1h}}"), nil)
	require.NoError(t, err)
	f.Model = model.DefaultName
	_, err = st.Apply(t.Context(), f, state.ApplyOptions{})
	require.NoError(t, err)

	readPool := func() inventory.Pool {
		var pool inventory.Pool
		_, err := m.ReconcilePool(t.Context(), "web", func(snapshot inventory.PoolSnapshot) inventory.PoolStep {
			pool = snapshot.Pool
			return inventory.PoolStep{}
		})
		require.NoError(t, err)
		return pool
	}
	before := readPool()

	changed, err := rawDatabase(t, config.Location).Exec(`UPDATE pools SET
		upkeep = replace(upkeep, '"heal-after"', '"idle-after":"5m","heal-after"'),
		kinds = replace(kinds, '"busy-timeout"', '"stop-signal":"INT","busy-timeout"')
		WHERE upkeep LIKE '%"heal-after"%' AND kinds LIKE '%"busy-timeout"%'`)
	require.NoError(t, err)
	count, err := changed.RowsAffected()
	require.NoError(t, err)
	require.EqualValues(t, 1, count)

	assert.Equal(t, before, readPool())
}
