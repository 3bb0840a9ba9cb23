package guarantees_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/property"
)

func demand(h *cluster.Harness, jobs int) {
	h.Must(h.Model().SetPoolDemand(context.Background(), "web", jobs, 5*time.Minute))
}

func TestNoJobIsCutShortWhileDemandFlaps(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
				flapDemand(t, h, rand.New(rand.NewPCG(seed, 0)))
			})
		})
	}
}

// flapDemand mixes demand, jobs, rolls and restarts, and then lets the pool come to rest.
func flapDemand(t *testing.T, h *cluster.Harness, random *rand.Rand) {
	h.Apply(webPool("scale: {max: 6, idle-timeout: 30s}, run: serve"))
	jobs := map[instance.ID]bool{}

	for range 60 {
		switch random.IntN(8) {
		case 0, 1:
			demand(h, random.IntN(12))
		case 2:
			demand(h, 0)
		case 3:
			h.Restart(time.Duration(random.IntN(120)) * time.Second)
		case 4:
			h.Must(h.Model().RollPool(t.Context(), "web", nil))
		default:
			beginAndEndJobs(h, jobs, random)
		}
		h.Pass(time.Duration(random.IntN(40_000)) * time.Millisecond)

		for id := range jobs {
			stoppedAt, _ := h.Host(id).Stopped()
			require.True(t, h.Exists(id) && stoppedAt.IsZero(), "the job on %s still runs", id)
		}
		require.LessOrEqual(t, countAlive(h), 7, "max and max-surge")
	}

	for id := range jobs {
		h.Host(id).SetBusy(false)
	}
	h.AwaitReady(10*time.Minute, 0)
}

// beginAndEndJobs ends some of the jobs, and gives new ones to some machines that can take one.
func beginAndEndJobs(h *cluster.Harness, jobs map[instance.ID]bool, random *rand.Rand) {
	for _, m := range h.Machines() {
		id := m.Instance.ID
		switch {
		case property.Bool(random):
		case jobs[id]:
			delete(jobs, id)
			h.Host(id).SetBusy(false)
		case m.Life == machine.Alive && m.Serving():
			jobs[id] = true
			h.Host(id).SetBusy(true)
		}
	}
}

func countAlive(h *cluster.Harness) int {
	count := 0
	for _, m := range h.Machines() {
		if m.Life == machine.Alive {
			count++
		}
	}
	return count
}

func TestAHostIsIdleFromTheEndOfItsContainersJob(t *testing.T) {
	withReadyPool(t, "scale: {max: 1, idle-timeout: 10m}, containers: [{run: serve}]", func(t *testing.T, h *cluster.Harness) {
		demand(h, 1)
		h.AwaitReady(time.Minute, 2)
		container := h.Host(h.Machines()[1].Instance.ID)
		container.SetBusy(true)
		h.Pass(time.Hour)
		container.SetBusy(false)

		h.Pass(9 * time.Minute)
		assert.Equal(t, 2, countAlive(h))
		h.AwaitReady(2*time.Minute, 0)
	})
}
