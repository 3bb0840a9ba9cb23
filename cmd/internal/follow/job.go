package follow

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/job"
)

// Job calls visit with a job and the new lines of its log, until the request is answered in full.
// Once it has seen the job, it outlasts a restart of the controller, and misses and repeats no
// line. It returns the job as it was last seen, also together with an error.
func Job(
	ctx context.Context,
	client croftv1.JobServiceClient,
	request *croftv1.WatchJobRequest,
	visit func(*croftv1.WatchJobResponse),
) (*croftv1.Job, error) {
	const hasAnswered = false
	return watchJob(ctx, client, request, hasAnswered, visit)
}

// QueuedJob is Job for one that the controller has just queued, and so outlasts a restart from the very start.
func QueuedJob(
	ctx context.Context,
	client croftv1.JobServiceClient,
	id string,
	visit func(*croftv1.WatchJobResponse),
) (*croftv1.Job, error) {
	const hasAnswered = true
	return watchJob(ctx, client, &croftv1.WatchJobRequest{Id: id}, hasAnswered, visit)
}

func watchJob(
	ctx context.Context,
	client croftv1.JobServiceClient,
	request *croftv1.WatchJobRequest,
	hasAnswered bool,
	visit func(*croftv1.WatchJobResponse),
) (*croftv1.Job, error) {
	var lastSeen *croftv1.Job
	err := readToEnd(ctx, client.WatchJob, request, hasAnswered, func(event *croftv1.WatchJobResponse) error {
		lastSeen = event.GetJob()
		request.After += int32(len(event.GetLines()))
		visit(event)
		return nil
	})
	return lastSeen, err
}

// JobError returns nil if a job that has ended has succeeded, and otherwise says how it ended.
func JobError(ended *croftv1.Job) error {
	switch job.Status(ended.GetStatus()) {
	case job.Succeeded:
		return nil
	case job.Canceled:
		// The job's error completes the sentence, as in "canceled by ada".
		return errors.Errorf("job %s was %s", ended.GetId(), ended.GetError())
	case job.Lost:
		return errors.Errorf("job %s is lost: %s", ended.GetId(), ended.GetError())
	default:
		return errors.Errorf("job %s failed: %s", ended.GetId(), ended.GetError())
	}
}
