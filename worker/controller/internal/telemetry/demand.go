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
	forgeWatchedMetric = metric{
		name:   "croft_pool_forge_watched",
		help:   "1 if the queue of a pool's forge can be read, and otherwise 0.",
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
	switch {
	case snapshot.Pool.Forge == nil:
	case snapshot.Pool.Backlog.Trouble == "":
		out.add(forgeWatchedMetric, 1, modelName, poolName)
	default:
		out.add(forgeWatchedMetric, 0, modelName, poolName)
	}
	return nil
}
