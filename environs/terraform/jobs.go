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

// StartInstance implements environs.InstanceBroker. The job goes on if ctx ends, and the
// next start with the token takes it up again.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	id := stack.NameFor(params.Token)
	c := e.cloud.Load()
	source, err := e.stacks.Template(ctx, c.template)
	if errors.Is(err, errors.NotFound) {
		return instance.Instance{}, e.refusal(ctx, id, environs.Permanent, err)
	}
	if err != nil {
		// The database may answer the next try.
		return instance.Instance{}, e.refusal(ctx, id, environs.Unclassified, err)
	}
	settings, err := c.stackSettings(source, params)
	if err != nil {
		return instance.Instance{}, e.refusal(ctx, id, environs.Permanent, err)
	}
	applying, err := e.stacks.Apply(ctx, id, settings)
	if err != nil {
		return instance.Instance{}, classify(err)
	}
	if applying != 0 {
		j, err := e.follow(ctx, applying)
		if err == nil {
			err = outcome(j)
		}
		if err != nil {
			return instance.Instance{}, err
		}
	}
	in, err := e.stacks.Get(ctx, id)
	return in, classify(err)
}

// refusal returns the error of a start that did not get as far as its stack. An earlier try may have made that.
func (e *environ) refusal(ctx context.Context, id instance.ID, kind environs.ErrorKind, cause error) error {
	if ctx.Err() != nil {
		return errors.Trace(ctx.Err())
	}
	_, err := e.stacks.Get(ctx, id)
	return &environs.Error{Kind: kind, NothingCreated: errors.Is(err, errors.NotFound), Err: cause}
}

// classify spares the retries of what only a change of the template or the settings can mend.
func classify(err error) error {
	if errors.Is(err, errors.NotValid) {
		return &environs.Error{Kind: environs.Permanent, Err: err}
	}
	return err
}

// follow waits for the end of a job, and reports its progress.
func (e *environ) follow(ctx context.Context, id job.ID) (job.Job, error) {
	changes := e.stacks.WatchJob(id)
	defer func() { _ = worker.Stop(changes) }() // a watcher has no error to end with
	for {
		select {
		case <-changes.Changes():
		case <-ctx.Done():
			return job.Job{}, errors.Trace(ctx.Err())
		}
		j, err := e.stacks.Job(ctx, id)
		if err != nil || j.Status.Final() {
			return j, err
		}
		environs.ReportProgress(ctx, progress(j))
	}
}

func progress(j job.Job) string {
	switch {
	case j.Status == job.Pending:
		return fmt.Sprintf("job %s waits for an executor (croft job show %[1]s says why)", j.ID)
	case !j.Changes.Any:
		return fmt.Sprintf("job %s is planning", j.ID)
	}
	return fmt.Sprintf("job %s is applying: %d%%", j.ID, j.Percent)
}

func outcome(j job.Job) error {
	if j.Status == job.Succeeded {
		return nil
	}
	return errors.Errorf("%s job %s of stack %s ended as %s: %s", j.Kind, j.ID, j.Stack, j.Status, j.Error)
}

// DestroyInstances implements environs.InstanceBroker.
func (e *environ) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	var group errgroup.Group
	for _, id := range ids {
		group.Go(func() error { return e.destroy(ctx, id) })
	}
	return group.Wait()
}

func (e *environ) destroy(ctx context.Context, id instance.ID) error {
	for destroyed := false; ; {
		next, err := e.stacks.Destroy(ctx, id, e.cloud.Load().tags)
		if err != nil || next == 0 {
			return err
		}
		if destroyed {
			return errors.Errorf("stack %s still has resources after it was destroyed; job %s tries again", id, next)
		}
		j, err := e.follow(ctx, next)
		if destroyed = j.Kind == job.Destroy; destroyed && err == nil {
			err = outcome(j)
		}
		if err != nil && !errors.Is(err, errors.NotFound) { // or else the job has gone with its stack
			return err
		}
	}
}
