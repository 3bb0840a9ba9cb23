package terraform

import (
	"context"
	"fmt"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/environs"
)

// noJob is the id that stackcloud.Instances returns when there is no job to wait for.
const noJob job.ID = 0

// StartInstance implements environs.InstanceBroker. It applies the instance's stack, and waits for
// that job. If ctx ends, the job goes on, and the next start with the same token waits for it
// again.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	id := stack.NameFor(params.Token)
	c := e.cloud.Load()

	tmpl, err := e.stacks.Template(ctx, c.template)
	if errors.Is(err, errors.NotFound) {
		return instance.Instance{}, e.errorBeforeApply(ctx, id, environs.Permanent, err)
	}
	if err != nil {
		// The database may answer the next try.
		return instance.Instance{}, e.errorBeforeApply(ctx, id, environs.Unclassified, err)
	}
	settings, err := c.stackSettings(tmpl, params)
	if err != nil {
		return instance.Instance{}, e.errorBeforeApply(ctx, id, environs.Permanent, err)
	}

	if err := e.apply(ctx, id, settings); err != nil {
		return instance.Instance{}, err
	}
	started, err := e.stacks.Get(ctx, id)
	if err != nil {
		return instance.Instance{}, classify(err)
	}
	return started, nil
}

// errorBeforeApply returns the error of a start that failed before it touched its stack. An
// earlier start with the same token may have made the stack, so the error promises that nothing
// was created only if the stack does not exist.
func (e *environ) errorBeforeApply(ctx context.Context, id instance.ID, kind environs.ErrorKind, cause error) error {
	if err := ctx.Err(); err != nil {
		return errors.Trace(err)
	}
	_, err := e.stacks.Get(ctx, id)
	stackIsAbsent := errors.Is(err, errors.NotFound)
	return &environs.Error{Kind: kind, NothingCreated: stackIsAbsent, Err: cause}
}

// classify marks an errors.NotValid as permanent, since only a change to the template or to the
// settings can mend it. Any other error is returned unchanged.
func classify(err error) error {
	if errors.Is(err, errors.NotValid) {
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	return err
}

// apply returns once an instance's stack has been applied.
func (e *environ) apply(ctx context.Context, id instance.ID, settings stack.Settings) error {
	jobID, err := e.stacks.Apply(ctx, id, settings)
	if err != nil {
		return classify(err)
	}
	if jobID == noJob {
		return nil
	}
	ended, err := e.awaitJob(ctx, jobID)
	if err != nil {
		return err
	}
	return checkSucceeded(ended)
}

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	var group errgroup.Group
	for _, id := range ids {
		group.Go(func() error { return e.destroy(ctx, id) })
	}
	return group.Wait()
}

// destroy returns once an instance's stack is gone. That can take several steps: an apply that is
// under way must end first, and only then can a destroy job run.
func (e *environ) destroy(ctx context.Context, id instance.ID) error {
	destroyHasSucceeded := false
	for {
		jobID, err := e.stacks.Destroy(ctx, id, e.cloud.Load().executorTags)
		if err != nil {
			return err
		}
		if jobID == noJob {
			return nil
		}
		if destroyHasSucceeded {
			return errors.Errorf("stack %s still has resources after it was destroyed; job %s tries again", id, jobID)
		}

		ended, err := e.awaitJob(ctx, jobID)
		if errors.Is(err, errors.NotFound) {
			// The job has been removed together with its stack.
			continue
		}
		if err != nil {
			return err
		}
		// It does not matter how a canceled apply has ended.
		if ended.Kind == job.Destroy {
			if err := checkSucceeded(ended); err != nil {
				return err
			}
			destroyHasSucceeded = true
		}
	}
}

// awaitJob waits for a job to end, and returns its final record. Meanwhile it reports the job's
// progress.
func (e *environ) awaitJob(ctx context.Context, id job.ID) (job.Job, error) {
	watcher := e.stacks.WatchJob(id)
	defer func() { _ = worker.Stop(watcher) }() // a watcher ends without an error
	for {
		select {
		case <-watcher.Changes():
		case <-ctx.Done():
			return job.Job{}, errors.Trace(ctx.Err())
		}

		current, err := e.stacks.Job(ctx, id)
		if err != nil {
			return job.Job{}, err
		}
		if current.Status.Final() {
			return current, nil
		}
		environs.ReportProgress(ctx, describeProgress(current))
	}
}

// describeProgress returns the status of a machine whose job has not ended yet.
func describeProgress(j job.Job) string {
	switch {
	case j.Status == job.Pending:
		return fmt.Sprintf("job %s waits for an executor (croft job show %[1]s says why)", j.ID)
	case !j.Changes.Any:
		// A job learns its changes from its plan.
		return fmt.Sprintf("job %s is planning", j.ID)
	default:
		return fmt.Sprintf("job %s is applying: %d%%", j.ID, j.Percent)
	}
}

// checkSucceeded returns an error for a job that has ended in any other way than with success.
func checkSucceeded(j job.Job) error {
	if j.Status == job.Succeeded {
		return nil
	}
	return errors.Errorf("%s job %s of stack %s ended as %s: %s", j.Kind, j.ID, j.Stack, j.Status, j.Error)
}
