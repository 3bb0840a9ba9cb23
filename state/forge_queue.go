package state

import (
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/state/internal/store"
)

// A queueUpdate is all that a forge's queue changes in the records.
type queueUpdate struct {
	endsTrouble bool

	// backlogs has the new figure of each pool whose figure changes.
	backlogs map[string]ci.Backlog

	// running has the jobs that machines are not yet known to have, and stopped the runners whose job no
	// longer runs.
	running []ci.Job
	stopped []ci.RunnerName
}

func (u queueUpdate) isEmpty() bool {
	return !u.endsTrouble && len(u.backlogs) == 0 && len(u.running) == 0 && len(u.stopped) == 0
}

// RecordQueue gives each pool of a source its share of the jobs that wait, and notes which machines have
// one. Both happen in one transaction, so no plan counts a job twice, or not at all. It returns the waits
// of the jobs that it has newly found on machines, and writes nothing if nothing has changed.
func (m *Model) RecordQueue(ctx context.Context, source ci.SourceID, queue ci.Queue) ([]ci.Wait, error) {
	update, err := withResult(ctx, m.read, func(t *modelTx) (queueUpdate, error) { return t.compareQueue(source, queue) })
	if err != nil || (update.isEmpty() && len(queue.Finished) == 0) {
		return nil, err
	}
	return withResult(ctx, m.write, func(t *modelTx) ([]ci.Wait, error) {
		update, err := t.compareQueue(source, queue)
		if err != nil {
			return nil, err
		}
		if err := t.saveBacklogs(source, update); err != nil {
			return nil, err
		}
		return t.saveRunnersJobs(update, queue.Finished)
	})
}

func (t *modelTx) compareQueue(source ci.SourceID, queue ci.Queue) (queueUpdate, error) {
	trouble, err := t.troubleOfSource(source)
	if err != nil {
		return queueUpdate{}, err
	}
	machines, err := t.registeredMachinesOf(source)
	if err != nil {
		return queueUpdate{}, err
	}
	update := queueUpdate{endsTrouble: trouble != "", backlogs: map[string]ci.Backlog{}}

	// corrections has, for each pool, how many of its machines the queue and the records disagree about.
	corrections := map[string]loadCorrection{}
	isRunning := map[ci.RunnerName]bool{}
	for _, job := range queue.Running {
		isRunning[job.Runner] = true
		if m := machines[job.Runner]; m != nil && !m.Runner.Working {
			update.running = append(update.running, job)
			corrections[m.Pool] = corrections[m.Pool].withNewJob(m)
		}
	}
	for name, m := range machines {
		if !isRunning[name] && m.Runner.Working {
			update.stopped = append(update.stopped, name)
		}
		if !isRunning[name] && m.Runner.Job.ID == "" && !m.Runner.TookJob.Before(queue.Seen.Truncate(time.Millisecond)) {
			corrections[m.Pool] = corrections[m.Pool].withLateJob()
		}
	}

	pools, shares, err := t.shareWaitingJobs(source, queue.Waiting, corrections)
	if err != nil {
		return queueUpdate{}, err
	}
	for _, pool := range pools {
		jobs := max(0, shares[pool.Name]-corrections[pool.Name].takenSinceQueue)
		if jobs == pool.Backlog.Jobs {
			continue
		}
		backlog := ci.Backlog{Jobs: jobs, Since: pool.Backlog.Since}
		if pool.Backlog.Jobs == 0 {
			backlog.Since = t.Now()
		}
		update.backlogs[pool.Name] = backlog
	}
	return update, nil
}

// A loadCorrection counts the machines of a pool about which the queue and the records differ, since
// one of them is older.
type loadCorrection struct {
	// takenSinceQueue counts the machines that have taken a job which the queue still shows waiting.
	takenSinceQueue int

	// idleOnRecord counts the machines that have a job by the queue, and not yet by their agents.
	idleOnRecord int
}

func (c loadCorrection) withLateJob() loadCorrection {
	c.takenSinceQueue++
	return c
}

func (c loadCorrection) withNewJob(m *inventory.Machine) loadCorrection {
	if !m.HasHadJob() {
		c.idleOnRecord++
	}
	return c
}

// shareWaitingJobs returns the model's pools of a source, and how many jobs each gets. The pools of other
// sources and models may get some too. Their own scalers work out the same, and record that.
func (t *modelTx) shareWaitingJobs(
	source ci.SourceID, waiting []ci.Job, corrections map[string]loadCorrection,
) (own []inventory.Pool, shares map[string]int, _ error) {
	pools, err := t.poolsWhere(`TRUE`)
	if err != nil {
		return nil, nil, err
	}
	own = poolsOf(source, pools)
	if len(waiting) == 0 {
		return own, nil, nil
	}

	candidates, err := t.poolsThatCanRun(waiting, source)
	if err != nil {
		return nil, nil, err
	}
	capacities := make([]ci.Candidate, len(candidates))
	for i, candidate := range candidates {
		capacities[i] = candidate.capacity
		if candidate.isOwn {
			correction := corrections[candidate.name]
			capacities[i].Ready = max(0, capacities[i].Ready+correction.takenSinceQueue-correction.idleOnRecord)
		}
	}

	shares = map[string]int{}
	for i, share := range ci.Share(waiting, source, capacities) {
		if candidates[i].isOwn {
			shares[candidates[i].name] = share
		}
	}
	return own, shares, nil
}

// A candidatePool is a pool that could run one of the jobs that wait.
type candidatePool struct {
	name string

	// isOwn is set for a pool of the model and the source whose queue is being recorded.
	isOwn    bool
	capacity ci.Candidate
}

// poolsThatCanRun returns the pools of all models that could run one of some jobs, always in the same order.
func (t *modelTx) poolsThatCanRun(jobs []ci.Job, source ci.SourceID) ([]candidatePool, error) {
	models, err := t.modelsWithSources()
	if err != nil {
		return nil, err
	}
	var candidates []candidatePool
	for _, m := range models {
		pools, err := m.poolsWhere(`TRUE`)
		if err != nil {
			return nil, err
		}
		for _, pool := range pools {
			if pool.Forge == nil || pool.Expired(t.Now()) {
				continue
			}
			isOwn := m.UUID == t.UUID && pool.Forge.SourceID() == source
			isWatched := isOwn || (pool.Backlog.Trouble == "" && !m.Restored && (m.holder != "" || !t.st.Shared()))
			canRun := func(job ci.Job) bool { return pool.Forge.CanRun(job, source) }
			if !isWatched || !slices.ContainsFunc(jobs, canRun) {
				continue
			}
			snapshot, err := m.snapshotOfPool(pool)
			if err != nil {
				return nil, err
			}
			candidates = append(candidates, candidatePool{name: pool.Name, isOwn: isOwn, capacity: snapshot.Candidate()})
		}
	}
	return candidates, nil
}

func (t *modelTx) saveBacklogs(source ci.SourceID, update queueUpdate) error {
	for name, backlog := range update.backlogs {
		t.notifyModel(poolsTopic, name)
		err := t.Exec(`UPDATE pools SET queued = $3, queued_since = $4 WHERE model = $1 AND name = $2`,
			t.UUID, name, backlog.Jobs, store.Time(&backlog.Since))
		if err != nil {
			return err
		}
	}
	return t.setTrouble(source, "")
}
