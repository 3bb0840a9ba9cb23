package telemetry

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/state"
)

var (
	waitingJobsMetric = metric{
		name:   "croft_pool_waiting_jobs",
		help:   "The jobs that wait for a pool that follows demand.",
		labels: []string{"model", "pool"},
	}
	busyMachinesMetric = metric{
		name:   "croft_pool_busy_machines",
		help:   "The machines of such a pool that have a job.",
		labels: []string{"model", "pool"},
	}
	idleMachinesMetric = metric{
		name:   "croft_pool_idle_machines",
		help:   "The machines of such a pool that could take a job now.",
		labels: []string{"model", "pool"},
	}
	forgeFailingMetric = metric{
		name:   "croft_pool_forge_failing",
		help:   "1 if such a pool has a forge whose queue cannot be read, and otherwise 0.",
		labels: []string{"model", "pool"},
	}
)

// collectDemand adds the load of a pool, unless that has just been removed.
func collectDemand(ctx context.Context, out scrape, backend *state.Model, modelName, poolName string) error {
	snapshot, err := backend.Pool(ctx, poolName)
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}

	load := snapshot.Load()
	out.add(waitingJobsMetric, load.Waiting, modelName, poolName)
	out.add(busyMachinesMetric, load.AtWork(), modelName, poolName)
	out.add(idleMachinesMetric, load.Idle, modelName, poolName)

	failing := 0
	if snapshot.Pool.Backlog.Trouble != "" {
		failing = 1
	}
	out.add(forgeFailingMetric, failing, modelName, poolName)
	return nil
}
