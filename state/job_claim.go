package state

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// WatchQueue watches for jobs to claim, and all that NotificationFor returns.
func (st *State) WatchQueue() watcher.Notify {
	return st.db.Watch(controllerTopic(queueTopic))
}

// NotificationFor returns what an executor must be told of the jobs that it holds.
func (st *State) NotificationFor(ctx context.Context, executor job.ExecutorID) (job.Notification, error) {
	return withResult(ctx, st.read, func(t *tx) (job.Notification, error) {
		stopping, err := t.jobsWhere(`executor = $1 AND held AND stop > 0`, executor)
		if err != nil {
			return job.Notification{}, err
		}
		stops := map[job.ID]job.Stop{}
		for _, j := range stopping {
			stops[j.ID] = j.Stop
		}
		return job.Notification{Stops: stops}, nil
	})
}

// Claim hands an executor the order for the oldest pending job that fits it, or returns nil. No job
// is ever handed to two executors. The executor makes the secret of the job's pass itself, so if the
// answer is lost, a repeat with the same secret gets the same job.
//
// Connected are all the executors that there are. A job that this executor could only refuse is left
// to any of them that can run it.
func (st *State) Claim(ctx context.Context, executor job.Executor, secret string, connected ...job.Executor) (*job.Order, error) {
	if len(secret) < minSecretLength {
		return nil, refuse(errors.NotValid, "the secret of a job has at least %d bytes", minSecretLength)
	}
	return withResult(ctx, st.write, func(t *tx) (*job.Order, error) {
		candidates, err := t.jobsToOffer(executor, secret, connected)
		if err != nil {
			return nil, err
		}
		for i := range candidates {
			order, err := t.handOut(&candidates[i], executor, secret)
			if err != nil || order != nil {
				return order, err
			}
		}
		return nil, nil
	})
}

// jobsToOffer returns the job that was already claimed with the secret, if there is one, and then the
// pending jobs that the executor may take, oldest first. It returns checks for drift only if there is nothing else.
//
// An executor that has begun to apply has its order, so a claim with that job's secret is an old
// request that has come late. It is offered nothing.
func (t *tx) jobsToOffer(executor job.Executor, secret string, connected []job.Executor) ([]jobRow, error) {
	candidates, err := t.jobsWhere(`pass_hash = $1 AND executor = $2 AND held AND status = $3`,
		hashSecretAsText(secret), executor.ID(), job.Running)
	if err != nil {
		return nil, err
	}
	if len(candidates) > 0 && candidates[0].Applying {
		return nil, nil
	}
	pending, err := t.jobsWhere(`status = $1 AND NOT waiting AND purpose <> $2 ORDER BY id`, job.Pending, job.Check)
	if err != nil {
		return nil, err
	}
	candidates = append(candidates, jobsFitting(executor, pending, connected)...)
	if len(candidates) > 0 {
		return candidates, nil
	}
	return t.checksToOffer(executor, connected)
}

// checksToOffer returns the pending checks for drift that an executor may take, unless it has its share of those.
func (t *tx) checksToOffer(executor job.Executor, connected []job.Executor) ([]jobRow, error) {
	running, err := store.Value[int](t, `SELECT COUNT(*) FROM jobs WHERE executor = $1 AND held AND status = $2 AND purpose = $3`,
		executor.ID(), job.Running, job.Check)
	if err != nil || running >= executor.MaxChecks() {
		return nil, err
	}
	pending, err := t.jobsWhere(`status = $1 AND NOT waiting AND purpose = $2 ORDER BY id`, job.Pending, job.Check)
	return jobsFitting(executor, pending, connected), err
}

func jobsFitting(executor job.Executor, pending []jobRow, connected []job.Executor) []jobRow {
	return slices.DeleteFunc(pending, func(j jobRow) bool {
		return !executor.Fits(j.Requirements) || executor.Defers(j.Requirements, connected)
	})
}

