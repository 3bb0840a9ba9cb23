package state

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/state/internal/store"
)

// maxDemandLifetime keeps a figure that nobody renews from costing money for long.
const maxDemandLifetime = 24 * time.Hour

// SetPoolDemand says how many jobs wait for a pool's machines now. The figure lapses after its lifetime.
func (m *Model) SetPoolDemand(ctx context.Context, name string, jobs int, lifetime time.Duration) error {
	if jobs < 0 || jobs > scale.MaxCount {
		return refuse(errors.NotValid, "from 0 to %d jobs can wait, not %d", scale.MaxCount, jobs)
	}
	if lifetime <= 0 || lifetime > maxDemandLifetime {
		return refuse(errors.NotValid, "a demand lasts for more than 0s, and for at most %s", option.FormatDuration(maxDemandLifetime))
	}
	return m.write(ctx, func(t *modelTx) error {
		pool, err := t.requireUnexpiredPool(name)
		if err != nil {
			return err
		}
		if pool.Scale == nil {
			return refuse(ErrConflict, "pool %q has a fixed count; to have it follow demand, give it scale: {max: N} in its place", name)
		}
		until := t.Now().Add(lifetime)
		t.notifyModel(poolsTopic, name)
		return t.Exec(`UPDATE pools SET waiting = $3, waiting_until = $4 WHERE model = $1 AND name = $2`, t.UUID, name, jobs, store.Time(&until))
	})
}

// recordJobs notes what an agent's report says about the beginning and the end of a job. A job can be so
// short that the report shows only that the machine has been busy.
func (t *modelTx) recordJobs(m *machineRow, report inventory.Report) error {
	hasTakenJob := !m.Busy && (report.Busy || (report.WasBusy && !m.WasBusy))
	if !report.Busy && (m.Busy || hasTakenJob) {
		m.BusyUntil = t.Now()
		if err := t.recordEndOfJobOnHost(m); err != nil {
			return err
		}
	}
	if !hasTakenJob || m.Pool == "" {
		return nil
	}
	if err := t.recordRunnerTookJob(m); err != nil {
		return err
	}
	// That is in the transaction which makes the machine busy, so no plan counts the job twice, or not at all.
	return t.Exec(`UPDATE pools SET waiting = waiting - 1 WHERE model = $1 AND name = $2 AND waiting > 0`, t.UUID, m.Pool)
}

// recordRunnerTookJob takes a job off its pool's backlog, unless the forge's queue has shown the job first.
func (t *modelTx) recordRunnerTookJob(m *machineRow) error {
	if !m.HasRunner() || !m.Runner.TookJob.IsZero() {
		return nil
	}
	m.Runner.TookJob = t.Now()
	return t.Exec(`UPDATE pools SET queued = queued - 1 WHERE model = $1 AND name = $2 AND queued > 0`, t.UUID, m.Pool)
}

// recordEndOfJobOnHost has a container's host remember the job, since a single-use container soon goes.
func (t *modelTx) recordEndOfJobOnHost(m *machineRow) error {
	if m.ID.Host() == "" {
		return nil
	}
	host, err := t.requireMachine(m.ID.Host())
	if err != nil {
		return err
	}
	host.BusyUntil = m.BusyUntil
	return t.saveMachine(host)
}
