package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/watcher"
)

// WatchQueue watches for jobs to claim, and all that News returns.
func (st *State) WatchQueue() watcher.Notify {
	return st.watch(topic{kind: queueTopic})
}

// News returns what an executor must know of the jobs that it holds.
func (st *State) News(ctx context.Context, executor job.ExecutorID) (job.Notification, error) {
	return reads(ctx, st, func(t *tx) (job.Notification, error) {
		stopping, err := t.jobs(`executor = $1 AND held AND stop > 0`, executor)
		news := job.Notification{Stops: map[job.ID]job.Stop{}}
		for _, j := range stopping {
			news.Stops[j.ID] = j.Stop
		}
		return news, err
	})
}

// Claim hands an executor the oldest pending job that fits it, or nil. The
// executor makes the secret of the job's pass, so a repeat gets the same job. No
// job is ever handed out twice. It leaves a job that it would have to refuse to any of the others that can run it.
func (st *State) Claim(ctx context.Context, executor job.Executor, secret string, others ...job.Executor) (*job.Order, error) {
	if len(secret) < minCredential {
		return nil, refuse(errors.NotValid, "the secret of a job has at least %d bytes", minCredential)
	}
	return writes(ctx, st, func(t *tx) (*job.Order, error) {
		again, err := t.jobs(`pass_hash = $1 AND executor = $2 AND held AND status = $3`, textHash(secret), executor.ID(), job.Running)
		if err != nil {
			return nil, err
		}
		pending, err := t.jobs(`status = $1 ORDER BY id`, job.Pending)
		if err != nil {
			return nil, err
		}
		fitting := slices.DeleteFunc(pending, func(j jobRow) bool { return !executor.Fits(j.Requirements) || executor.Defers(j.Requirements, others) })
		for _, j := range append(again, fitting...) {
			order, err := t.order(&j, executor)
			if errors.Is(err, errDatabase) {
				return nil, err
			}
			if err != nil {
				// Something that it needs has gone since it was queued.
				j.held = false
				if err := t.endAlone(&j, job.Failed, err.Error()); err != nil {
					return nil, err
				}
				continue
			}
			order.Pass = job.Pass{Job: j.ID, Secret: secret}
			if j.held {
				return order, nil
			}
			j.Status, j.Started, j.held = job.Running, t.now, true
			j.Executor, j.run, j.passHash = executor.ID(), executor.Run, textHash(secret)
			j.sandboxed = executor.Sandbox
			t.notify(topic{kind: leasesTopic})
			return order, t.saveJob(&j)
		}
		return nil, nil
	})
}

func (t *tx) order(j *jobRow, executor job.Executor) (*job.Order, error) {
	engine, ok := executor.EngineFor(j.Requirements)
	if !ok {
		return nil, errors.Errorf("its executor no longer has %s", j.Engine)
	}
	archive, err := t.archive(j.template)
	order := &job.Order{
		Kind: j.Kind, Stack: j.Stack, Options: j.Options, Changes: j.Changes, Workspace: j.Workspace,
		Source: template.Source{Archive: archive, Workdir: j.workdir, Engine: engine},
	}
	if err != nil || j.Kind == job.Import {
		return order, err
	}
	if j.Confined {
		order.CacheScope = string(j.model)
	}
	s, err := t.stackOf(j)
	if err != nil {
		return nil, err
	}
	settings, err := t.settingsOf(j)
	if err != nil {
		return nil, err
	}
	source, err := t.template(j.Template)
	if err != nil {
		return nil, err
	}
	if order.Env, err = s.environment(settings); err != nil {
		return nil, err
	}
	if order.Secrets, err = s.secretsForJob(settings, source.Module); err != nil {
		return nil, err
	}

	variables := template.Values{}
	maps.Copy(variables, settings.Variables)
	if order.Machines = source.Machines; len(order.Machines) > 0 {
		userData, joinSecrets, err := s.userData(source.Machines)
		if err != nil {
			return nil, err
		}
		variables[template.UserDataVariable], _ = json.Marshal(userData) // strings always encode
		order.Secrets = append(order.Secrets, joinSecrets...)
	}
	if order.Variables, err = json.Marshal(variables); err != nil {
		return nil, errors.Trace(err)
	}
	if j.Plan != 0 {
		if order.Files, err = t.payload(j.Plan, filesPart); err != nil {
			return nil, err
		}
		if order.Files == nil {
			return nil, errors.Errorf("the plan of job %s is no longer kept", j.Plan)
		}
	}
	order.State, err = s.stateFile(j.state)
	return order, err
}

// Greet settles the jobs that an earlier run of an executor was given, and of
// which this run has found no trace.
func (st *State) Greet(ctx context.Context, executor job.Executor) error {
	forgotten := func(t *tx) ([]jobRow, error) {
		found, err := t.jobs(`executor = $1 AND held AND status = $2 AND run <> $3`, executor.ID(), job.Running, executor.Run)
		return slices.DeleteFunc(found, func(j jobRow) bool { return slices.Contains(executor.Jobs, j.ID) }), err
	}
	if found, err := reads(ctx, st, forgotten); len(found) == 0 {
		return err
	}
	return st.write(ctx, func(t *tx) error {
		found, err := forgotten(t)
		if err != nil {
			return err
		}
		for i := range found {
			if err := t.lose(&found[i], "its executor restarted, and has no trace of it"); err != nil {
				return err
			}
		}
		return nil
	})
}
