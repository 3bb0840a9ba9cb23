package fleetcodec_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/fleetcodec"
	"github.com/croftworks/croft/core/fleet"
)

func roundTrip(t *testing.T, pool fleet.Pool) fleet.Pool {
	encoded := fleetcodec.Encode(fleet.Fleet{Pools: []fleet.Pool{pool}})
	decoded, err := fleetcodec.DecodePool(encoded.GetPools()[0])
	require.NoError(t, err)
	return decoded
}

func TestAPoolSurvivesTheWire(t *testing.T) {
	pool, err := fleetcodec.DecodePool(&croftv1.PoolSpec{
		Name:        "web",
		Count:       new(int32(3)),
		Constraints: "cores=2",
		Base:        "debian:12",
		Recipe:      &croftv1.Recipe{Run: "serve"},
		Terms:       map[string]string{"drain-timeout": "7s"},
		Containers:  []*croftv1.ContainerSpec{{Count: 2, Type: "oci", Base: "alpine"}},
	})
	require.NoError(t, err)
	assert.Equal(t, 3, pool.Count)
	assert.Equal(t, 7*time.Second, pool.DrainTimeout)
	assert.Equal(t, "alpine", pool.Containers[0].Base)
	assert.Equal(t, pool, roundTrip(t, pool))
}

func TestNoCountDiffersFromACountOfZero(t *testing.T) {
	for count, wantCounted := range map[*int32]bool{nil: false, new(int32(0)): true} {
		pool, err := fleetcodec.DecodePool(&croftv1.PoolSpec{Name: "web", Count: count})
		require.NoError(t, err)
		assert.Equal(t, wantCounted, roundTrip(t, pool).Counted)
	}
}

func TestAnErrorNamesItsPool(t *testing.T) {
	for _, spec := range []*croftv1.PoolSpec{
		{Name: "web", Constraints: "cores=many"},
		{Name: "web", Terms: map[string]string{"drain-timeout": "soon"}},
		{Name: "web", Upkeep: map[string]string{"max-unavailable": "lots"}},
		{Name: "web", Containers: []*croftv1.ContainerSpec{{Count: 1, Constraints: "cores=many"}}},
		{Name: "web", Count: new(int32(-1))},
	} {
		_, err := fleetcodec.DecodePool(spec)
		assert.ErrorContains(t, err, `pool "web"`, spec)
	}
}
