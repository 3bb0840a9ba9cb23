package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Job returns a job, and what people read of its plan: the Diff and the Text, if it has them.
func (st *State) Job(ctx context.Context, id job.ID) (job.Job, job.SavedPlan, error) {
	var diff, rendered []byte
	found, err := withResult(ctx, st.read, func(t *tx) (job.Job, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return job.Job{}, err
		}
		diff, err = t.readPlanPayload(j, planDiffPayload)
		if err != nil {
			return job.Job{}, err
		}
		rendered, err = t.readPlanPayload(j, planTextPayload)
		if err != nil {
			return job.Job{}, err
		}
		j.ReadByPools, err = t.poolsThatMayRoll(j)
		if err != nil {
			return job.Job{}, err
		}
		reviewed, err := t.withReviews([]jobRow{*j})
		if err != nil {
			return job.Job{}, err
		}
		return reviewed[0], nil
	})
	return found, job.SavedPlan{Diff: string(diff), Text: string(rendered)}, err
}

// poolsThatMayRoll names the pools that take outputs of a job's stack, if its plan changes any output.
func (t *tx) poolsThatMayRoll(j *jobRow) ([]string, error) {
	if j.Changes.Outputs == 0 {
		return nil, nil
	}
	s, err := t.stackOfJob(j)
	if err != nil {
		return nil, err
	}
	return s.readingPools()
}

// withReviews returns some jobs, each with how its saved plan stands.
func (t *tx) withReviews(rows []jobRow) ([]job.Job, error) {
	stacks := map[string]*stackTx{}
	jobs := make([]job.Job, len(rows))
	for i, j := range rows {
		if j.HasSavedPlan() && stacks[j.stackID] == nil {
			s, err := t.stackOfJob(&j)
			if err != nil {
				return nil, err
			}
			stacks[j.stackID] = s
		}
		if j.HasSavedPlan() {
			if err := stacks[j.stackID].completeReview(&j); err != nil {
				return nil, err
			}
		}
		jobs[i] = j.Job
	}
	return jobs, nil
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

// JobMasker returns what hides the secrets of a job that has had its turn.
func (st *State) JobMasker(ctx context.Context, id job.ID) (text.Masker, error) {
	return withResult(ctx, st.read, func(t *tx) (text.Masker, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return text.Masker{}, err
		}
		s, err := t.stackOfJob(j)
		if err != nil {
			return text.Masker{}, err
		}

		var order job.Order
		if err := s.addSettingsToOrder(&order, j); err != nil {
			return text.Masker{}, err
		}
		return text.NewMasker(order.Secrets...), nil
	})
}

// OutputsAfter lists the outputs of the state that a job has left, for any reader.
func (st *State) OutputsAfter(ctx context.Context, id job.ID) (map[string]stack.Output, error) {
	return withResult(ctx, st.read, func(t *tx) (map[string]stack.Output, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return nil, err
		}
		s, err := t.stackOfJob(j)
		if err != nil {
			return nil, err
		}
		outputs, err := s.outputsIn(stack.Listed, j.stateVersion)
		if isNotFound(err) {
			return nil, nil // That version is no longer kept.
		}
		return outputs, err
	})
}

// Jobs lists the latest jobs of one stack, oldest first. Without a stack's name it lists those of
// the whole model, and the imports. It then leaves out the checks that have found nothing, or have not ended.
func (m *Model) Jobs(ctx context.Context, stackName string, limit int) ([]job.Job, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]job.Job, error) {
		rows, err := t.latestJobs(stackName, limit)
		if err != nil {
			return nil, err
		}
		slices.Reverse(rows)
		return t.withReviews(rows)
	})
}

func (t *modelTx) latestJobs(stackName string, limit int) ([]jobRow, error) {
	const latest = ` ORDER BY id DESC LIMIT $2`
	if stackName == "" {
		return t.jobsWhere(`model IN ($1, '') AND (purpose <> $3 OR status IN ($4, $5) OR changes LIKE '%"any":true%')`+latest,
			t.UUID, limit, job.Check, job.Failed, job.Lost)
	}
	s, err := t.requireStack(stackName)
	if err != nil {
		return nil, err
	}
	return t.jobsWhere(`stack = $1`+latest, s.id, limit)
}

// CountJobs counts the jobs on record that have each status, for the metrics. A pending check is left
// out, since it is meant to wait for as long as people have jobs.
func (st *State) CountJobs(ctx context.Context) (map[job.Status]int, error) {
	type group struct {
		status job.Status
		count  int
	}
	targets := func(g *group) []any { return []any{&g.status, &g.count} }

	return withResult(ctx, st.read, func(t *tx) (map[job.Status]int, error) {
		groups, err := store.Rows(t, targets, `SELECT status, COUNT(*) FROM jobs WHERE status <> $1 OR purpose <> $2 GROUP BY status`,
			job.Pending, job.Check)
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