// handOut gives a job to an executor, and returns its order. If something that the job needs has gone
// since it was queued, it fails the job and returns nil.
func (t *tx) handOut(j *jobRow, executor job.Executor, secret string) (*job.Order, error) {
	order, orderErr := t.orderFor(j, executor)
	if isDatabaseError(orderErr) {
		return nil, orderErr
	}
	if orderErr != nil {
		return nil, t.advanceJob(j, job.Change{Event: job.Withdrawn, Reason: orderErr.Error()})
	}
	order.Pass = job.Pass{Job: j.ID, Secret: secret}
	if j.Kind != job.Import {
		order.StateAccess.Token = t.stateTokenOf(j.ID, hashSecretAsText(secret))
		order.Secrets = append(order.Secrets, order.StateAccess.Token)
	}
	if j.Held {
		return order, nil // The claim is a repeat.
	}

	j.Executor = executor.ID()
	j.executorRun = executor.Run
	j.passHash = hashSecretAsText(secret)
	j.sandboxed = executor.Sandbox
	if err := t.advanceJob(j, job.Change{Event: job.Claimed}); err != nil {
		return nil, err
	}
	return order, nil
}

// orderFor gathers all that an executor needs for a job, except for the job's pass.
func (t *tx) orderFor(j *jobRow, executor job.Executor) (*job.Order, error) {
	engine, ok := executor.EngineFor(j.Requirements)
	if !ok {
		return nil, errors.Errorf("its executor no longer has %s", j.Engine)
	}
	archive, err := t.archiveOf(j.templateID)
	if err != nil {
		return nil, err
	}
	order := &job.Order{
		Kind:      j.Kind,
		Stack:     j.Stack,
		Source:    template.Source{Archive: archive, Workdir: j.workdir, Engine: engine},
		Options:   j.Options,
		Workspace: j.Workspace,
		Identity:  j.Identity,
		Changes:   j.Changes,
	}
	if j.Kind == job.Import {
		return order, nil
	}
	switch {
	case j.Purpose == job.OfDirectory:
		// Nobody has reviewed this code, so no job that applies may get a provider from it.
		order.CacheScope = string(j.modelUUID) + "-directories"
	case j.Confined:
		order.CacheScope = string(j.modelUUID)
	}

	s, err := t.stackOfJob(j)
	if err != nil {
		return nil, err
	}
	if isRepeat := j.Held; !isRepeat {
		if err := s.copySharedOutputs(j); err != nil {
			return nil, err
		}
	}
	if err := s.addSettingsToOrder(order, j); err != nil {
		return nil, err
	}
	if err := s.addFilesToOrder(order, j); err != nil {
		return nil, err
	}
	return order, nil
}

// addSettingsToOrder adds the job's environment, variables and secrets.
func (t *stackTx) addSettingsToOrder(order *job.Order, j *jobRow) error {
	settings, err := t.settingsOfJob(j.ID)
	if err != nil {
		return err
	}
	source, err := t.templateOfJob(j)
	if err != nil {
		return err
	}
	order.Env, err = t.engineEnvironment(settings)
	if err != nil {
		return err
	}
	order.Secrets, err = t.secretsForJob(settings, source.Module)
	if err != nil {
		return err
	}

	variables := settings.Values()
	order.Machines = source.Machines
	if len(order.Machines) > 0 {
		if err := t.addUserDataToOrder(order, variables); err != nil {
			return err
		}
	}
	order.Variables, err = json.Marshal(variables)
	return errors.Trace(err)
}

// addUserDataToOrder sets the variable through which a template gets its machines' user data, and has
// the join secrets in that masked.
func (t *stackTx) addUserDataToOrder(order *job.Order, variables template.Values) error {
	userData, err := t.userDataFor(order.Machines)
	if err != nil {
		return err
	}
	variables[template.UserDataVariable], err = json.Marshal(userData)
	if err != nil {
		return errors.Trace(err)
	}
	joinSecrets, err := t.joinSecrets()
	if err != nil {
		return err
	}
	order.Secrets = append(order.Secrets, joinSecrets...)
	return nil
}

// addFilesToOrder adds the state that the job goes on from, and the saved plan if it applies one.
func (t *stackTx) addFilesToOrder(order *job.Order, j *jobRow) error {
	if j.Plan != 0 {
		files, err := t.readPayload(j.Plan, planFilesPayload)
		if err != nil {
			return err
		}
		if files == nil {
			return errors.Errorf("the plan of job %s is no longer kept", j.Plan)
		}
		order.Files = files
	}

	var err error
	order.State, err = t.stateFile(j.stateVersion)
	return err
}
