package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Job returns a job, and the diff of its plan if it has one.
func (st *State) Job(ctx context.Context, id job.ID) (job.Job, string, error) {
	var diff []byte
	found, err := withResult(ctx, st.read, func(t *tx) (job.Job, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return job.Job{}, err
		}
		diff, err = t.readPlanPayload(j, planDiffPayload)
		return j.Job, err
	})
	return found, string(diff), err
}

// WatchJob watches a job and its log.
func (st *State) WatchJob(id job.ID) watcher.Notify {
	return st.db.Watch(topicOfJob(id))
}

// JobModel returns the name of a job's model, which is empty for an import.
func (st *State) JobModel(ctx context.Context, id job.ID) (string, error) {
	return withResult(ctx, st.read, func(t *tx) (string, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return "", err
		}
		return j.Model, nil
	})
}

// PlanJSON returns the engine's own account of a job's plan, whose secrets are not masked.
func (st *State) PlanJSON(ctx context.Context, id job.ID) ([]byte, error) {
	return withResult(ctx, st.read, func(t *tx) ([]byte, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return nil, err
		}
		plan, err := t.readPlanPayload(j, planJSONPayload)
		if err != nil {
			return nil, err
		}
		if plan == nil {
			return nil, refuse(ErrConflict, "job %s has kept no JSON of a plan; make one that does with: croft stack plan", id)
		}
		return plan, nil
	})
}

// Jobs lists the latest jobs of one stack, oldest first. Without a stack's name it lists those of
// the whole model, and the imports.
func (m *Model) Jobs(ctx context.Context, stackName string, limit int) ([]job.Job, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]job.Job, error) {
		newestFirst, err := t.latestJobs(stackName, limit)
		if err != nil {
			return nil, err
		}
		jobs := make([]job.Job, 0, len(newestFirst))
		for _, j := range slices.Backward(newestFirst) {
			jobs = append(jobs, j.Job)
		}
		return jobs, nil
	})
}

func (t *modelTx) latestJobs(stackName string, limit int) ([]jobRow, error) {
	const latest = ` ORDER BY id DESC LIMIT $2`
	if stackName == "" {
		return t.jobsWhere(`model IN ($1, '')`+latest, t.UUID, limit)
	}
	s, err := t.requireStack(stackName)
	if err != nil {
		return nil, err
	}
	return t.jobsWhere(`stack = $1`+latest, s.id, limit)
}

// CountJobs counts the jobs on record that have each status, for the metrics.
func (st *State) CountJobs(ctx context.Context) (map[job.Status]int, error) {
	type group struct {
		status job.Status
		count  int
	}
	targets := func(g *group) []any { return []any{&g.status, &g.count} }

	return withResult(ctx, st.read, func(t *tx) (map[job.Status]int, error) {
		groups, err := store.Rows(t, targets, `SELECT status, COUNT(*) FROM jobs GROUP BY status`)
		if err != nil {
			return nil, err
		}
		counts := map[job.Status]int{}
		for _, g := range groups {
			counts[g.status] = g.count
		}
		return counts, nil
	})
}
