package state

import (
	"context"
	"encoding/json"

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

// ClaimJob hands an executor the order for the oldest pending job that fits it, or returns nil. No job
// is ever handed to two executors. The executor makes the secret of the job's pass itself, so if the
// answer is lost, a repeat with the same secret gets the same job.
//
// Connected are all the executors that there are. A job that this executor could only refuse is left
// to any of them that can run it. A check for drift is handed out only if there is nothing else.
func (st *State) ClaimJob(ctx context.Context, executor job.Executor, secret string, connected ...job.Executor) (*job.Order, error) {
	if len(secret) < minSecretLength {
		return nil, refuse(errors.NotValid, "the secret of a job has at least %d bytes", minSecretLength)
	}
	return withResult(ctx, st.write, func(t *tx) (*job.Order, error) {
		claimed, err := jobColumns.First(t, `FROM jobs WHERE pass_hash = $1 AND executor = $2 AND held AND status = $3`,
			hashSecretAsText(secret), executor.ID(), job.Running)
		if err != nil {
			return nil, err
		}
		if claimed != nil && claimed.Applying {
			// An executor that has begun to apply has its order, so this is an old request that has come late.
			return nil, nil
		}
		if claimed != nil {
			if order, err := t.handOut(claimed, executor, secret); err != nil || order != nil {
				return order, err
			}
		}

		c := jobClaim{executor: executor, secret: secret, connected: connected}
		if order, err := t.handOutOldest(c, claimableWork); err != nil || order != nil {
			return order, err
		}
		return t.handOutCheck(c)
	})
}

// A jobClaim is an executor's request for a job.
type jobClaim struct {
	executor  job.Executor
	secret    string
	connected []job.Executor
}

func (c jobClaim) mayTake(j *jobRow) bool {
	return c.executor.Fits(j.Requirements) && !c.executor.Defers(j.Requirements, c.connected)
}

// These conditions pick the jobs that wait for an executor. Each is that of a partial index, word for word.
const (
	claimableWork   = `status = 'pending' AND NOT waiting AND purpose <> 'check'`
	claimableChecks = `status = 'pending' AND NOT waiting AND purpose = 'check'`
)

// claimPageSize is how many pending jobs a claim reads at a time. Usually the first one fits.
const claimPageSize = 16

// handOutOldest hands out the oldest job that meets a condition and that the executor may take. It
// returns nil if there is none.
func (t *tx) handOutOldest(c jobClaim, condition string) (*job.Order, error) {
	var lastSeen job.ID
	for {
		page, err := t.jobsWhere(condition+` AND id > $1 ORDER BY id LIMIT $2`, lastSeen, claimPageSize)
		if err != nil || len(page) == 0 {
			return nil, err
		}
		for i := range page {
			j := &page[i]
			lastSeen = j.ID
			if !c.mayTake(j) {
				continue
			}
			if order, err := t.handOut(j, c.executor, c.secret); err != nil || order != nil {
				return order, err
			}
		}
	}
}

// handOutCheck hands out the oldest check for drift, unless the executor has its share of those.
func (t *tx) handOutCheck(c jobClaim) (*job.Order, error) {
	running, err := store.Value[int](t, `SELECT COUNT(*) FROM jobs WHERE executor = $1 AND held AND status = $2 AND purpose = $3`,
		c.executor.ID(), job.Running, job.Check)
	if err != nil || running >= c.executor.MaxChecks() {
		return nil, err
	}
	return t.handOutOldest(c, claimableChecks)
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
