package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/state/internal/store"
)

// This file records which of a forge's jobs each machine has had.

func (t *modelTx) saveRunnersJobs(update queueUpdate, finished []ci.Job) ([]ci.Wait, error) {
	var waits []ci.Wait
	for i, job := range slices.Concat(update.running, finished) {
		isRunning := i < len(update.running)
		wait, err := t.saveRunnersJob(job, isRunning)
		if err != nil {
			return nil, err
		}
		waits = append(waits, wait...)
	}
	for _, name := range update.stopped {
		m, err := t.findMachineOfRunner(name)
		if err != nil {
			return nil, err
		}
		if m == nil || !m.Runner.Working {
			continue
		}
		m.Runner.Working = false
		m.BusyUntil = t.Now()
		if err := t.saveMachine(m); err != nil {
			return nil, err
		}
	}
	return waits, nil
}

// RecordFinishedJob notes that a forge, when asked, has said that a runner's job has ended. If the runner still
// runs, its machine need not wait for it any more. It returns the job's wait, unless the job was known.
func (m *Model) RecordFinishedJob(ctx context.Context, job ci.Job) ([]ci.Wait, error) {
	return withResult(ctx, m.write, func(t *modelTx) ([]ci.Wait, error) {
		const isRunning = false
		waits, err := t.saveRunnersJob(job, isRunning)
		if err != nil {
			return nil, err
		}
		target, err := t.findMachineOfRunner(job.Runner)
		if err != nil || target == nil || !target.RunnerMayWork() {
			return waits, err
		}
		target.Runner.JobEnded = true
		target.reviewRemovalNow()
		return waits, t.saveMachine(target)
	})
}

// saveRunnersJob notes a forge's job on the machine that has it or had it. It returns the job's wait, unless
// the job was known.
func (t *modelTx) saveRunnersJob(job ci.Job, isRunning bool) ([]ci.Wait, error) {
	m, err := t.findMachineOfRunner(job.Runner)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return t.saveJobOfRemovedMachine(job)
	}

	wasKnown := m.Runner.Job.ID != ""
	m.Runner.Job = job.Tidy()
	m.Runner.Working = isRunning
	if m.Runner.TookJob.IsZero() {
		m.Runner.TookJob = t.Now()
	}
	if m.Runner.Absent {
		m.Runner.Absent = false
		m.Runner.Message = ""
	}
	if err := t.saveMachine(m); err != nil || wasKnown {
		return nil, err
	}
	return []ci.Wait{{Pool: m.Pool, Length: job.Waited}}, nil
}

func (t *modelTx) saveJobOfRemovedMachine(job ci.Job) ([]ci.Wait, error) {
	id, isOurs := job.Runner.MachineIn(t.UUID)
	if !isOurs {
		return nil, nil
	}
	pools, err := store.Values[string](t, `UPDATE removed SET job = $3 WHERE model = $1 AND machine = $2 AND job = $4 RETURNING pool`,
		t.UUID, id, store.JSON(job.Tidy()), store.JSON(ci.JobRef{}))
	if err != nil || len(pools) == 0 {
		return nil, err
	}
	return []ci.Wait{{Pool: pools[0], Length: job.Waited}}, nil
}
