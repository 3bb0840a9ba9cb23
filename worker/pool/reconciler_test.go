package pool_test

import (
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/pool"
)

func TestAReconcilerNeedsABackendAndPresence(t *testing.T) {
	for _, config := range []pool.Config{{Backend: &state.Model{}}, {Presence: &presence.Model{}}} {
		_, err := pool.NewReconciler(config)
		assert.ErrorIs(t, err, errors.NotValid)
	}
}

func TestAPoolKeepsItsCountAndItsContainers(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply("pools: {web: {count: 2, containers: [{count: 2}]}}")
		h.AwaitReady(time.Minute, 6)

		// The container that is added by hand, 1/sim/2, is not the pool's to count or to roll.
		h.Add(1, "sim:1")
		h.Remove(state.RemoveOptions{}, "0", "1/sim/0")
		h.AwaitReady(time.Minute, 7)

		h.Apply("pools: {web: {containers: [{count: 1, constraints: mem=1G}]}}")
		h.AwaitReady(time.Minute, 5)

		var ids []machine.ID
		for _, m := range h.Machines() {
			ids = append(ids, m.ID)
		}
		assert.Equal(t, []machine.ID{"1", "1/sim/2", "1/sim/4", "2", "2/sim/2"}, ids)
	})
}

func TestAPoolIsPlannedAgainWhenOnlyTimeHasPassed(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply("pools: {web: {count: 1, expires: 10m}}")
		h.Pass(10*time.Minute - time.Second)
		assert.Equal(t, status.PoolReady, h.Pool("web").Status)

		h.Pass(2 * time.Second)
		assert.Equal(t, status.PoolExpired, h.Pool("web").Status)
	})
}
